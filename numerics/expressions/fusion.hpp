// Tracing expressions into a kernel.
#pragma once

#include "numerics/expressions/term.hpp"

namespace lacuna::detail::expressions {

using Terms = std::vector<std::shared_ptr<const Term>>;

/// Arrays that one operation uses element by element.
class Operands {
 public:
  enum class Reading { at_once, later };

  /// Throws UsageError, naming the operation, if the arrays' contexts differ or their extents cannot be broadcast, or
  /// in a kernel or a graph.
  Operands(const char* operation, std::span<const ArrayHandle> arrays, Reading reading = Reading::at_once);

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] std::span<const int> extents() const { return extents_; }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool is_differentiable() const { return is_differentiable_; }
  /// Whether the operands may be read later. Borrowed memory must be read at once, even with Reading::later.
  [[nodiscard]] bool can_wait() const { return can_wait_; }

  /// In a kernel: the element of each operand at `index`.
  [[nodiscard]] std::vector<Components> read(Variables index) const;

 private:
  void fit(const char* operation, std::span<const ArrayHandle> arrays);

  std::shared_ptr<ContextState> context_;
  std::vector<int> extents_;
  Terms terms_;
  bool is_differentiable_ = false;
  bool can_wait_ = false;
};

/// The term of an operation, without its extents.
[[nodiscard]] Term formula_term(const ElementOperation& operation, ElementLayout result, Terms operands,
                                Formula formula);
/// Each term of the expression once, in an order that depends only on its form.
[[nodiscard]] std::vector<const Term*> terms_within(const Term& term);

/// Call this before taking the operands of a kernel that will write the array.
void prepare_to_write(const ArrayHandle& array);

/// Launches what `body` traces.
void launch(const std::shared_ptr<ContextState>& context, const std::string& name, const std::function<void()>& body);

/// Launches a kernel that stores each element of the term. If the target is a view, the term must not read the target's
/// elements at other indices.
void store_term(const Term& term, const ArrayHandle& target, const std::string& name);

// In a kernel, for elements of any type.

/// A parallel loop, unless there are no axes.
void for_each_index(std::span<const int> extents, const std::function<void(Variables index)>& body,
                    bool independent = false);
/// An index that is outside the array is a fault, unless the caller knows that there is none.
enum class Indexing { checked, inside };
[[nodiscard]] Components load(const ArrayHandle& array, Variables index, Indexing indexing = Indexing::checked);
void store(const ArrayHandle& array, Variables index, Variables components, Indexing indexing = Indexing::checked);
/// The value of a term of fields.
[[nodiscard]] Components read_cell(const Term& term, Variables cell);
[[nodiscard]] Components zeros_like(ElementLayout element);

inline std::array<Variable, 1> at(const Int& index) { return index_variables<1>(index); }

}  // namespace lacuna::detail::expressions
