#include "sparse/rules.hpp"

#include <cmath>

#include <lacuna/sparse/matrix_builder.hpp>

#include "core/entry_batch.hpp"
#include "core/other_threads.hpp"
#include "core/partial_logs.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/gpu/algebra.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {
namespace {

/// Whether a matrix that is made from the array needs a rule. With nothing recording, the rule only marks the matrix.
bool needs_rule(const ArrayState& input) { return input.has_gradient() || is_observed(*input.context()); }

template <class T>
bool varies(const SparseMatrix<T>& matrix) {
  return Internals::of(matrix) && Internals::of(matrix)->token && needs_rule(*Internals::of(matrix)->token);
}

template <class T>
Context& context_of(const SparseMatrix<T>& matrix) {
  return state_of(matrix).context()->owner();
}

template <class T>
Array<T> as_array(const ArrayHandle& handle) {
  return Internals::make<Array<T>>(handle);
}

/// The number type picks the overload, and the handle may have any shape.
template <class T>
ArrayHandle multiply(const SparseMatrix<T>& a, Side side, const ArrayHandle& x) {
  const Array<T> y = side == Side::plain ? a * as_array<T>(x) : a.transpose_times(as_array<T>(x));
  return Internals::of(y);
}

/// A Partial between two matrices.
template <class T>
struct MatrixPartial {
  using Map = std::function<SparseMatrix<T>(const SparseMatrix<T>&)>;

  MatrixPartial(const SparseMatrix<T>& input, Map forward, Map backward)
      : input(input), forward(std::move(forward)), backward(std::move(backward)) {}
  /// For a map that is its own transpose.
  MatrixPartial(const SparseMatrix<T>& input, const Map& map) : MatrixPartial(input, map, map) {}

  const SparseMatrix<T>& input;
  Map forward;
  Map backward;
};

template <class T>
SparseMatrix<T> with_rule(std::string_view name, SparseMatrix<T> result,
                          const std::vector<MatrixPartial<T>>& partials) {
  Rule rule{name, give_token(result)};
  const MatrixShape<T> output(result);
  for (const MatrixPartial<T>& partial : partials) {
    if (Internals::of(partial.input)) note_operand(partial.input);
    if (!varies(partial.input)) continue;
    const auto between = [](const MatrixShape<T>& from, const auto& map, const MatrixShape<T>& to) {
      return [=](const ArrayHandle& blocks) { return to.blocks_of(map(from.matrix(blocks))); };
    };
    const Varying<T> input = *Varying<T>::of(partial.input);
    rule.partials.push_back(
        {input.token, between(input.shape, partial.forward, output), between(output, partial.backward, input.shape)});
  }
  note_rule(std::move(rule));
  return result;
}

enum class Unknowns { free, fixed };

/// The identity at some unknowns, with nothing at the others.
template <class T>
SparseMatrix<T> selection(const SparseMatrix<T>& a, std::span<const int> fixed, Unknowns which) {
  std::vector<bool> is_fixed(a.rows());
  for (const int unknown : fixed) is_fixed[unknown] = true;
  std::vector<Eigen::Triplet<T>> ones;
  for (int unknown = 0; unknown < a.rows(); ++unknown) {
    if (is_fixed[unknown] == (which == Unknowns::fixed)) ones.emplace_back(unknown, unknown, 1);
  }
  return SparseMatrix<T>::from_triplets(context_of(a), a.rows(), a.rows(), ones);
}

template <class T>
EntryBatch::Table table_of(const SparseMatrix<T>& matrix) {
  const Array<std::int64_t> offsets(context_of(matrix), matrix.row_offsets());
  const Array<int> columns(context_of(matrix), matrix.column_indices());
  return {Internals::of(offsets).shared(), Internals::of(columns).shared(),
          MatrixShape<T>(matrix).blocks_of(matrix).shared()};
}

/// The part of the values in the derivative of the matrix that these triplets make.
template <class T>
Partial triplet_partial(const SparseMatrix<T>& matrix, const Array<int>& rows, const Array<int>& columns) {
  const MatrixShape<T> shape(matrix);
  Context* const context = &context_of(matrix);
  const auto assemble = [=, height = matrix.rows(), width = matrix.columns()](const ArrayHandle& values) {
    return shape.blocks_of(SparseMatrix<T>::from_triplets(*context, height, width, rows, columns, as_array<T>(values)));
  };
  const auto take_apart = [=](const ArrayHandle& blocks) {
    const SparseMatrix<T> gradient = shape.matrix(blocks);
    const auto values = std::make_shared<ArrayState>(state_of(gradient).context(), ElementType{scalar_type_of<T>()},
                                                     std::array{to_int(rows.size())}, "", Contents::undefined);
    const auto indices = [](const Array<int>& array) {
      return reinterpret_cast<const int*>(Internals::of(array).get().data());
    };
    const auto from = [&](const auto& a) {
      look_up(a, indices(rows), indices(columns), rows.size(), reinterpret_cast<T*>(values->mutable_data()));
    };
    state_of(gradient).has_gpu() ? from(state_of(gradient).device()) : from(state_of(gradient).host());
    return ArrayHandle(values);
  };
  return {{}, assemble, take_apart};
}

}  // namespace

template <class T>
SparseMatrix<T> kept(const SparseMatrix<T>& matrix) {
  const SparseMatrix<T> own = state_of(matrix).is_borrowed() ? matrix * T{1} : matrix;
  return held_by_tape(own);
}

template <class T>
void note_operand(const SparseMatrix<T>& matrix) {
  if (!is_repeating()) return;
  if (const std::shared_ptr<ArrayState>& token = state_of(matrix).token) return note_read({token});
  note_arguments(matrix.column_indices());
  active_differentiation()->note_arguments(std::as_bytes(matrix.values()));
}

template <class T>
std::optional<Varying<T>> Varying<T>::of(const SparseMatrix<T>& matrix) {
  if (!state_of(matrix).token) return std::nullopt;
  return Varying{state_of(matrix).token, MatrixShape<T>(matrix)};
}

template <class T>
Partial Varying<T>::in_product(T factor, Side side, const ArrayHandle& x) const {
  ArrayState::Version version = x.get().version();
  if (version.owned) version.owned = held_by_tape(version.owned, x.get().describe(), version.owned->bytes());
  const ArrayHandle constant(x.get().view(std::move(version)));
  const auto forward = [=, *this](const ArrayHandle& blocks) {
    return multiply(shape.matrix(blocks) * factor, side, constant);
  };
  const auto backward = [=, *this](const ArrayHandle& y) {
    return side == Side::plain ? shape.blocks_of_outer_product(factor, y.packed(), constant)
                               : shape.blocks_of_outer_product(factor, constant, y.packed());
  };
  return {token, forward, backward};
}

void note_solution(std::string_view operation, const ArrayHandle& x, std::vector<Partial> residual, Partial inverse,
                   std::function<void()> probe) {
  const ArrayState& like = x.get();
  inverse.input =
      ArrayState::token(like.context(), like.element(), like.extents(), fmt::format("the residual of {}", operation));
  note_rule({operation, inverse.input, std::move(residual)});
  note_rule({operation, x.shared(), {std::move(inverse)}, std::move(probe)});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::built(Matrix result, EntryLog& log) {
  const std::shared_ptr<EntryBatch> batch = log.take_batch();
  if (!batch || !needs_rule(*batch->token())) return result;
  const MatrixShape<T> shape(result);
  const auto like = std::make_shared<EntryLog>(log.context(), log.element(), log.extents());
  const auto forward = [=](const ArrayHandle& /*token*/) {
    const std::shared_ptr<EntryLog>& tangents = batch->tangents(*like);
    PartialLogs::of(*like).remove(tangents);  // if they are one rank's part, so is the matrix
    return shape.blocks_of(build_from_log<T>(tangents, nullptr));
  };
  const auto backward = [=](const ArrayHandle& blocks) {
    const auto block = static_cast<int>(std::lround(std::sqrt(like->element().components)));
    const Matrix gradient = shape.matrix(blocks);
    batch->set_gradient(table_of(gradient.block_size() == block ? gradient : gradient.with_block_size(block)));
    return ArrayHandle(
        std::make_shared<ArrayState>(like->context(), batch->token()->element(), std::span<const int>(), ""));
  };
  note_rule({"building a matrix", give_token(result), {{batch->token(), forward, backward}}});
  return result;
}

template <class T>
SparseMatrix<T> MatrixRules<T>::from_triplets(Matrix result, const ArrayHandle& rows, const ArrayHandle& columns,
                                              const ArrayHandle& values) {
  if (!needs_rule(values.get())) return result;
  note_read({rows.shared()});
  note_read({columns.shared()});
  Partial partial =
      triplet_partial(result, as_array<int>(rows.get().constant()), as_array<int>(columns.get().constant()));
  partial.input = values.shared();
  note_rule({"triplets", give_token(result), {std::move(partial)}});
  return result;
}

template <class T>
SparseMatrix<T> MatrixRules<T>::combination(Matrix result, T factor, const Matrix& a, T other_factor, const Matrix& b) {
  if (!varies(a) && !varies(b)) return result;
  note_numbers(std::span<const T>(std::array{factor, other_factor}));
  const auto scale = [](T by) { return [by](const Matrix& m) { return by == 1 ? m : m * by; }; };
  return with_rule<T>("a sum or multiple of matrices", std::move(result),
                      {{a, scale(factor)}, {b, scale(other_factor)}});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::transpose(Matrix result, const Matrix& a) {
  if (!varies(a)) return result;
  return with_rule<T>("a transpose", std::move(result), {{a, &Matrix::transpose}});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::elementwise_product(Matrix result, const Matrix& a, const Matrix& b) {
  if (!varies(a) && !varies(b)) return result;
  const auto by = [](const Matrix& other) {
    return [other = kept(other)](const Matrix& m) { return m.elementwise_product(other); };
  };
  return with_rule<T>("an element-wise product", std::move(result), {{a, by(b)}, {b, by(a)}});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::product(Matrix result, const Matrix& a, const Matrix& b) {
  if (!varies(a) && !varies(b)) return result;
  const Matrix left = kept(a);
  const Matrix right = kept(b);
  return with_rule<T>(
      "a product of matrices", std::move(result),
      {{a, [=](const Matrix& m) { return m * right; }, [=](const Matrix& m) { return m * right.transpose(); }},
       {b, [=](const Matrix& m) { return left * m; }, [=](const Matrix& m) { return left.transpose() * m; }}});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::with_coefficient(Matrix result, const Matrix& a, int row, int column) {
  if (!varies(a)) return result;
  const auto erase = [=](Matrix m) {
    m.set_coeff(row, column, 0);
    return m;
  };
  return with_rule<T>("set_coeff", std::move(result), {{a, erase}});
}

template <class T>
SparseMatrix<T> MatrixRules<T>::eliminated(Matrix result, const Matrix& a, std::span<const int> fixed) {
  if (!varies(a)) return result;
  note_arguments(fixed);
  // Unlike products with a selection, this keeps the blocks and the pattern, which spares several copies of the matrix.
  const auto erase = [unknowns = std::vector(fixed.begin(), fixed.end()),
                      ones = kept(selection(a, fixed, Unknowns::fixed).with_block_size(a.block_size()))](Matrix m) {
    m.eliminate(unknowns);
    return m - ones;
  };
  return with_rule<T>("eliminate", std::move(result), {{a, erase}});
}

template <class T>
ArrayHandle MatrixRules<T>::diagonal(ArrayHandle result, const Matrix& a) {
  if (!varies(a) || !is_observed(*result.get().context())) return result;
  const Unrecorded unrecorded;
  Array<int> positions(context_of(a), std::views::iota(0, result.size(0)));
  const Partial triplets = triplet_partial(a, positions, positions);
  unrecorded.openly(
      [&] { note_rule({"diagonal", result.shared(), {{state_of(a).token, triplets.backward, triplets.forward}}}); });
  return result;
}

template <class T>
ArrayHandle MatrixRules<T>::times(ArrayHandle result, const Matrix& a, Side side, const ArrayHandle& x) {
  if (!is_observed(*x.get().context()) || result.size() == 0) return result;
  note_operand(a);
  const auto by = [matrix = x.get().has_gradient() ? kept(a) : Matrix()](Side which) {
    return [=](const ArrayHandle& vector) { return multiply(matrix, which, vector); };
  };
  Rule rule{"a product with a matrix", result.shared(), {{x.shared(), by(side), by(other_side(side))}}};
  if (varies(a)) rule.partials.push_back(Varying<T>::of(a)->in_product(1, side, x));
  note_rule(std::move(rule));
  return result;
}

/// The free part of the result is that of b - A k, where k has the known values.
template <class T>
ArrayHandle MatrixRules<T>::eliminated(ArrayHandle result, const Matrix& a, std::span<const int> fixed,
                                       std::span<const T> values, const ArrayHandle& b) {
  note_operand(a);
  note_arguments(fixed);
  note_numbers(values);
  std::vector<T> numbers(a.rows());
  for (std::size_t k = 0; k < fixed.size(); ++k) numbers[fixed[k]] = values[k];
  const ArrayHandle known = b.get().constant();
  known.get().write(0, known.size(), numbers.data(), known.get().stride());
  const auto erase = [free = kept(selection(a, fixed, Unknowns::free))](const ArrayHandle& v) {
    return multiply(free, Side::plain, v);
  };
  note_solution("eliminate", result,
                {{b.shared()}, varies(a) ? Varying<T>::of(a)->in_product(-1, Side::plain, known) : Partial{}},
                {{}, erase, erase});
  return result;
}

template SparseMatrix<float> kept(const SparseMatrix<float>&);
template SparseMatrix<double> kept(const SparseMatrix<double>&);
template void note_operand(const SparseMatrix<float>&);
template void note_operand(const SparseMatrix<double>&);
template struct Varying<float>;
template struct Varying<double>;
template struct MatrixRules<float>;
template struct MatrixRules<double>;

}  // namespace lacuna::detail
