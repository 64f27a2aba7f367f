#include "solvers/singular/null_space.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// Stored zeros connect nothing.
std::vector<ConnectedPart> find_parts(const Csr<double>& a) {
  std::vector<ConnectedPart> parts;
  std::vector<bool> is_seen(a.rows());
  for (int seed = 0; seed < a.rows(); ++seed) {
    if (is_seen[seed]) continue;
    std::vector<int> unknowns{seed};
    is_seen[seed] = true;
    for (std::size_t next = 0; next < unknowns.size(); ++next) {
      a.for_each_in_row(unknowns[next], [&](int column, double value) {
        if (value == 0 || is_seen[column]) return;
        is_seen[column] = true;
        unknowns.push_back(column);
      });
    }
    std::ranges::sort(unknowns);
    parts.push_back({std::move(unknowns)});
  }
  return parts;
}

/// Random vectors, filtered by inverse iteration. A null component keeps its size of about 1, and the component of an
/// eigenvalue lambda shrinks by shift / (lambda + shift) in each step.
std::optional<DenseColumns> sample_null_space(const Csr<double>& a, double threshold, int count, int seed,
                                              HostFactor& factor) {
  constexpr int steps = 4;
  for (const double shift : {threshold, 3 * threshold}) {
    if (!factor.factorize(shifted(a, shift)).ok()) continue;
    DenseColumns samples(*a.context, a.rows(), count, for_null_space);
    samples.fill_with_noise(seed);
    for (int step = 0; step < steps; ++step) {
      substitute(factor.factor(), Side::plain, samples.to_write());
      samples.matrix() *= shift;
    }
    return samples;
  }
  return std::nullopt;
}

/// Gaussian elimination with complete pivoting on one part of the samples. Each pivot's row is a pin, so the pins are
/// where the null vectors are largest and differ most. Returns how many there are.
int choose_pins(const DenseColumns& samples, int most, ConnectedPart& part) {
  constexpr double least_null_component = 1e-3;
  Eigen::MatrixXd rest = samples.matrix()(part.unknowns, Eigen::indexing::all);
  for (int found = 0; found < most; ++found) {
    if (!(rest.colwise().norm().maxCoeff() > least_null_component)) return found;
    Eigen::Index row = 0;
    Eigen::Index column = 0;
    rest.cwiseAbs().maxCoeff(&row, &column);
    part.pins.push_back(part.unknowns[row]);
    const Eigen::VectorXd pivots = rest.col(column) / rest(row, column);
    for (Eigen::Index j = 0; j < rest.cols(); ++j) rest.col(j) -= double{rest(row, j)} * pivots;
  }
  return most;
}

}  // namespace

std::optional<Pinning> find_pins(const Csr<double>& a, double threshold, HostFactor& factor) {
  // With spare samples, random vectors are all but sure to span a null space well.
  constexpr int spare_samples = 3;
  constexpr int most_pins_in_a_round = 64;
  Pinning pinning{find_parts(a)};
  Csr<double> pinned = a;
  for (int round = 0, most = 8;; ++round, most = std::min(2 * most, most_pins_in_a_round)) {
    const std::optional<DenseColumns> samples =
        sample_null_space(pinned, threshold, most + spare_samples, round, factor);
    if (!samples) return std::nullopt;
    const std::size_t earlier = pinning.pins.size();
    bool may_have_more = false;
    for (ConnectedPart& part : pinning.parts) {
      const int found = choose_pins(*samples, most, part);
      pinning.pins.insert(pinning.pins.end(), part.pins.end() - found, part.pins.end());
      may_have_more = may_have_more || found == most;
    }
    pinned = eliminate<double>(a, pinning.pins, {}, {});
    if (may_have_more) continue;
    pinning.report = factor.factorize(pinned);
    if (pinning.report.ok()) break;
    if (pinning.pins.size() == earlier) return std::nullopt;
  }
  std::erase_if(pinning.parts, [](const ConnectedPart& part) { return part.pins.empty(); });
  return pinning;
}

}  // namespace lacuna::detail
