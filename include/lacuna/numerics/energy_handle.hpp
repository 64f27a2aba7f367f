// An Energy with the type of its nodes erased.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <lacuna/runtime/trace/recording.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna::detail {

template <class T>
class EnergyState;

/// Traces the energy of one element, given its number and the components of its nodes.
using TermFunction = std::function<Variable(Variable element, Variables components)>;

/// The type of a node's numbers, and how many it has.
template <class Node>
struct NodeTraits;

template <Real T>
struct NodeTraits<T> {
  using Number = T;
  static constexpr int size = 1;
};

template <Real T, int Size>
  requires(Size == 2 || Size == 3 || Size == 4 || Size == 6)
struct NodeTraits<Eigen::Matrix<T, Size, 1>> {
  using Number = T;
  static constexpr int size = Size;
};

template <class Nodes>
concept ElementNodes = ElementTraits<Nodes>::type.scalar == ScalarType::i32 &&
                       ElementTraits<Nodes>::members.size() == 1 && ElementTraits<Nodes>::type.components <= 8;

template <Real T>
class LACUNA_EXPORT EnergyHandle {
 public:
  EnergyHandle() = default;
  EnergyHandle(Context& context, const ArrayHandle& unknowns);

  /// If `elements` is empty, each node is an element.
  void add_term(std::string name, const std::optional<ArrayHandle>& elements, TermFunction function) const;
  void set_elements(const std::string& name, const ArrayHandle& elements) const;
  /// If `component` is empty, this applies to all components.
  void set_fixed(std::span<const int> nodes, std::optional<int> component, bool is_fixed) const;
  void constrain(const SparseMatrix<T>& matrix, const Array<T>& values) const;
  void remove_constraints() const;

  [[nodiscard]] T value() const;
  [[nodiscard]] ArrayHandle total() const;
  [[nodiscard]] ArrayHandle gradient() const;
  [[nodiscard]] ArrayHandle hessian_times(const ArrayHandle& vector) const;
  /// Also sets `*gradient`, unless the pointer is null.
  [[nodiscard]] SparseMatrix<T> hessian(bool project, ArrayHandle* gradient) const;

  /// Throws UsageError if the handle is empty or its context is gone.
  [[nodiscard]] EnergyState<T>& get() const;

 private:
  std::shared_ptr<EnergyState<T>> state_;
};

}  // namespace lacuna::detail
