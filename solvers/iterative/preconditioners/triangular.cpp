// Preconditioners that solve with L D U. On the host each row waits for those before it, so they use one thread.
#include "solvers/direct/factor.hpp"
#include "solvers/direct/gpu/gpu_triangles.hpp"
#include "solvers/iterative/fixed_loop.hpp"
#include "solvers/iterative/gpu/routines.hpp"
#include "solvers/iterative/preconditioners/preconditioners.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/algebra/convert.hpp"

namespace lacuna::detail {
namespace {

constexpr Routine<Rescale> rescale_in{lacuna_krylov_ptx, "rescale_in"};
constexpr Routine<Rescale> rescale_out{lacuna_krylov_ptx, "rescale_out"};

constexpr std::string_view for_triangles = "a preconditioner";

/// Each row takes its nearest neighbor last, as that is the one which it has to wait for.
template <class T>
class HostIncompleteSolve final : public LinearMap {
 public:
  explicit HostIncompleteSolve(const Triangles& triangles)
      : lower_(narrowed(transpose(triangles.sides.front().matrix))), upper_(narrowed(triangles.sides.back().matrix)) {
    for_each_row(*upper_.context, *upper_.pattern, [&](int row) {
      upper_.values[upper_.pattern->offsets()[row]] = static_cast<T>(1 / triangles.pivots[row].divisor);
    });
  }

  void apply(const ArrayHandle& in, const ArrayHandle& out) override { (void)apply_and_dot(in, out); }

  std::optional<double> apply_and_dot(const ArrayHandle& in, const ArrayHandle& out) override {
    T* z = mutable_numbers_of<T>(out);
    forward(numbers_of<T>(in), z);
    return backward(numbers_of<T>(in), z);
  }

 private:
  static Csr<T> narrowed(const Csr<double>& a) {
    return map_values(a, [](double value) { return static_cast<T>(value); });
  }

  void forward(const T* r, T* z) const {
    const std::int64_t* offsets = lower_.pattern->offsets();
    const int* indices = lower_.pattern->indices();
    const T* values = lower_.values.get();
    for (int row = 0, rows = lower_.rows(); row < rows; ++row) {
      T sum = r[row];
      for (std::int64_t slot = offsets[row]; slot < offsets[row + 1] - 1; ++slot)
        sum -= values[slot] * z[indices[slot]];
      z[row] = sum;
    }
  }

  /// Returns r . z.
  double backward(const T* r, T* z) const {
    const std::int64_t* offsets = upper_.pattern->offsets();
    const int* indices = upper_.pattern->indices();
    const T* values = upper_.values.get();
    double dot = 0;
    for (int row = upper_.rows() - 1; row >= 0; --row) {
      T sum = values[offsets[row]] * z[row];
      for (std::int64_t slot = offsets[row + 1] - 1; slot > offsets[row]; --slot)
        sum -= values[slot] * z[indices[slot]];
      z[row] = sum;
      dot += static_cast<double>(sum) * r[row];
    }
    return dot;
  }

  Csr<T> lower_;
  Csr<T> upper_;  // with the inverse of D in place of its diagonal
};

template <class T>
class HostDirectSolve final : public LinearMap {
 public:
  HostDirectSolve(Triangles triangles, const ScaledMatrix& matrix)
      : triangles_(std::move(triangles)),
        size_(static_cast<int>(triangles_.pivots.size())),
        row_scale_(matrix.row_scale.begin(), matrix.row_scale.end()),
        column_scale_(matrix.column_scale.begin(), matrix.column_scale.end()),
        halfway_(matrix.a.context->memory(), size_, for_triangles),
        solution_(matrix.a.context->memory(), size_, for_triangles) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    const T* r = numbers_of<T>(in);
    T* z = mutable_numbers_of<T>(out);
    const std::vector<int>& rows = triangles_.sides.front().lines;
    const std::vector<int>& columns = triangles_.sides.back().lines;
    for (int k = 0; k < size_; ++k) halfway_[k] = rows[k] < 0 ? 0 : r[rows[k]] * row_scale_[rows[k]];
    forward(triangles_.sides.front().matrix);
    backward(triangles_.sides.back().matrix);
    for (int k = 0; k < size_; ++k) {
      if (columns[k] >= 0) z[columns[k]] = static_cast<T>(solution_[k] * column_scale_[columns[k]]);
    }
  }

 private:
  void forward(const Csr<double>& transposed_lower) {
    const Pattern& pattern = *transposed_lower.pattern;
    for (int k = 0; k < size_; ++k) {
      const double known = halfway_[k];
      for (const std::int64_t slot : pattern.slots(k) | std::views::drop(1)) {
        halfway_[pattern.indices()[slot]] -= transposed_lower.values[slot] * known;
      }
    }
  }

  void backward(const Csr<double>& upper) {
    const Pattern& pattern = *upper.pattern;
    for (int k = size_ - 1; k >= 0; --k) {
      const PivotRow pivot = triangles_.pivots[k];
      const double own = pivot.partner == 0 ? halfway_[k] : pivot.weight * halfway_[k] - halfway_[k + pivot.partner];
      const auto term = [&](std::int64_t slot) { return upper.values[slot] * solution_[pattern.indices()[slot]]; };
      solution_[k] = own / pivot.divisor - sum_of(pattern.offsets()[k] + 1, pattern.offsets()[k + 1], term);
    }
  }

  Triangles triangles_;
  int size_;
  std::vector<double> row_scale_;
  std::vector<double> column_scale_;
  Buffer<double> halfway_;
  Buffer<double> solution_;
};

template <class T>
class GpuSolve final : public LinearMap {
 public:
  /// The scales may be empty.
  GpuSolve(const Triangles& triangles, std::span<const double> row_scale, std::span<const double> column_scale)
      : context_(*triangles.sides.front().matrix.context),
        triangles_(triangles),
        row_scale_(context_, row_scale, for_triangles),
        column_scale_(context_, column_scale, for_triangles),
        wide_(context_, triangles.unknowns(), for_triangles) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    const auto size = static_cast<int>(wide_.size());
    context_.gpu()->run(rescale_in, grid_for(size), {type, size, or_null(row_scale_), wide_.data(), numbers_of<T>(in)});
    triangles_.solve(Side::plain, wide_.data());
    context_.gpu()->run(rescale_out, grid_for(size),
                        {type, size, or_null(column_scale_), wide_.data(), nullptr, mutable_numbers_of<T>(out)});
  }

 private:
  static constexpr ScalarType type = scalar_type_of<T>();

  static const double* or_null(const GpuBuffer<double>& scale) { return scale.size() > 0 ? scale.data() : nullptr; }

  ContextState& context_;
  GpuTriangles triangles_;
  GpuBuffer<double> row_scale_;
  GpuBuffer<double> column_scale_;
  GpuBuffer<double> wide_;
};

}  // namespace

template <class T>
std::unique_ptr<LinearMap> make_incomplete_solve(const Triangles& triangles) {
  if (!triangles.sides.front().matrix.context->gpu()) return std::make_unique<HostIncompleteSolve<T>>(triangles);
  return std::make_unique<GpuSolve<T>>(triangles, std::span<const double>(), std::span<const double>());
}

template <class T>
std::unique_ptr<LinearMap> make_direct_solve(const Factor& factor) {
  std::optional<Triangles> triangles = factor.backend->triangles(factor.matrix);
  if (!triangles) fail("only a DirectSolver with the native back end can be a preconditioner");
  const ScaledMatrix& matrix = factor.matrix;
  if (!matrix.a.context->gpu()) return std::make_unique<HostDirectSolve<T>>(*std::move(triangles), matrix);
  return std::make_unique<GpuSolve<T>>(*triangles, matrix.row_scale, matrix.column_scale);
}

template std::unique_ptr<LinearMap> make_incomplete_solve<float>(const Triangles&);
template std::unique_ptr<LinearMap> make_incomplete_solve<double>(const Triangles&);
template std::unique_ptr<LinearMap> make_direct_solve<float>(const Factor&);
template std::unique_ptr<LinearMap> make_direct_solve<double>(const Factor&);

}  // namespace lacuna::detail
