// A step is Poisson's equation with a diagonal of 1 and a cell size of 1 / sqrt(R), solved in place and in double.
#include <cmath>

#include <lacuna/lacuna.hpp>

#include "cli/common/console.hpp"
#include "cli/diffuse/heat_flow.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

/// The error of a step is at most its residual, so this leaves it below the rounding of the result to `float`.
constexpr double tolerance = 1e-10;

/// A step at any lower rate changes no `float`.
constexpr double least_rate = 1e-100;

class MultigridFlow final : public HeatFlow {
 public:
  MultigridFlow(Context& context, double rate) : context_(context), rate_(rate), solver_(context) {}

  void place_fields(const Node<3>& cells, const FieldOptions<float>& constants) override {
    u_ = cells.place<double>("u", {.background = constants.background, .interior = constants.interior});
  }

  std::string listing(const Volume<float>& /*volume*/, Listing /*form*/) override {
    detail::fail("multigrid has no one kernel to print");
  }

  std::string start(const Volume<float>& volume) override {
    heat_ = volume.values;
    const Stopwatch preparing;
    kernel(context_, "load", [&] { for_each(heat_, [&](Index<3> p) { u_[p] = heat_[p]; }); })();
    solver_.prepare(u_, {.cell_size = 1 / std::sqrt(std::max(rate_, least_rate)), .diagonal = 1});
    return fmt::format("multigrid, prepared in {}", format_seconds(preparing.seconds()));
  }

  void step() override {
    const IterationReport report = solver_.solve(u_, u_, {.tolerance = tolerance, .warm_start = true});
    if (!report.ok()) detail::fail<NumericalError>("cannot take a step at --rate {}: {}", rate_, report.message);
  }

  Field<float, 3> finish() override {
    kernel(context_, "store", [&] { for_each(heat_, [&](Index<3> p) { heat_[p] = cast<float>(u_[p]); }); })();
    return heat_;
  }

 private:
  Context& context_;
  double rate_;
  PoissonSolver<double, 3> solver_;
  Field<float, 3> heat_;
  Field<double, 3> u_;
};

}  // namespace

std::unique_ptr<HeatFlow> multigrid_flow(Context& context, double rate) {
  return std::make_unique<MultigridFlow>(context, rate);
}

}  // namespace lacuna::cli
