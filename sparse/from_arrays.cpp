// Matrices from the numbers of one array: a diagonal, and packed triplets.
#include <cmath>

#include "core/other_threads.hpp"
#include "core/platform/floating_point.hpp"
#include "sparse/array_form.hpp"
#include "sparse/matrix_state.hpp"
#include "sparse/rules.hpp"

namespace lacuna {

using namespace detail;

namespace {

/// The linear maps between an array and the list of its numbers at `first`, `first + step` and so on.
template <class T>
Partial every_nth_number(const ArrayHandle& whole, int first, int step) {
  const int count = to_int(count_numbers(whole) / step);
  const auto pick = [=](const ArrayHandle& given) {
    const std::shared_ptr<ContextState>& context = given.get().context();
    ArrayHandle part = ArrayForm{ElementTraits<T>::type, {count}}.allocate(context);
    if (count > 0)
      copy_column(*context, numbers_of<T>(given.packed()) + first, step, mutable_numbers_of<T>(part), 1, count);
    return part;
  };
  const auto spread = [=, form = ArrayForm::of(whole)](const ArrayHandle& part) {
    const std::shared_ptr<ContextState>& context = part.get().context();
    ArrayHandle all = form.allocate(context, Contents::zeros);
    if (count > 0)
      copy_column(*context, numbers_of<T>(part.packed()), 1, mutable_numbers_of<T>(all) + first, step, count);
    return all;
  };
  return {whole.shared(), pick, spread};
}

/// That list as a new array, through which derivatives pass. `whole` is packed.
template <class T>
ArrayHandle pick_numbers(std::string_view operation, const ArrayHandle& whole, int first, int step) {
  Partial partial = every_nth_number<T>(whole, first, step);
  const ArrayHandle part = partial.forward(whole);
  if (whole.get().has_gradient()) part.get().make_differentiable();
  if (is_observed(*whole.get().context())) note_rule({operation, part.shared(), {std::move(partial)}});
  return part;
}

/// Past the precision of T, an index may have been rounded on its way into the array.
template <class T>
int to_index(T number, std::int64_t triplet, std::string_view role) {
  constexpr auto end = static_cast<T>(std::int64_t{1} << std::min(std::numeric_limits<T>::digits, 31));
  if (number >= 0 && number < end && number == std::floor(number)) return static_cast<int>(number);
  fail("the {} of triplet {} is {}; it must be a whole number from 0 to below {:.0f}", role, triplet, number, end);
}

}  // namespace

template <Real T>
SparseMatrix<T> SparseMatrix<T>::diagonal_from(Context& context, const ArrayHandle& diagonal) {
  require_host("from_diagonal");
  const ArrayHandle numbers = pick_numbers<T>("from_diagonal", diagonal.packed(), 0, 1);
  require_same_context(*Internals::of(context), *numbers.get().context(), "a matrix and an array");
  return MatrixShape<T>(identity(context, numbers.size(0))).recorded_matrix("from_diagonal", numbers);
}

template <Real T>
typename SparseMatrix<T>::TripletArrays SparseMatrix<T>::unpack_triplets(const ArrayHandle& given) {
  const DefaultFloatingPoint mode;
  require_host("making a matrix from triplets");
  const ArrayHandle triplets = given.packed();
  const ArrayState& array = triplets.get();
  const bool is_table = array.extents().size() == 2 && array.element().components == 1;
  if (is_table ? array.extents()[1] != 3 : count_numbers(triplets) % 3 != 0)
    fail("{} does not hold triplets; give a row, a column and a value for each entry", array.describe());

  const std::shared_ptr<ContextState>& context = array.context();
  const int count = to_int(count_numbers(triplets) / 3);
  Buffer<T> copy(context->memory(), context->gpu() ? count_numbers(triplets) : 0, "triplets");
  if (context->gpu()) array.read(0, array.size(), copy.data());
  const T* const numbers = context->gpu() ? copy.data() : numbers_of<T>(triplets);
  Buffer<int> indices(context->memory(), count, "triplets");
  const auto index_array = [&](int place, std::string_view role) {
    for (std::int64_t k = 0; k < count; ++k) indices[k] = to_index(numbers[3 * k + place], k, role);
    const ArrayHandle result = ArrayForm{ElementTraits<int>::type, {count}}.allocate(context);
    result.get().write(0, count, indices.data(), sizeof(int));
    return Internals::make<Array<int>>(result);
  };
  return {index_array(0, "row"), index_array(1, "column"),
          Internals::make<Array<T>>(pick_numbers<T>("triplets", triplets, 2, 3))};
}

template SparseMatrix<float> SparseMatrix<float>::diagonal_from(Context&, const ArrayHandle&);
template SparseMatrix<double> SparseMatrix<double>::diagonal_from(Context&, const ArrayHandle&);
template SparseMatrix<float>::TripletArrays SparseMatrix<float>::unpack_triplets(const ArrayHandle&);
template SparseMatrix<double>::TripletArrays SparseMatrix<double>::unpack_triplets(const ArrayHandle&);

}  // namespace lacuna
