// In a kernel, eigenvalues come from Jacobi's method in the order of a round-robin tournament (Brent and Luk, 1985). A
// round turns disjoint pairs of axes and then renames the axes, so one round is all that is traced, and every lane does
// the same.
#include "numerics/energy/projection.hpp"

#include "numerics/decompositions/rotation.hpp"
#include "numerics/energy/elements.hpp"

namespace lacuna::detail::energy {
namespace {

/// In a kernel: a symmetric matrix on its way to a diagonal one. An odd size is padded with zeros.
template <class T>
class Eigenproblem {
 public:
  explicit Eigenproblem(int size)
      : size_(size), axes_(size + size % 2), matrix_(axes_ * (axes_ + 1) / 2), vectors_(size * axes_) {
    for (int axis = 0; axis < size; ++axis) vector(axis, axis) = T{1};
  }

  Var<T>& at(int row, int column) { return matrix_[place(row, column)]; }

  void diagonalize_all() {
    constexpr int most_sweeps = 30;  // it converges quadratically, and needs about a quarter of these
    normalize();
    Int rounds = 0;
    const auto is_coupled = [&] { return coupling() > epsilon<T> * epsilon<T> && rounds < most_sweeps * axes_; };
    while_(is_coupled, [&] {
      for (int axis = 0; axis < axes_ / 2; ++axis) rotate(axis, axes_ - 1 - axis);
      rename_axes();
      ++rounds;
    });
  }

  /// The matrix again, without its negative eigenvalues.
  void rebuild() {
    Vars<T> weighted(vectors_.size());
    for (int axis = 0; axis < axes_; ++axis) {
      const Var<T> value = max(at(axis, axis), T{0}) * scale_;
      for (int row = 0; row < size_; ++row) weighted[axis * size_ + row] = value * vector(row, axis);
    }
    for (int column = 0; column < size_; ++column) {
      for (int row = 0; row <= column; ++row) {
        Var<T> sum;
        for (int axis = 0; axis < axes_; ++axis) sum = fma(weighted[axis * size_ + row], vector(column, axis), sum);
        at(row, column) = sum;
      }
    }
  }

 private:
  static int place(int row, int column) { return row > column ? place(column, row) : column * (column + 1) / 2 + row; }
  Var<T>& vector(int row, int axis) { return vectors_[axis * size_ + row]; }

  /// Brings the largest entry to 1.
  void normalize() {
    scale_ = std::numeric_limits<T>::min();
    for (const Var<T>& entry : matrix_) scale_ = max(scale_, abs(entry));
    const Var<T> shrink = T{1} / scale_;
    for (Var<T>& entry : matrix_) entry *= shrink;
  }

  /// The sum of the squares above the diagonal.
  Var<T> coupling() {
    Var<T> total;
    for (int column = 1; column < axes_; ++column) {
      Var<T> sum;
      for (int row = 0; row < column; ++row) sum = fma(at(row, column), at(row, column), sum);
      total += sum;
    }
    return total;
  }

  void rotate(int p, int q) {
    const Rotation<T> rotation = diagonalize(at(p, p), at(q, q), at(p, q));
    at(p, q) = T{0};
    for (int other = 0; other < axes_; ++other) {
      if (other != p && other != q) rotation.turn(at(other, p), at(other, q));
    }
    for (int row = 0; row < size_; ++row) rotation.turn(vector(row, p), vector(row, q));
  }

  /// Axis 0 stays, and the others move round.
  void rename_axes() {
    const auto source = [&](int axis) { return axis == 0 ? 0 : axis % (axes_ - 1) + 1; };
    const Vars<T> matrix = matrix_;
    const Vars<T> vectors = vectors_;
    for (int column = 0; column < axes_; ++column) {
      for (int row = 0; row <= column; ++row) at(row, column) = matrix[place(source(row), source(column))];
      for (int row = 0; row < size_; ++row) vector(row, column) = vectors[source(column) * size_ + row];
    }
  }

  int size_;
  int axes_;
  Vars<T> matrix_;
  Vars<T> vectors_;
  Var<T> scale_;
};

}  // namespace

void store_hessian(const Connectivity& elements, const ArrayHandle& blocks, const Int& element,
                   const std::function<Variable(int, int)>& entry) {
  const int size = node_size(blocks);
  std::vector<Variable> components(size * size);
  for_each_block(elements, size, [&](int block, int top, int left) {
    for (int k = 0; k < size * size; ++k) components[k] = entry(top + k % size, left + k / size);
    store(components, blocks, block, element);
  });
}

template <class T>
void project_hessians(const Connectivity& elements, const ArrayHandle& source, const ArrayHandle& target) {
  // A tape must see a kernel, to know that the result depends on the source and has no derivative.
  if (!source.get().context()->gpu() && !is_differentiating()) return project_on_host<T>(elements, source, target);
  const int size = node_size(source);
  const auto project = [&](const Int& element) {
    Eigenproblem<T> problem(elements.corners() * size);
    for_each_block(elements, size, [&](int block, int top, int left) {
      const std::vector<Variable> components = load(source, block, element);
      for (int k = 0; k < size * size; ++k) problem.at(top + k % size, left + k / size) = var_of<T>(components[k]);
    });
    problem.diagonalize_all();
    problem.rebuild();
    store_hessian(elements, target, element,
                  [&](int row, int column) { return Internals::of(problem.at(row, column)); });
  };
  kernel(source.get().context()->owner(), "projecting Hessians",
         [&] { parallel_for(extent(elements.nodes()), project, {.independent = true}); })();
}

template void project_hessians<float>(const Connectivity&, const ArrayHandle&, const ArrayHandle&);
template void project_hessians<double>(const Connectivity&, const ArrayHandle&, const ArrayHandle&);

}  // namespace lacuna::detail::energy
