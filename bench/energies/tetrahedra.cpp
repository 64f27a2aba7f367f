// A twisted block of 300,000 neo-Hookean tetrahedra.
#include <algorithm>
#include <random>

#include "bench/energies/by_hand.hpp"
#include "bench/gradients/turns.hpp"
#include "bench/workloads.hpp"
#include "examples/soft_body/body.hpp"
#include "examples/soft_body/shapes.hpp"

namespace lacuna::bench {
namespace {

constexpr double mu = 4;
constexpr double lambda = 6;

TetrahedralMesh make_mesh(bool is_shuffled) {
  TetrahedralMesh mesh =
      soft_body::box({5, 1, 1}, settings.small ? Eigen::Vector3i(10, 2, 2) : Eigen::Vector3i(125, 20, 20));
  if (is_shuffled) std::ranges::shuffle(mesh.elements, std::mt19937());
  return mesh;
}

std::vector<Eigen::Vector3d> twisted(std::vector<Eigen::Vector3d> points) {
  for (Eigen::Vector3d& point : points)
    point = 1.05 * (Eigen::AngleAxisd(0.2 * point.x(), Eigen::Vector3d::UnitX()) * point);
  return points;
}

struct Block {
  explicit Block(bool is_shuffled = false) : mesh(make_mesh(is_shuffled)) {
    energy.add_term("solid", Array<Eigen::Vector4i>(context, mesh.elements),
                    [rest = soft_body::RestShapes(context, mesh)](Int e, const Matrix<double, 3, 4>& corners) {
                      return rest.volumes[e] * soft_body::neo_hookean(rest.deformation(e, corners), mu, lambda);
                    });
  }

  BenchContext context;
  TetrahedralMesh mesh;
  Array<Eigen::Vector3d> x{context, twisted(mesh.points)};
  Energy<Eigen::Vector3d> energy{context, x};
};

void derivatives(benchmark::State& state, bool is_shuffled) {
  Block block(is_shuffled);
  const auto start = std::chrono::steady_clock::now();
  (void)block.energy.derivatives();
  state.counters["first_s"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  state.counters["compile_s"] = block.context.statistics().compile_seconds;

  ByHand peer(block.mesh, mu, lambda);
  const std::vector<Eigen::Vector3d> x = block.x.to_vector();
  time_against(state, block.context, "eigen", [&] { peer.evaluate(x); }, [&] { (void)block.energy.derivatives(); });
  state.counters["speedup"] = 1 / state.counters["times_eigen"];
  state.counters.erase("times_eigen");

  const auto [gradient, hessian] = block.energy.derivatives();
  const std::vector<Eigen::Vector3d> slopes = gradient.to_vector();
  const Eigen::Map<const Eigen::VectorXd> flat(slopes[0].data(), peer.gradient.size());
  state.counters["difference"] = std::max((flat - peer.gradient).norm() / peer.gradient.norm(),
                                          (hessian.to_eigen() - peer.hessian).norm() / peer.hessian.norm());
}

template <class Work>
void alone(benchmark::State& state, Work work) {
  Block block;
  work(block);
  state.counters["compile_s"] = block.context.statistics().compile_seconds;
  while (keep_running(state, block.context)) work(block);
}

void projected_hessian(benchmark::State& state) {
  Block block;
  time_against(
      state, block.context, "plain", [&] { (void)block.energy.hessian(); },
      [&] { (void)block.energy.hessian({.project = true}); });
  state.counters["compile_s"] = block.context.statistics().compile_seconds;
}

/// A thousand contacts that differ each time, so that the pattern does too.
void changing_contacts(benchmark::State& state) {
  Block block;
  const Array<Eigen::Vector2i> pairs(block.context, 1000);
  block.energy.add_term("contact", pairs,
                        [](Int, Vector<double, 3> a, Vector<double, 3> b) { return (a - b).squaredNorm(); });
  std::mt19937 random;
  const auto run = [&] {
    std::vector<Eigen::Vector2i> nodes(pairs.size());
    for (Eigen::Vector2i& pair : nodes) pair = Eigen::Vector2i(random() % block.x.size(), random() % block.x.size());
    pairs.assign(nodes);
    (void)block.energy.derivatives();
  };
  run();
  while (keep_running(state, block.context)) run();
}

/// Back to the right-hand side and to each entry of the matrix.
void solve_gradient(benchmark::State& state) {
  Block block;
  Context& context = block.context;
  block.energy.add_term("inertia", [](Int, Vector<double, 3> p) { return p.squaredNorm(); });
  const Eigen::SparseMatrix<double> hessian = block.energy.hessian().to_eigen();
  const Array<int> rows(context, std::span(hessian.innerIndexPtr(), hessian.nonZeros()));
  std::vector<int> outer;
  for (int column = 0; column < hessian.cols(); ++column) outer.resize(hessian.outerIndexPtr()[column + 1], column);
  const Array<double> entries(context, std::span(hessian.valuePtr(), hessian.nonZeros()), {.differentiable = true});
  const Array<double> b = full<double>(context, hessian.rows(), 1, {.differentiable = true});

  DirectSolver<double> solver(context, {.method = Factorization::llt});
  Scalar<double> loss;
  Tape tape(context);
  tape.record([&] {
    const FactorReport report = solver.compute(
        SparseMatrix<double>::from_triplets(context, b.size(), b.size(), rows, Array<int>(context, outer), entries));
    if (!report.ok()) throw std::runtime_error(report.message);
    loss = sum(solver.solve(b));
  });
  time_against(state, context, "solve", [&] { (void)solver.solve(b); }, [&] { tape.backward(loss); });
}

const Workloads workloads{
    {"derivatives/ordered", [](auto& state) { derivatives(state, false); }},
    {"derivatives/shuffled", [](auto& state) { derivatives(state, true); }},
    {"derivatives/changing_contacts", changing_contacts},
    {"value", [](auto& state) { alone(state, [](Block& block) { (void)block.energy.value(); }); }},
    {"gradient", [](auto& state) { alone(state, [](Block& block) { (void)block.energy.gradient(); }); }},
    {"hessian_times",
     [](auto& state) { alone(state, [](Block& block) { (void)block.energy.hessian_times(block.x); }); }},
    {"projected_hessian", projected_hessian},
    {"solve_gradient", solve_gradient},
};

}  // namespace
}  // namespace lacuna::bench
