#pragma once

#include <variant>

#include "core/preparation.hpp"
#include "core/timeline.hpp"
#include "solvers/direct/gpu/gpu_factor.hpp"
#include "solvers/direct/kept_scaling.hpp"
#include "solvers/direct/order_choice.hpp"
#include "solvers/direct/plain_copy.hpp"
#include "sparse/rules.hpp"

namespace lacuna::detail {

/// A DirectSolver without its number type. Matrices arrive in `double` and in single numbers, and are never borrowed.
class DirectState {
 public:
  DirectState(std::shared_ptr<ContextState> context, DirectOptions options, Accuracy accuracy);

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] Timeline& timeline() const { return timeline_; }

  /// Drops the factor. Comes first in any call that replaces it, so that a failure cannot leave the old one in use.
  void forget_factor();
  void forget_analysis();

  AnalysisReport analyze(const Csr<double>& a);
  FactorReport factorize(Csr<double> a);

  /// Both throw unless the last factorization succeeded. The next factorization reuses an unshared factor's memory.
  [[nodiscard]] const std::shared_ptr<const Factor>& shared_factor() const;
  [[nodiscard]] const Factor& factor() const { return *shared_factor(); }
  /// A number that no other factor has had, though one may have had the same address.
  [[nodiscard]] std::uint64_t factor_serial() const { return factor_serial_; }
  /// The factor's copy on the GPU, made by the first call. Null on the CPU, and if the back end cannot export it.
  [[nodiscard]] std::shared_ptr<const GpuFactor> gpu_factor() const;

  /// What is needed to differentiate by the factorized matrix; nothing if the matrix is a constant.
  std::variant<std::monostate, Varying<float>, Varying<double>> source;
  Preparation preparation;
  PlainCopy plain_copy;
  /// The rows of the last matrix that was given.
  int size = 0;
  /// The size of the factor's numbers, for a tape to count.
  std::int64_t factor_bytes = 0;

 private:
  [[nodiscard]] bool is_symmetric_method() const { return options_.method != Factorization::lu; }
  [[nodiscard]] bool keeps_scales() const { return kept_scaling_ && options_.method == Factorization::llt; }
  void analyze_again(const Csr<double>& a);
  void make_backend(bool in_float);
  FactorReport screen_and_factorize(Csr<double> a, bool has_fresh_scales);
  FactorReport factorize_with_other_scales(const ScaledMatrix& failed, FactorReport report);
  FactorReport try_factorize(const ScaledMatrix& matrix, RowSums row_sums);
  [[nodiscard]] bool is_float() const { return accuracy_.epsilon == accuracy_of<float>.epsilon; }

  std::shared_ptr<ContextState> context_;
  DirectOptions options_;
  Accuracy accuracy_;
  std::shared_ptr<const Symbolic> symbolic_;
  OrderChoice order_choice_;
  std::optional<KeptScaling> kept_scaling_;
  std::shared_ptr<Backend> backend_;
  bool is_mixed_ = false;                                   // whether that back end has less precision than the matrix
  std::shared_ptr<std::optional<Factor>> room_for_factor_;  // kept, so that a refactorization allocates nothing
  std::shared_ptr<const Factor> factor_;                    // in that room
  std::uint64_t factor_serial_ = 0;
  Lazy<std::shared_ptr<const GpuFactor>> gpu_factor_;
  std::string failure_;  // of the last factorization
  Timeline& timeline_ = timeline_of(*context_);
};

}  // namespace lacuna::detail
