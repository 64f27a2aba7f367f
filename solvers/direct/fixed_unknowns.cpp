#include "solvers/direct/fixed_unknowns.hpp"

#include "core/other_threads.hpp"
#include "solvers/iterative/arithmetic.hpp"
#include "sparse/array_product.hpp"

namespace lacuna::detail {
namespace {

/// The map from arrays of vectors to their products with a constant matrix, in a given form.
template <class T>
Partial::Map product_into(ArrayForm form, const SparseMatrix<T>& matrix, Side side) {
  return [form = std::move(form), matrix, side](const ArrayHandle& x) {
    const MatrixState<T>& a = state_of(matrix);
    const bool is_plain = side == Side::plain;
    ArrayMapping<T> mapping(a.context(), x, is_plain ? a.columns() : a.rows(), is_plain ? a.rows() : a.columns(), form);
    return multiply(a, side, mapping);
  };
}

template <class T>
auto as_dense(Columns<const T> columns) {
  return Eigen::Map<const Eigen::MatrixX<T>, 0, Eigen::OuterStride<>>(columns.data, columns.rows, columns.count,
                                                                      Eigen::OuterStride<>(columns.stride));
}

}  // namespace

template <class T>
FixedUnknowns<T>::FixedUnknowns(std::vector<int> unknowns) : unknowns_(std::move(unknowns)) {
  std::vector<int> sorted = unknowns_;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    fail("unknown {} is listed twice in DirectOptions::fixed", *twice);
}

template <class T>
SparseMatrix<T> FixedUnknowns<T>::take_from(const SparseMatrix<T>& matrix) {
  const Csr<T>& a = state_of(matrix).host();
  const Buffer<std::int64_t> marks = mark_fixed<T>(*a.context, a.rows(), unknowns_, {});
  std::vector<Eigen::Triplet<T>> ones;
  std::vector<Eigen::Triplet<T>> lift;
  for (int row = 0; row < a.rows(); ++row) {
    if (marks[row] != 0) {
      lift.emplace_back(row, static_cast<int>(marks[row] - 1), T{1});
      continue;
    }
    ones.emplace_back(row, row, T{1});
    a.for_each_in_row(row, [&](int column, T value) {
      if (marks[column] != 0) lift.emplace_back(row, static_cast<int>(marks[column] - 1), -value);
    });
  }
  free_ = SparseMatrix<T>::from_triplets(a.context->owner(), a.rows(), a.rows(), ones);
  lift_ = SparseMatrix<T>::from_triplets(a.context->owner(), a.rows(), to_int(std::ssize(unknowns_)), lift);
  has_lost_columns_ = state_of(matrix).eliminated.has_any_of(unknowns_);
  note_arguments(unknowns_);
  return make_matrix<T>(eliminate<T>(a, unknowns_, {}, {}));
}

template <class T>
void FixedUnknowns<T>::require_values(std::int64_t length, std::int64_t count, std::int64_t right_hand_sides) const {
  if (length != std::ssize(unknowns_) || count != right_hand_sides) {
    fail("{} fixed unknowns have {} values; each needs one for each of {} right-hand sides, in the form of the load",
         unknowns_.size(), length * count, right_hand_sides);
  }
  if (has_lost_columns_)
    fail("eliminate has removed the columns that the fixed values act through; factorize the matrix from before it");
}

template <class T>
ArrayHandle FixedUnknowns<T>::right_hand_side(const ArrayHandle& b, const ArrayHandle* values) const {
  const ArrayForm form = ArrayForm::of(b);
  const Partial::Map keep_free = product_into(form, free_, Side::plain);
  const ArrayHandle sum = keep_free(b);
  Rule rule{"fixed unknowns", sum.shared(), {{b.shared(), keep_free, keep_free}}};
  ContextState& context = *sum.get().context();
  if (values != nullptr) {
    const ArrayHandle v = values->packed();
    const VectorShape given = vectors_in(v, std::ssize(unknowns_));
    require_values(given.length, given.count, vectors_in(b, free_.rows()).count);
    const Partial& lift = rule.partials.emplace_back(Partial{v.shared(), product_into(form, lift_, Side::plain),
                                                             product_into(ArrayForm::of(v), lift_, Side::transposed)});
    const ArrayHandle lifted = lift.forward(v);
    T* const numbers = mutable_numbers_of<T>(sum);
    if (sum.size() > 0)
      make_arithmetic<T>(context, count_numbers(sum))->axpby(numbers, 1, numbers, 1, numbers_of<T>(lifted));
    if (v.get().has_gradient()) sum.get().make_differentiable();
  }
  if (is_observed(context)) note_rule(std::move(rule));
  return sum;
}

template <class T>
Eigen::MatrixX<T> FixedUnknowns<T>::right_hand_side(Columns<const T> b, const Columns<const T>* values) const {
  if (values == nullptr) return free_ * as_dense(b);
  require_values(values->rows, values->count, b.count);
  return free_ * as_dense(b) + lift_ * as_dense(*values);
}

template <class T>
Partial FixedUnknowns<T>::in_free_rows(const Partial& residual, const ArrayHandle& x) const {
  const Partial::Map keep_free = product_into(ArrayForm::of(x), free_, Side::plain);
  return {residual.input, [keep_free, first = residual.forward](const ArrayHandle& v) { return keep_free(first(v)); },
          [keep_free, last = residual.backward](const ArrayHandle& v) { return last(keep_free(v)); }};
}

template class FixedUnknowns<float>;
template class FixedUnknowns<double>;

}  // namespace lacuna::detail
