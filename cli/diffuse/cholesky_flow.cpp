// Each step solves (1 + 6 R) u'[p] - R (sum of u' over active neighbours) = u[p] + R (sum of the inactive ones).
// The matrix is positive definite and never changes, so it is factorized once. All of it is in double.
#include <lacuna/lacuna.hpp>

#include "cli/common/console.hpp"
#include "cli/diffuse/heat_flow.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

class CholeskyFlow final : public HeatFlow {
 public:
  CholeskyFlow(Context& context, double rate)
      : context_(context), rate_(rate), solver_(context, {.method = Factorization::llt}) {}

  void place_fields(const Node<3>& cells, const FieldOptions<float>& /*constants*/) override {
    row_ = cells.place<int>("row", {.background = -1});
  }

  std::string listing(const Volume<float>& volume, Listing form) override {
    allocate(volume, 0);
    return assembly_kernel().listing(form, rate_);
  }

  std::string start(const Volume<float>& volume) override;

  void step() override {
    kernel(context_, "add_inflow", [&] { for_each(u_, [&](Int row) { u_[row] = u_[row] + inflow_[row]; }); })();
    u_ = solver_.solve(u_);
  }

  Field<float, 3> finish() override {
    kernel(context_, "store", [&] { for_each(heat_, [&](Index<3> p) { heat_[p] = cast<float>(u_[row_[p]]); }); })();
    return heat_;
  }

 private:
  void allocate(const Volume<float>& volume, int rows) {
    heat_ = volume.values;
    builder_ = MatrixBuilder<double>(context_, rows, rows);
    u_ = Array<double>(context_, rows);
    inflow_ = Array<double>(context_, rows);
  }

  void assemble_row(const Index<3>& p, const Double& rate) const {
    const Int row = row_[p];
    Double inactive_sum = 0.0;
    add_entry(builder_, row, row, 1 + 6 * rate);
    for (int axis = 0; axis < 3; ++axis) {
      for (const int step : {-1, 1}) {
        const Index<3> neighbor = p + Eigen::Vector3i(step * Eigen::Vector3i::Unit(axis));
        const Int column = row_[neighbor];
        if_(column >= 0, [&] { add_entry(builder_, row, column, -rate); }, [&] { inactive_sum += heat_[neighbor]; });
      }
    }
    u_[row] = heat_[p];
    inflow_[row] = rate * inactive_sum;
  }

  [[nodiscard]] Kernel<std::function<void(Double)>> assembly_kernel() const {
    return {context_, "assemble", [this](Double rate) { for_each(heat_, [&](Index<3> p) { assemble_row(p, rate); }); }};
  }

  Context& context_;
  double rate_;
  DirectSolver<double> solver_;
  Field<float, 3> heat_;
  Field<int, 3> row_;
  MatrixBuilder<double> builder_;
  Array<double> u_;
  Array<double> inflow_;
};

std::string CholeskyFlow::start(const Volume<float>& volume) {
  allocate(volume, number_cells(row_));
  assembly_kernel()(rate_);
  const SparseMatrix<double> matrix = builder_.build();

  const Stopwatch analyzing;
  const AnalysisReport cost = solver_.analyze(matrix);
  const double analysis_seconds = analyzing.seconds();

  const Stopwatch factorizing;
  const FactorReport report = solver_.factorize(matrix);
  if (!report.ok()) detail::fail<NumericalError>("cannot factorize at --rate {}: {}", rate_, report.message);
  return fmt::format("a factor of {} entries, analyzed in {} and computed in {}", format_count(cost.factor_entries),
                     format_seconds(analysis_seconds), format_seconds(factorizing.seconds()));
}

}  // namespace

std::unique_ptr<HeatFlow> cholesky_flow(Context& context, double rate) {
  return std::make_unique<CholeskyFlow>(context, rate);
}

}  // namespace lacuna::cli
