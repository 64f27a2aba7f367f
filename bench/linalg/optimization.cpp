// Multigrid inside a topology optimization: a cantilever with a load on its far lower edge is made as stiff as a fifth
// of its box allows, by the SIMP method with filtered sensitivities (Sigmund, 2001). The design starts grey, and ends
// as bars and plates in a void that is a million times softer.
#include "bench/linalg/measure.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::bench {
namespace {

class Cantilever {
 public:
  Cantilever(Context& context, int side)
      : context_(context),
        side_(side),
        solid_(2 * side, side, side),
        element_(testing::Solid<3>(1, 1, 1).free_stiffness(context).to_eigen()),
        density_(Eigen::ArrayXd::Constant(2 * side * side * side, volume)),
        load_(Eigen::VectorXd::Zero(solid_.size())) {
    for (int y = 0; y <= side; ++y) load_[3 * node_at({2 * side, y, 0}) + 2] = -1;
  }

  [[nodiscard]] int unknowns() const { return solid_.size(); }
  /// The share of the elements that are nearly solid or nearly void.
  [[nodiscard]] double sharpness() const { return (density_ < 0.05 || density_ > 0.95).cast<double>().mean(); }

  /// Solves from zero, and improves the design. Returns the iterations of the solve.
  int step() {
    const auto stiffness = [&](int x, int y, int z) { return 1e-6 + std::pow(density_[cell_at({x, y, z})], 3); };
    KrylovSolver<double> solver(context_);
    solver.prepare(solid_.stiffness(context_, stiffness), solid_.multigrid());
    Eigen::VectorXd displacement;
    const IterationReport report = solver.solve(displacement, load_, {.tolerance = 1e-8});
    if (!report.ok()) throw NumericalError(report.message);
    move_material(filtered(gains(displacement)));
    return report.iterations;
  }

 private:
  using Point = Eigen::Array3i;
  static constexpr double volume = 0.2;

  [[nodiscard]] int cell_at(const Point& p) const { return (p.x() * side_ + p.y()) * side_ + p.z(); }
  [[nodiscard]] int node_at(const Point& p) const { return (p.x() * (side_ + 1) + p.y()) * (side_ + 1) + p.z(); }
  static Point point_of(int cell, int side) { return {cell / side / side, cell / side % side, cell % side}; }

  /// For each element, its density times the rate at which more of it would lower the compliance.
  [[nodiscard]] Eigen::ArrayXd gains(const Eigen::VectorXd& displacement) const {
    Eigen::ArrayXd result(density_.size());
    for (int cell = 0; cell < density_.size(); ++cell) {
      Eigen::Vector<double, 24> own;
      for (int corner = 0; corner < 8; ++corner) {
        own.segment<3>(3 * corner) = displacement.segment<3>(3 * node_at(point_of(cell, side_) + point_of(corner, 2)));
      }
      result[cell] = 3 * std::pow(density_[cell], 3) * std::max(own.dot(element_ * own), 0.0);
    }
    return result;
  }

  /// The mean within a radius of one and a half elements.
  [[nodiscard]] Eigen::ArrayXd filtered(const Eigen::ArrayXd& values) const {
    Eigen::ArrayXd result(values.size());
    for (int cell = 0; cell < values.size(); ++cell) {
      double sum = 0;
      double weights = 0;
      for (int code = 0; code < 27; ++code) {
        const Point step = point_of(code, 3) - 1;
        const Point other = point_of(cell, side_) + step;
        if ((other < 0 || other >= Point(2 * side_, side_, side_)).any()) continue;
        const double weight = std::max(1.5 - step.cast<double>().matrix().norm(), 0.0);
        sum += weight * values[cell_at(other)];
        weights += weight;
      }
      result[cell] = sum / weights;
    }
    return result;
  }

  /// The optimality criterion, with the price of material found by bisection.
  void move_material(const Eigen::ArrayXd& gains) {
    constexpr double largest_move = 0.2;
    const Eigen::ArrayXd wanted = (density_ * gains).sqrt();
    const Eigen::ArrayXd least = (density_ - largest_move).max(1e-3);
    const Eigen::ArrayXd most = (density_ + largest_move).min(1);
    for (double low = 1e-9, high = 1e9; high > 1.0001 * low;) {
      const double price = std::sqrt(low * high);
      density_ = (wanted / price).max(least).min(most);
      (density_.mean() > volume ? low : high) = price;
    }
  }

  Context& context_;
  int side_;
  testing::Solid<3> solid_;
  Eigen::Matrix<double, 24, 24> element_;
  Eigen::ArrayXd density_;
  Eigen::VectorXd load_;
};

/// The argument is the cantilever's height in elements.
void optimization(benchmark::State& state) {
  constexpr int designs = 30;
  BenchContext context;
  while (state.KeepRunning()) {
    Cantilever cantilever(context, static_cast<int>(state.range(0)));
    Eigen::ArrayXd iterations(designs);
    for (double& count : iterations) count = cantilever.step();
    state.counters["first"] = iterations[0];
    state.counters["most"] = iterations.maxCoeff();
    state.counters["last"] = iterations[designs - 1];
    state.counters["sharpness"] = cantilever.sharpness();
    state.counters["unknowns"] = cantilever.unknowns();
  }
}

BENCHMARK(optimization)->Arg(11)->Arg(25)->Arg(54)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace lacuna::bench
