// Finite differences: the derivatives of stencils, their matrices and their formulas.
#pragma once

#include <lacuna/numerics/stencil.hpp>

namespace lacuna {

/// A length along each axis. A single number sets the length along all axes.
template <int Axes>
struct Spacing : std::array<double, Axes> {
  Spacing(double side) : std::array<double, Axes>{} { this->fill(side); }

  template <detail::Number... Side>
    requires(sizeof...(Side) == Axes && Axes > 1)
  Spacing(Side... sides) : std::array<double, Axes>{static_cast<double>(sides)...} {}
};

template <int Axes>
struct DifferenceOptions {
  Spacing<Axes> cell_size = 1;
  /// The order of accuracy of everything but `upwind`: 2 or 4.
  int order = 2;
  /// From 1 to 4. Only order 1 creates no new extrema.
  int upwind_order = 1;
};

/// Makes the stencils of derivatives. Each `f` is a Stencil, a Field or an Array. An axis that does not exist is a
/// UsageError. Vectors and matrices are differentiated component by component.
///
/// Differences are central. If `f` contains a derivative along the same axis, or data from faces, the difference is
/// taken between the cell's two faces, and the other data are interpolated to the faces. So
/// `divergence(k * gradient(u))` is the compact, conservative form.
template <int Axes>
class Differences {
  static_assert(Axes >= 1 && Axes <= detail::max_axes, "Lacuna supports 1 to 4 axes");

  template <class F>
  using Form = detail::differences::FormOf<F>;
  template <class F, int Rows, int Columns = 1>
  using Shaped = Eigen::Matrix<typename Form<F>::Number, Rows, Columns>;
  template <class F>
  using Like = Stencil<detail::differences::ElementOf<F>, Axes>;

 public:
  /// Throws UsageError for an order that does not exist, and for a cell size that is not positive and finite.
  explicit Differences(const DifferenceOptions<Axes>& options = {})
      : scheme_(options.cell_size, options.order, options.upwind_order) {}

  template <class F>
  [[nodiscard]] Like<F> derivative(const F& f, int axis) const {
    return like<F>(scheme_.derivative(handle(f), axis));
  }

  /// A second derivative, or a mixed one.
  template <class F>
  [[nodiscard]] Like<F> derivative(const F& f, int first_axis, int second_axis) const {
    return like<F>(scheme_.derivative(handle(f), first_axis, second_axis));
  }

  template <class F>
  [[nodiscard]] Like<F> laplacian(const F& f) const {
    return like<F>(scheme_.laplacian(handle(f)));
  }

  /// The gradient of a scalar is a vector. The gradient of a vector is a matrix with a column for each axis.
  template <class F>
    requires(Form<F>::columns == 1)
  [[nodiscard]] auto gradient(const F& f) const {
    using Result = std::conditional_t<is_scalar<F>, Shaped<F, Axes>, Shaped<F, Form<F>::rows, Axes>>;
    return detail::differences::typed<Result, Axes>(scheme_.gradient(handle(f)));
  }

  /// The divergence of a vector is a scalar. For a matrix, it is the vector of the divergences of the rows.
  template <class F>
    requires(Form<F>::columns == Axes || (Form<F>::rows == Axes && Form<F>::columns == 1))
  [[nodiscard]] auto divergence(const F& f) const {
    using Result =
        std::conditional_t<is_vector<F> || Form<F>::rows == 1, typename Form<F>::Number, Shaped<F, Form<F>::rows>>;
    return detail::differences::typed<Result, Axes>(scheme_.divergence(handle(f)));
  }

  /// With three axes, a vector. With two, the curl of a vector is a scalar, and that of a scalar is (df/dy, -df/dx).
  template <class F>
    requires(Axes == 2 || Axes == 3)
  [[nodiscard]] auto curl(const F& f) const {
    static_assert(is_vector<F> || (Axes == 2 && is_scalar<F>), "curl takes a vector with a component for each axis");
    using Result = std::conditional_t<Axes == 2 && is_vector<F>, typename Form<F>::Number, Shaped<F, Axes>>;
    return detail::differences::typed<Result, Axes>(scheme_.curl(handle(f)));
  }

  /// `speed * df/dx` along the axis, from the side that the flow comes from. `speed` is whatever can multiply `f`.
  template <class F, class Speed>
  [[nodiscard]] Like<F> upwind(const F& f, const Speed& speed, int axis) const {
    const auto along = detail::differences::operand<typename Form<F>::Number, Axes>(speed);
    static_assert(is_scalar<decltype(along)>, "a speed along one axis is a scalar");
    return like<F>(scheme_.upwind(handle(f), handle(along), axis));
  }

  /// The sum of the upwind terms over all axes, which is the advection of `f`.
  template <class F, class Velocity>
  [[nodiscard]] Like<F> upwind(const F& f, const Velocity& velocity) const {
    const auto flow = detail::differences::operand<typename Form<F>::Number, Axes>(velocity);
    static_assert(is_vector<decltype(flow)>, "a velocity has a component for each axis");
    return like<F>(scheme_.upwind(handle(f), handle(flow)));
  }

  /// For staggered data: declares that the value of `f` at a cell belongs to the cell's lower face along the axis.
  template <class F>
  [[nodiscard]] Like<F> from_faces(const F& f, int axis) const {
    return like<F>(scheme_.stagger(handle(f), 1, axis));
  }

  /// The reverse, for computing staggered data: the value at a cell is the value of `f` on the cell's lower face.
  template <class F>
  [[nodiscard]] Like<F> to_faces(const F& f, int axis) const {
    return like<F>(scheme_.stagger(handle(f), -1, axis));
  }

  /// The same for a vector with each component on the faces of its own axis, as in a MAC grid.
  template <class F>
  [[nodiscard]] Like<F> from_faces(const F& f) const {
    static_assert(is_vector<F>, "give an axis, or a vector with a component for each");
    return like<F>(scheme_.stagger(handle(f), 1, std::nullopt));
  }

  template <class F>
  [[nodiscard]] Like<F> to_faces(const F& f) const {
    static_assert(is_vector<F>, "give an axis, or a vector with a component for each");
    return like<F>(scheme_.stagger(handle(f), -1, std::nullopt));
  }

 private:
  template <class F>
  static constexpr bool is_scalar = detail::Number<detail::differences::ElementOf<F>>;
  template <class F>
  static constexpr bool is_vector = !is_scalar<F> && Form<F>::rows == Axes && Form<F>::columns == 1;

  template <class F>
  static detail::differences::Handle handle(const F& f) {
    static_assert(detail::differences::StencilOf<F>::axes == Axes, "these differences are for another number of axes");
    return detail::differences::handle_of(f);
  }

  template <class F>
  static Like<F> like(detail::differences::Handle result) {
    return detail::Internals::make<Like<F>>(std::move(result));
  }

  detail::differences::Scheme scheme_;
};

/// A stencil as `matrix * x + constant`, where x holds the unknown at the numbered cells, component after component.
template <class T>
struct StencilMatrix {
  SparseMatrix<typename detail::differences::Form<T>::Number> matrix;
  /// The terms that do not involve the unknown, and the terms that read it at cells with no number.
  Array<T> constant;
};

namespace detail::differences {

template <class T, class Unknown>
StencilMatrix<T> built(const Assembly& assembly) {
  using S = typename Form<T>::Number;
  static_assert(std::same_as<S, typename Form<Unknown>::Number>, "the stencil and its unknown differ in precision");
  return {build_from_log<S>(assembly.entries, nullptr), Internals::make<Array<T>>(assembly.constant)};
}

}  // namespace detail::differences

/// Calls `number_cells(numbers)`, and returns the matrix of the stencil over those cells. All other data are read
/// during this call. Call it on the host.
///
/// Throws UsageError if the stencil does not read `unknown`, or is not linear in it. A stencil is not linear if it
/// multiplies the unknown by itself, divides by the unknown, or uses the unknown in `pointwise` or `from_function`.
template <class T, class Unknown, int Axes>
[[nodiscard]] StencilMatrix<T> matrix_of(const Stencil<T, Axes>& stencil, const Field<Unknown, Axes>& unknown,
                                         const Field<int, Axes>& numbers) {
  using detail::Internals;
  return detail::differences::built<T, Unknown>(detail::differences::assemble(
      Internals::of(stencil), detail::layout_of<T>(), Internals::of(unknown), Internals::of(numbers)));
}

/// The same over a box of an array's cells, numbered with the last axis running fastest. Throws UsageError unless the
/// box is inside the array, and KernelError if the stencil reads beyond an array that has no border.
template <class T, class Unknown, int Axes>
[[nodiscard]] StencilMatrix<T> matrix_of(const Stencil<T, Axes>& stencil, const Array<Unknown, Axes>& unknown,
                                         const Box<Axes>& cells) {
  using detail::Internals;
  return detail::differences::built<T, Unknown>(detail::differences::assemble(
      Internals::of(stencil), detail::layout_of<T>(), Internals::of(unknown), detail::differences::bounds_of(cells)));
}

/// The same over the whole array.
template <class T, class Unknown, int Axes>
[[nodiscard]] StencilMatrix<T> matrix_of(const Stencil<T, Axes>& stencil, const Array<Unknown, Axes>& unknown) {
  Box<Axes> whole;
  for (int axis = 0; axis < Axes; ++axis) whole.end[axis] = unknown.size(axis);
  return matrix_of(stencil, unknown, whole);
}

/// What `name[p] = stencil[p]` computes away from the borders, with a line for each component. Call it on the host.
/// Throws UsageError if a function in the stencil has a branch, a loop or a `custom_gradient`.
template <class T, int Axes>
[[nodiscard]] std::string formula(Context& context, const Stencil<T, Axes>& stencil, const std::string& name = "out") {
  return detail::differences::forward_text(context, detail::Internals::of(stencil), name);
}

/// Like `formula`, but shows what the adjoint adds to the gradient of each field or array that the stencil reads.
template <class T, int Axes>
[[nodiscard]] std::string adjoint_formula(Context& context, const Stencil<T, Axes>& stencil,
                                          const std::string& name = "out") {
  return detail::differences::adjoint_text(context, detail::Internals::of(stencil), name);
}

}  // namespace lacuna
