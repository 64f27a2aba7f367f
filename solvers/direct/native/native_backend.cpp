#include "solvers/direct/native/fronts.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class NativeBackend final : public Backend {
 public:
  explicit NativeBackend(const BackendSetup& setup)
      : context_(setup.context),
        rule_{setup.method, setup.pivot_threshold},
        plan_(setup.symbolic, setup.context->threads()),
        fronts_{plan_, available_kernels<T>().front()},
        working_size_(plan_.working_size()) {
    if (setup.method == Factorization::lu)
      sign_ = parity(setup.symbolic->rows.original) * parity(setup.symbolic->columns.original);
    // A factor that cannot fit is refused later, and until then nothing large is made for it.
    if (bytes() <= memory().limit() - memory().held()) plan_.list_borders(*context_);
  }

  [[nodiscard]] std::int64_t bytes() const override { return bytes_with(sizeof(T)); }
  [[nodiscard]] std::int64_t bytes_in_double() const override { return bytes_with(sizeof(double)); }

  Pivots factorize(const ScaledMatrix& matrix) override {
    if (fronts_.fronts.empty()) {
      memory().require(bytes(), "the factorization");
      plan_.list_borders(*context_);
      fronts_.storage = {context_->memory(), plan_.factor_size() * side_count(), "the factor"};
      fronts_.fronts.resize(plan_.size());
    }
    Pivots pivots = factorize_fronts(fronts_, matrix, rule_);
    pivots.sign *= sign_;
    return pivots;
  }

  void solve(Side side, Columns<double> x) const override { solve_fronts(*context_, fronts_, side, x); }

  [[nodiscard]] std::optional<Triangles> triangles() const override {
    return unpack_fronts(context_, fronts_, side_count());
  }

 private:
  [[nodiscard]] MemoryBudget& memory() const { return *context_->memory(); }
  [[nodiscard]] int side_count() const { return rule_.method == Factorization::lu ? 2 : 1; }

  [[nodiscard]] std::int64_t bytes_with(int number_bytes) const {
    const Symbolic& symbolic = plan_.symbolic();
    const std::int64_t numbers = saturating_product(plan_.factor_size() + working_size_, side_count() * number_bytes);
    const std::int64_t row_maps = std::int64_t{symbolic.size()} * plan_.schedule().workers() * sizeof(int);
    const std::int64_t transpose = (side_count() - 1) * symbolic.pattern->size() * (sizeof(double) + sizeof(int));
    return std::min(numbers, INT64_MAX / 2) + row_maps + transpose + plan_.unlisted_bytes();
  }

  std::shared_ptr<ContextState> context_;
  PivotRule rule_;
  Plan plan_;
  Fronts<T> fronts_;
  std::int64_t working_size_;
  int sign_ = 1;  // of the analysis's permutations
};

}  // namespace

template <class T>
std::unique_ptr<Backend> make_native_backend(const BackendSetup& setup) {
  return std::make_unique<NativeBackend<T>>(setup);
}

template std::unique_ptr<Backend> make_native_backend<float>(const BackendSetup&);
template std::unique_ptr<Backend> make_native_backend<double>(const BackendSetup&);

}  // namespace lacuna::detail
