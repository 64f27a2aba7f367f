#include "cli/layouts/layout_trial.hpp"

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

namespace lacuna::cli {
namespace {

using Vectors = Field<Eigen::Vector3f, 3>;
using Cells = Array<Eigen::Vector3i>;

void write_cells(const Cells& cells, const Vectors& u) {
  for_each(cells, [&](Int n) {
    const Index<3> p = cells[n];
    u[p] = trial_value(p[0], p[1], p[2]) * Eigen::Vector3f(1, 2, 3);
  });
}

void sweep(const Vectors& u, const Vectors& v) {
  for_each(u, [&](Int i, Int j, Int k) {
    v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1) -
                 6.0f * u(i, j, k);
  });
}

void reduce(const Vectors& u, const Scalar<double>& total) {
  total.value() = 0;
  for_each(u, [&](const Index<3>& p) { total += u[p].sum(); });
}

void read_scattered(const Cells& cells, const Vectors& u, const Scalar<double>& total) {
  total.value() = 0;
  for_each(cells, [&](Int n) {
    const auto position = scattered_position(cast<std::uint64_t>(n), cast<std::uint64_t>(cells.extent(0)));
    total += u[cells[cast<int>(position)]].sum();
  });
}

void scatter(const Cells& cells, const Vectors& v) {
  for_each(cells, [&](Int n) {
    const Index<3> p = cells[n];
    const Vector<float, 3> amount = trial_value(p[0], p[1], p[2]) * Eigen::Vector3f(1, 2, 3);
    for (int index = 0; index < 27; ++index)
      v[p + Eigen::Vector3i(index / 9 - 1, index / 3 % 3 - 1, index % 3 - 1)] += amount;
  });
}

}  // namespace

LayoutTrial::LayoutTrial(Context& context, const Candidate& candidate, const Sample& sample)
    : context_(context),
      cells_(sample.cells),
      fitted_(candidate, sample.bounds),
      u_(fitted_.cells.place<Eigen::Vector3f>("u", {.storage = candidate.storage})),
      v_(fitted_.cells.place<Eigen::Vector3f>("v", {.storage = candidate.storage})),
      tree_(fitted_.layout.finalize(context)),
      total_(context) {
  run(Work::activation);
}

void LayoutTrial::run(Work work) {
  launch(work);
  context_.synchronize();
}

void LayoutTrial::launch(Work work) {
  const std::string name = work_names[static_cast<int>(work)];
  switch (work) {
    case Work::activation: tree_.clear(); return kernel(context_, name, write_cells)(cells_, u_);
    case Work::sweep: return kernel(context_, name, sweep)(u_, v_);
    case Work::reduction: return kernel(context_, name, reduce)(u_, total_);
    case Work::random_access: return kernel(context_, name, read_scattered)(cells_, u_, total_);
    case Work::scatter: return kernel(context_, name, scatter)(cells_, v_);
  }
}

double LayoutTrial::checksum(Work work) {
  if (work != Work::reduction && work != Work::random_access) {
    kernel(context_, "checksum", read_scattered)(cells_, work == Work::activation ? u_ : v_, total_);
  }
  return total_.read();
}

}  // namespace lacuna::cli
