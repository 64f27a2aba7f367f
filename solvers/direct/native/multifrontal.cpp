#include "solvers/direct/native/multifrontal.hpp"

#include "solvers/direct/coupled_triangles.hpp"
#include "solvers/direct/native/block_coupling.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class Multifrontal final : public Backend {
 public:
  explicit Multifrontal(const BackendSetup& setup)
      : context_(setup.context),
        rule_{setup.method, setup.pivot_threshold},
        plan_(setup.symbolic, setup.context->threads()),
        fronts_{plan_, available_kernels<T>().front(), std::make_unique<FrontMemory<T>>(context_->memory())},
        working_size_(plan_.working_size()) {
    if (setup.method == Factorization::lu)
      sign_ = parity(setup.symbolic->rows.original) * parity(setup.symbolic->columns.original);
    // A factor that cannot fit is refused later, and until then nothing large is made for it.
    if (bytes() <= memory().limit() - memory().held()) plan_.list_borders(*context_);
  }

  [[nodiscard]] std::int64_t bytes() const override { return bytes_with(sizeof(T)); }
  [[nodiscard]] std::int64_t bytes_in_double() const override { return bytes_with(sizeof(double)); }

  void take_memory_of(Backend& last) override {
    auto* const same = dynamic_cast<Multifrontal*>(&last);
    if (same == nullptr) return;
    follows_another_ = true;
    if (bytes() <= memory().limit() - memory().held()) fronts_.memory = std::move(same->fronts_.memory);
    const std::int64_t offered = same->fronts_.storage.size();
    if (offered >= storage_size() && offered <= 2 * storage_size()) fronts_.storage = std::move(same->fronts_.storage);
  }

  Pivots factorize(const ScaledMatrix& matrix) override {
    if (!factorizer_) allocate();
    if (coupling_) coupling_->load(matrix);
    Pivots pivots = factorizer_(matrix);
    pivots.sign *= sign_;
    pivots.stored_entries += plan_.symbolic().coupling_entries;
    return pivots;
  }

  void solve(Side side, Columns<double> x) const override {
    const std::int64_t for_fronts = fronts_.rows_in_solve * FrontSolve::padded_count(x.count);
    Workspaces::Lease room(workspaces(), context_->memory(), for_fronts + (coupling_ ? x.rows * x.count : 0));
    FrontSolve whole{side, x, x, room.data(), {0, plan_.size()}, &plan_.schedule()};
    if (!coupling_) return solve_fronts(*context_, fronts_, whole);
    whole.b = {room.data() + for_fronts, x.rows, x.count};
    for (std::int64_t k = 0; k < x.count; ++k) std::copy_n(x[k], x.rows, whole.b[k]);
    coupling_->substitute(whole, [this](const FrontSolve& block) { solve_fronts(*context_, fronts_, block); });
  }

  [[nodiscard]] std::optional<Triangles> triangles(const ScaledMatrix& matrix) const override {
    return couple_blocks(unpack_fronts(context_, fronts_, side_count()), matrix, plan_.symbolic());
  }

 private:
  void allocate() {
    memory().require(bytes() - std::min<std::int64_t>(fronts_.storage.bytes(), storage_size() * sizeof(T)),
                     "the factorization");
    if (fronts_.storage.size() < storage_size()) {
      // A pattern that has changed will change again, and fresh pages are slow.
      const bool has_room = bytes() < (memory().limit() - memory().held()) / 2;
      const std::int64_t spare = follows_another_ && has_room ? storage_size() / 4 : 0;
      fronts_.storage = {context_->memory(), storage_size() + spare, "the factor"};
    }
    plan_.list_borders(*context_);
    fronts_.fronts.resize(plan_.size());
    if (plan_.symbolic().block_count() > 1) coupling_.emplace(plan_, *context_);
    factorizer_ = make_front_factorizer(*context_, fronts_, rule_);
  }

  [[nodiscard]] MemoryBudget& memory() const { return *context_->memory(); }
  [[nodiscard]] std::int64_t storage_size() const { return plan_.factor_size() * side_count(); }
  [[nodiscard]] int side_count() const { return rule_.method == Factorization::lu ? 2 : 1; }

  [[nodiscard]] std::int64_t bytes_with(int number_bytes) const {
    const Symbolic& symbolic = plan_.symbolic();
    const std::int64_t numbers = saturating_product(plan_.factor_size() + working_size_, side_count() * number_bytes);
    const std::int64_t row_maps = std::int64_t{symbolic.size()} * plan_.schedule().workers() * sizeof(int);
    const std::int64_t transpose =
        (side_count() - 1) * (symbolic.pattern->size() + symbolic.coupling_entries) * (sizeof(double) + sizeof(int));
    return std::min(numbers, INT64_MAX / 2) + row_maps + transpose + plan_.unlisted_bytes();
  }

  std::shared_ptr<ContextState> context_;
  PivotRule rule_;
  Plan plan_;
  Fronts<T> fronts_;
  std::int64_t working_size_;
  std::optional<BlockCoupling> coupling_;
  std::function<Pivots(const ScaledMatrix&)> factorizer_;
  bool follows_another_ = false;
  int sign_ = 1;  // of the analysis's permutations
};

}  // namespace

template <class T>
std::unique_ptr<Backend> make_multifrontal(const BackendSetup& setup) {
  return std::make_unique<Multifrontal<T>>(setup);
}

template std::unique_ptr<Backend> make_multifrontal<float>(const BackendSetup&);
template std::unique_ptr<Backend> make_multifrontal<double>(const BackendSetup&);

}  // namespace lacuna::detail
