#pragma once

#include <utility>
#include <vector>

#include <lacuna/numerics/energy_handle.hpp>
#include <lacuna/runtime/trace/reference.hpp>

namespace lacuna {

struct HessianOptions {
  /// Sets the negative eigenvalues of each element's Hessian to zero. Such a matrix has no derivative.
  bool project = false;
};

/// A function of some unknowns, written as a sum over elements. Its derivatives are computed automatically, and have
/// the same bits on every run and with any number of threads.
///
/// The unknowns are an array of *nodes*, each a `float`, a `double`, or a vector of 2, 3, 4 or 6 of them. Every
/// evaluation reads the current values of the unknowns, of the terms' elements and of all that the terms capture. An
/// evaluation throws UsageError for a node that is out of range, and NumericalError if an element's energy is NaN or a
/// derivative is not finite. Both errors name the term and the element.
///
/// This is a handle: a copy is an alias. One thread may use it at a time.
template <class Node>
  requires requires { detail::NodeTraits<Node>::size; }
class Energy {
 public:
  using Number = typename detail::NodeTraits<Node>::Number;

  struct Derivatives {
    Array<Node> gradient;
    SparseMatrix<Number> hessian;
  };

  /// A handle to nothing. Using it throws UsageError.
  Energy() = default;
  Energy(Context& context, const Array<Node>& unknowns) : state_(context, detail::Internals::of(unknowns)) {}

  /// Adds `function(e, nodes...)` for each element e. `elements[e]` lists the nodes, as an `int` or a vector of up to
  /// 8. The function may instead take the nodes as the columns of one matrix. It is copied, and traced as in a kernel.
  /// It may branch, loop, and read any data but the unknowns' array, and must change nothing. Each term needs its own
  /// name.
  template <detail::ElementNodes Nodes, class Function>
  void add_term(std::string name, const Array<Nodes>& elements, Function function) const {
    constexpr int count = detail::ElementTraits<Nodes>::type.components;
    state_.add_term(std::move(name), detail::Internals::of(elements),
                    erased(std::move(function), std::make_integer_sequence<int, count>()));
  }

  /// Adds `function(n, node)` for each node n.
  template <class Function>
  void add_term(std::string name, Function function) const {
    state_.add_term(std::move(name), std::nullopt, erased(std::move(function), std::make_integer_sequence<int, 1>()));
  }

  /// Gives a term another array of elements, with the same number of nodes for each. Writing to the term's current
  /// array needs no such call.
  template <detail::ElementNodes Nodes>
  void set_elements(const std::string& name, const Array<Nodes>& elements) const {
    state_.set_elements(name, detail::Internals::of(elements));
  }

  /// Holds nodes, or one component of each, at whatever values they are given. Fixed unknowns stay in the system, with
  /// a gradient of zero and the identity's rows and columns in the Hessian.
  void fix(const std::vector<int>& nodes, std::optional<int> component = {}) const {
    state_.set_fixed(nodes, component, true);
  }
  void release(const std::vector<int>& nodes, std::optional<int> component = {}) const {
    state_.set_fixed(nodes, component, false);
  }

  /// Makes `minimize` keep `matrix * unknowns = values`, in place of any earlier constraints. The matrix has a column
  /// for each number of the unknowns, and its rows may repeat. The values are read at each `minimize`.
  void constrain(const SparseMatrix<Number>& matrix, const Array<Number>& values) const {
    state_.constrain(matrix, values);
  }
  void remove_constraints() const { state_.remove_constraints(); }

  /// The total energy, which may be infinite.
  [[nodiscard]] Number value() const { return state_.value(); }
  /// The total energy as a Scalar, which a tape can differentiate.
  [[nodiscard]] Scalar<Number> total() const { return detail::Internals::make<Scalar<Number>>(state_.total()); }

  [[nodiscard]] Array<Node> gradient() const { return detail::Internals::make<Array<Node>>(state_.gradient()); }

  /// The matrix has a block for each node, and for each pair of nodes that share an element.
  [[nodiscard]] SparseMatrix<Number> hessian(const HessianOptions& options = {}) const {
    return state_.hessian(options.project, nullptr);
  }

  /// The gradient and the Hessian, for little more than the cost of the Hessian.
  [[nodiscard]] Derivatives derivatives(const HessianOptions& options = {}) const {
    Derivatives result;
    result.hessian = state_.hessian(options.project, &detail::Internals::of(result.gradient));
    return result;
  }

  /// `hessian() * vector`, without assembling the matrix.
  [[nodiscard]] Array<Node> hessian_times(const Array<Node>& vector) const {
    return detail::Internals::make<Array<Node>>(state_.hessian_times(detail::Internals::of(vector)));
  }

 private:
  friend detail::Internals;
  static constexpr int size = detail::NodeTraits<Node>::size;
  template <int>
  using TracedNode = typename detail::TracedElement<Node>::Type;

  template <int Columns>
  static Matrix<Number, size, Columns> columns(detail::Variables components) {
    return detail::tabulate<size, Columns>(
        [&](int row, int column) { return detail::var_of<Number>(components[column * size + row]); });
  }

  static TracedNode<0> node(detail::Variables components) {
    if constexpr (size == 1) {
      return detail::var_of<Number>(components[0]);
    } else {
      return columns<1>(components);
    }
  }

  template <class Function, int... K>
  static detail::TermFunction erased(Function function, std::integer_sequence<int, K...> /*nodes*/) {
    return [function = std::move(function)](detail::Variable element, detail::Variables components) mutable {
      const Int e = detail::var_of<int>(element);
      if constexpr (std::invocable<Function&, Int, TracedNode<K>...>) {
        return detail::variable_as<Number>(function(Int(e), node(components.subspan(K * size))...));
      } else {
        return detail::variable_as<Number>(function(Int(e), columns<sizeof...(K)>(components)));
      }
    };
  }

  detail::EnergyHandle<Number> state_;
};

}  // namespace lacuna
