// Chooses Lacuna's numeric code from the analysis. The choice does not depend on the threads, so neither do the bits.
#include <climits>

#include "solvers/direct/native/multifrontal.hpp"
#include "solvers/direct/simplicial/simplicial.hpp"

namespace lacuna::detail {
namespace {

/// Simplicial code, with the multifrontal method behind it for the matrices that it gives up on.
template <class T>
class SimplicialFirst final : public Backend {
 public:
  explicit SimplicialFirst(const BackendSetup& setup)
      : setup_(setup),
        simplicial_(setup.method == Factorization::lu ? make_simplicial_lu<T>(setup) : make_simplicial_ldlt<T>(setup)) {
  }

  [[nodiscard]] std::int64_t bytes() const override { return simplicial_->bytes(); }
  [[nodiscard]] std::int64_t bytes_in_double() const override { return simplicial_->bytes_in_double(); }

  Pivots factorize(const ScaledMatrix& matrix) override {
    current_ = simplicial_.get();
    const Pivots pivots = current_->factorize(matrix);
    if (pivots.status != Status::unstable) return pivots;
    if (!multifrontal_) multifrontal_ = make_multifrontal<T>(setup_);
    current_ = multifrontal_.get();
    return current_->factorize(matrix);
  }

  void solve(Side side, Columns<double> x) const override { current_->solve(side, x); }
  [[nodiscard]] Workspaces& workspaces() const override { return current_->workspaces(); }

  [[nodiscard]] std::optional<Triangles> triangles(const ScaledMatrix& matrix) const override {
    return current_->triangles(matrix);
  }

 private:
  BackendSetup setup_;
  std::unique_ptr<Backend> simplicial_;
  std::unique_ptr<Backend> multifrontal_;
  Backend* current_ = simplicial_.get();
};

bool is_simplicial_faster(const Symbolic& symbolic) {
  // Costs in nanoseconds, roughly.
  constexpr double simplicial_flop = 0.5;
  constexpr double simplicial_entry = 4;
  constexpr double entry_of_a_front = 9;
  constexpr double front = 500;
  constexpr double gain_from_threads = 1.5;
  constexpr double least_for_threads = 5e6;
  if (symbolic.entries_of_lu() > INT_MAX / 2) return false;
  double stored = 0;
  for (const Supernode& node : symbolic.supernodes.nodes)
    stored += static_cast<double>(trapezoid(node.width, node.border));
  double in_fronts = entry_of_a_front * stored + front * static_cast<double>(symbolic.supernodes.nodes.size());
  if (in_fronts > least_for_threads) in_fronts /= gain_from_threads;
  // A left-looking LU fills only what an unsymmetric pattern needs, and fronts fill that of A + A^T.
  const double share = symbolic.sides == 2 ? symbolic.symmetry : 1;
  return share *
             (simplicial_flop * share * symbolic.flops + simplicial_entry * static_cast<double>(symbolic.entries)) <=
         in_fronts;
}

}  // namespace

template <class T>
std::unique_ptr<Backend> make_native_backend(const BackendSetup& setup) {
  if (is_simplicial_faster(*setup.symbolic)) return std::make_unique<SimplicialFirst<T>>(setup);
  return make_multifrontal<T>(setup);
}

template std::unique_ptr<Backend> make_native_backend<float>(const BackendSetup&);
template std::unique_ptr<Backend> make_native_backend<double>(const BackendSetup&);

}  // namespace lacuna::detail
