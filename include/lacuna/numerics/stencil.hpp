// Expressions of fields and arrays that have a value at every cell. <lacuna/numerics/differences.hpp> takes their
// derivatives.
#pragma once

#include <lacuna/numerics/stencil_handle.hpp>
#include <lacuna/runtime/trace/derivatives.hpp>
#include <lacuna/sparse/matrix_builder.hpp>

namespace lacuna {

namespace detail::differences {

/// The size of a value, traced or not, and the element type that would hold it.
template <class T>
struct Form {
  using Number = ValueType<T>;
  using Plain = Number;
  static constexpr int rows = 1;
  static constexpr int columns = 1;
};

template <class T>
  requires std::derived_from<typename T::PlainObject, Eigen::MatrixBase<typename T::PlainObject>>
struct Form<T> {
  using Number = CoefficientType<T>;
  static constexpr int rows = T::RowsAtCompileTime;
  static constexpr int columns = T::ColsAtCompileTime;
  using Plain = Eigen::Matrix<Number, rows, columns>;
};

template <class T>
concept RealElement = Real<typename Form<T>::Number> && std::same_as<T, typename Form<T>::Plain>;

/// The variables that hold `value` as a T.
template <class T>
std::vector<Variable> components_as(const auto& value) {
  const auto components = TracedElement<T>::components(value);
  return {components.begin(), components.end()};
}

}  // namespace detail::differences

/// A value at every cell of a grid: a `float`, a `double`, or a column-major vector or matrix of them. It is a recipe,
/// which computes nothing until a kernel asks for `stencil[p]`, and then reads its data as they are at that time.
///
/// A stencil is immutable and cheap to copy, and threads may share it. Make it inside a kernel or beforehand. A stencil
/// that holds a traced value is valid only as long as that value. An expression more than 1000 operations deep is a
/// UsageError.
template <detail::differences::RealElement T, int Axes>
class Stencil {
  using Form = detail::differences::Form<T>;
  using Traced = typename detail::TracedElement<T>::Type;
  static constexpr detail::differences::Shape shape{detail::ElementTraits<T>::type, Axes};

 public:
  using Element = T;
  static constexpr int axes = Axes;

  /// A handle to nothing. Using it throws UsageError.
  Stencil() = default;

  /// A cell that is inactive or outside the layout gives the same value as an ordinary read.
  Stencil(const Field<T, Axes>& field)
      : state_(detail::differences::of_field(shape, detail::Internals::of(field), std::nullopt, {})) {}

  /// Clamped or wrapped at the border of `box`. Throws UsageError for an empty box or Border::background.
  Stencil(const Field<T, Axes>& field, Border border, const Box<Axes>& box)
      : state_(detail::differences::of_field(shape, detail::Internals::of(field), border,
                                             detail::differences::bounds_of(box))) {}

  /// Reading beyond the array is a KernelError, so keep to the `interior`.
  Stencil(const Array<T, Axes>& array)
      : state_(detail::differences::of_array(shape, detail::Internals::of(array), std::nullopt, {})) {}

  Stencil(const Array<T, Axes>& array, Border border,
          const std::type_identity_t<T>& background = detail::ElementTraits<T>::zero())
      : state_(detail::differences::of_array(shape, detail::Internals::of(array), border, [background](auto) {
          return detail::differences::components_as<T>(background);
        })) {}

  /// `function(Index<Axes>)`, which is traced at each cell that is needed. What it captures must outlive the stencil.
  template <class Function>
  [[nodiscard]] static Stencil from_function(Function function) {
    return Stencil(detail::differences::of_coordinates(shape, [function](detail::Variable first) {
      Index<Axes> cell;
      for (int axis = 0; axis < Axes; ++axis) cell[axis] = detail::var_of<int>(first + axis);
      return detail::differences::components_as<T>(function(cell));
    }));
  }

  /// A vector or a matrix from scalar stencils, fields or arrays, column by column.
  template <std::convertible_to<Stencil<typename Form::Number, Axes>>... Components>
    requires(sizeof...(Components) == shape.element.components)
  [[nodiscard]] static Stencil from_components(const Components&... components) {
    return Stencil(detail::differences::of_components({*Stencil<typename Form::Number, Axes>(components).state_...}));
  }

  /// Throws UsageError if there is no such component.
  [[nodiscard]] Stencil<typename Form::Number, Axes> component(int row, int column = 0) const {
    return Stencil<typename Form::Number, Axes>(detail::differences::component(*state_, Form::rows, row, column));
  }

  [[nodiscard]] auto transpose() const
    requires(!detail::Number<T>)
  {
    using Transposed = Eigen::Matrix<typename Form::Number, Form::columns, Form::rows>;
    return Stencil<Transposed, Axes>(detail::differences::transpose(*state_, Form::rows));
  }

  /// The stencil whose value at p is this stencil's value at p + offset. Throws UsageError past 500,000 cells.
  [[nodiscard]] Stencil shifted(const Coordinates<Axes>& offset) const {
    return Stencil(detail::differences::shift(*state_, offset));
  }

  [[nodiscard]] Stencil operator-() const { return Stencil(detail::differences::negate(*state_)); }

  /// In a kernel: the value at an `Index`, or at one integer for each axis. It is const since a write would be lost.
  template <class Index>
  decltype(auto) operator[](const Index& index) const {
    return (*this)(index);
  }

  template <class... Index>
  decltype(auto) operator()(const Index&... index) const {
    detail::Variable first = detail::differences::value_at(*state_, detail::index_variables<Axes>(index...));
    return detail::lasting([&]() -> const Traced { return detail::whole_of<Traced>(first); });
  }

  /// The cells that lie inside every array and box of the stencil, and whose reads do too. Throws UsageError if the
  /// stencil has no array and no box.
  [[nodiscard]] Box<Axes> interior() const {
    const detail::differences::Bounds bounds = detail::differences::interior(*state_);
    Box<Axes> box;
    std::copy_n(bounds.begin.begin(), Axes, box.begin.begin());
    std::copy_n(bounds.end.begin(), Axes, box.end.begin());
    return box;
  }

  /// In a kernel: whether the cell and its reads lie inside every array and box, and every field cell that the stencil
  /// reads is active.
  template <class... Index>
  [[nodiscard]] Bool is_interior(const Index&... index) const {
    return detail::differences::is_interior(*state_, detail::index_variables<Axes>(index...));
  }

 private:
  friend detail::Internals;
  template <detail::differences::RealElement, int>
  friend class Stencil;
  explicit Stencil(detail::differences::Handle handle) : state_(std::move(handle)) {}

  detail::Watched<detail::differences::Handle> state_;
};

namespace detail::differences {

/// A Stencil, a Field or an Array.
template <class A>
concept OnGrid = requires(const A& operand) { lacuna::Stencil(operand); };

template <OnGrid A>
using StencilOf = decltype(lacuna::Stencil(std::declval<const A&>()));

template <class A>
using ElementOf = typename StencilOf<A>::Element;

template <class A>
using FormOf = Form<ElementOf<A>>;

template <class A>
inline constexpr bool is_stencil = false;
template <class T, int Axes>
inline constexpr bool is_stencil<lacuna::Stencil<T, Axes>> = true;

template <OnGrid A>
Handle handle_of(const A& operand) {
  const StencilOf<A>& stencil = operand;
  return Internals::of(stencil);
}

template <class T, int Axes>
lacuna::Stencil<T, Axes> typed(Handle handle) {
  return Internals::make<lacuna::Stencil<T, Axes>>(std::move(handle));
}

/// The same at every cell: `trace()`, in numbers of type S.
template <class S, int Axes, class Trace>
auto uniform(Trace trace) {
  using Value = std::remove_cvref_t<decltype(cast<S>(trace()))>;
  using T = typename Form<Value>::Plain;
  const auto formula = [trace](Variable) { return components_as<T>(trace()); };
  return typed<T, Axes>(of_values({ElementTraits<T>::type, Axes}, {}, formula));
}

/// Converts an operand to a stencil with numbers of type S.
template <class S, int Axes, class A>
auto operand(const A& value) {
  if constexpr (OnGrid<A>) {
    static_assert(std::same_as<typename FormOf<A>::Number, S>, "float and double stencils mix only in `pointwise`");
    static_assert(StencilOf<A>::axes == Axes, "these stencils have different axes");
    return StencilOf<A>(value);
  } else if constexpr (Number<A>) {
    return uniform<S, Axes>([value] { return value; });
  } else if constexpr (requires { value.tangent(); }) {
    return uniform<S, Axes>([scalar = value] { return evaluated(scalar.value()); });
  } else if constexpr (requires { requires Number<typename A::Scalar>; }) {
    return uniform<S, Axes>([matrix = value.eval()] { return matrix; });
  } else {
    // A copy of the Var itself would be recorded, and a stencil may be copied outside its kernel.
    using T = typename Form<std::remove_cvref_t<decltype(cast<S>(value))>>::Plain;
    const auto formula = [variables = components_as<T>(cast<S>(value))](Variable) { return variables; };
    return typed<T, Axes>(of_values({ElementTraits<T>::type, Axes}, {}, formula));
  }
}

template <class A, class B>
concept StencilOperands = is_stencil<A> || is_stencil<B>;

template <Op op, class A, class B>
auto arithmetic(const A& a, const B& b) {
  using Leader = std::conditional_t<is_stencil<A>, A, B>;
  using S = typename FormOf<Leader>::Number;
  constexpr int axes = Leader::axes;
  const auto left = operand<S, axes>(a);
  const auto right = operand<S, axes>(b);
  using Left = typename decltype(left)::Element;
  using Right = typename decltype(right)::Element;
  if constexpr (op == Op::multiply && !Number<Left> && !Number<Right>) {
    static_assert(Form<Left>::columns == Form<Right>::rows, "these shapes have no matrix product");
    using Product = Eigen::Matrix<S, Form<Left>::rows, Form<Right>::columns>;
    return typed<std::conditional_t<Product::SizeAtCompileTime == 1, S, Product>, axes>(
        matrix_product(Internals::of(left), Internals::of(right), Form<Left>::rows));
  } else {
    static_assert(op == Op::multiply || std::same_as<Right, std::conditional_t<op == Op::divide, S, Left>>,
                  "terms must have one shape, and a divisor must be a scalar");
    return typed<std::conditional_t<Number<Left>, Right, Left>, axes>(
        combine(op, Internals::of(left), Internals::of(right)));
  }
}

}  // namespace detail::differences

/// One operand is a Stencil. The other may also be a Field, an Array, or something that is the same at every cell: a
/// Scalar, or a number, vector or matrix, traced or not, which takes the stencil's precision. `*` scales, or multiplies
/// matrices; a product with one coefficient is a scalar. To evaluate a difference or a shift of a traced value that
/// depends on the cell is a UsageError.
template <class A, class B>
  requires detail::differences::StencilOperands<A, B>
[[nodiscard]] auto operator+(const A& a, const B& b) {
  return detail::differences::arithmetic<detail::Op::add>(a, b);
}

template <class A, class B>
  requires detail::differences::StencilOperands<A, B>
[[nodiscard]] auto operator-(const A& a, const B& b) {
  return detail::differences::arithmetic<detail::Op::subtract>(a, b);
}

template <class A, class B>
  requires detail::differences::StencilOperands<A, B>
[[nodiscard]] auto operator*(const A& a, const B& b) {
  return detail::differences::arithmetic<detail::Op::multiply>(a, b);
}

template <class A, class B>
  requires detail::differences::StencilOperands<A, B>
[[nodiscard]] auto operator/(const A& a, const B& b) {
  return detail::differences::arithmetic<detail::Op::divide>(a, b);
}

/// The stencil whose value is `function` of the traced values of some stencils, fields or arrays. The function may use
/// the whole kernel language, and should change nothing. What it captures must outlive the stencil.
template <class Function, detail::differences::OnGrid First, detail::differences::OnGrid... Rest>
[[nodiscard]] auto pointwise(Function function, const First& first, const Rest&... rest) {
  using namespace detail::differences;
  constexpr int axes = StencilOf<First>::axes;
  static_assert(((StencilOf<Rest>::axes == axes) && ...), "these stencils have different axes");
  using Arguments = std::tuple<typename detail::TracedElement<ElementOf<First>>::Type,
                               typename detail::TracedElement<ElementOf<Rest>>::Type...>;
  using T = typename Form<std::remove_cvref_t<decltype(std::apply(function, std::declval<Arguments>()))>>::Plain;
  const auto traced = [function](detail::Variable next) {
    return components_as<T>(std::apply(function, detail::whole_of<Arguments>(next)));
  };
  return typed<T, axes>(
      of_values({detail::ElementTraits<T>::type, axes}, {handle_of(first), handle_of(rest)...}, traced));
}

}  // namespace lacuna
