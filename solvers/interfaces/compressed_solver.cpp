// What is behind SparseLLT, SparseLDLT and SparseLU.
#include <lacuna/solvers/eigen_solvers.hpp>

#include "core/platform/floating_point.hpp"
#include "sparse/matrix_state.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// The whole pattern of one of Eigen's matrices in compressed rows, and where each of its values comes from. The
/// diagonal is always stored.
class EntryMap {
 public:
  template <class T>
  EntryMap(ContextState& context, const CompressedMatrix<T>& a, Part part)
      : offsets_(a.offsets, a.offsets + a.rows + 1),
        indices_(a.indices, a.indices + a.offsets[a.rows]),
        pattern_(std::make_shared<Pattern>(context, a.rows, a.rows)) {
    std::vector<std::int64_t> lengths(a.rows);
    for_each_entry(a.is_row_major, part, [&](int row, int /*column*/, int /*source*/) { ++lengths[row]; });
    for (int row = 0; row < a.rows; ++row) pattern_->set_length(row, lengths[row]);
    pattern_->allocate(context);

    std::vector<std::pair<int, int>> entries(pattern_->size());
    std::vector<std::int64_t> next(pattern_->offsets(), pattern_->offsets() + a.rows);
    for_each_entry(a.is_row_major, part,
                   [&](int row, int column, int source) { entries[next[row]++] = {column, source}; });
    sources_ = {context.memory(), pattern_->size(), "the pattern of an Eigen matrix"};
    for_each_row(context, *pattern_, [&](int row) {
      std::sort(entries.begin() + pattern_->offsets()[row], entries.begin() + pattern_->offsets()[row + 1]);
      int* column = pattern_->mutable_row(row);
      for (const std::int64_t slot : pattern_->slots(row)) std::tie(*column++, sources_[slot]) = entries[slot];
      if (std::ranges::adjacent_find(pattern_->row(row)) != pattern_->row(row).end())
        fail("row {} of an Eigen matrix stores an entry twice", row);
    });
  }

  template <class T>
  [[nodiscard]] bool fits(const CompressedMatrix<T>& a) const {
    return std::ranges::equal(offsets_, std::span(a.offsets, a.rows + 1)) &&
           std::equal(indices_.begin(), indices_.end(), a.indices);
  }

  template <class T>
  [[nodiscard]] Csr<T> gather(const std::shared_ptr<ContextState>& context, const T* values) const {
    auto a = Csr<T>::allocate(context, pattern_, 1);
    context->parallel_for(a.size(), vector_grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t slot = begin; slot < end; ++slot)
        a.values[slot] = sources_[slot] < 0 ? 0 : values[sources_[slot]];
    });
    return a;
  }

 private:
  /// Calls `visit(row, column, source)`. The source of a diagonal entry that is not stored is -1.
  template <class Visit>
  void for_each_entry(bool is_row_major, Part part, const Visit& visit) const {
    const int size = pattern_->rows();
    for (int outer = 0; outer < size; ++outer) {
      bool has_diagonal = false;
      for (int source = offsets_[outer]; source < offsets_[outer + 1]; ++source) {
        const int row = is_row_major ? outer : indices_[source];
        const int column = is_row_major ? indices_[source] : outer;
        if (indices_[source] < 0 || indices_[source] >= size)
          fail("entry ({}, {}) lies outside its Eigen matrix", row, column);
        if ((part == Part::lower && column > row) || (part == Part::upper && column < row)) continue;
        has_diagonal = has_diagonal || row == column;
        visit(row, column, source);
        if (part != Part::whole && row != column) visit(column, row, source);
      }
      if (!has_diagonal) visit(outer, outer, -1);
    }
  }

  std::vector<int> offsets_;
  std::vector<int> indices_;
  std::shared_ptr<Pattern> pattern_;
  Buffer<int> sources_;
};

}  // namespace

template <Real T>
struct CompressedSolver<T>::State {
  State(Context* given, Factorization method, Part read)
      : own_context(given != nullptr ? nullptr : std::make_unique<Context>(ContextOptions{.use_host_arena = true})),
        context(Internals::of(given != nullptr ? *given : *own_context)),
        options{.method = method, .allow_singular = method == Factorization::ldlt},
        solver(context->owner(), options),
        part(read) {}

  void set_failure(std::string message) {
    const std::scoped_lock lock(mutex);
    failure = std::move(message);
  }

  std::unique_ptr<Context> own_context;
  std::shared_ptr<ContextState> context;
  DirectOptions options;
  DirectSolver<T> solver;
  Part part;
  int size = 0;
  std::optional<EntryMap> entries;
  std::optional<FactorReport> report;
  std::mutex mutex;
  std::string failure;
};

template <Real T>
CompressedSolver<T>::CompressedSolver(Context* context, Factorization method, Part part)
    : state_(std::make_unique<State>(context, method, part)) {}

template <Real T>
CompressedSolver<T>::~CompressedSolver() = default;

template <Real T>
void CompressedSolver<T>::reset(int rows, int columns) {
  state_->context->require_alive("a solver");
  state_->solver = DirectSolver<T>(state_->context->owner(), state_->options);
  state_->report.reset();
  state_->set_failure(rows == columns ? "" : "the matrix is not square");
  if (rows != columns) fail("cannot analyze a {} x {} matrix, which is not square", rows, columns);
  state_->size = rows;
}

template <Real T>
void CompressedSolver<T>::factorize(const CompressedMatrix<T>& a, T offset, T scale) {
  const DefaultFloatingPoint mode;
  State& state = *state_;
  state.context->require_alive("a solver");
  state.report.reset();
  state.set_failure("the last factorization threw an exception");
  if (a.rows != a.columns) fail("cannot factorize a {} x {} matrix, which is not square", a.rows, a.columns);
  state.size = a.rows;
  if (!state.entries || !state.entries->fits(a)) state.entries.emplace(*state.context, a, state.part);
  const Csr<T> whole = state.entries->gather(state.context, a.values);
  for (int row = 0; row < a.rows && (offset != 0 || scale != 1); ++row)
    *whole.find(row, row) = offset + scale * whole.coeff(row, row);
  state.report = state.solver.factorize(make_matrix<T>(whole));
  state.set_failure(state.report->message);
}

template <Real T>
void CompressedSolver<T>::require_rows(std::int64_t rows) const {
  if (!state_->report) fail("cannot solve without a factor; call compute or factorize first");
  if (rows != size()) fail("a right-hand side of {0} numbers does not match a {1} x {1} matrix", rows, size());
}

template <Real T>
void CompressedSolver<T>::solve(Side side, Columns<const T> b, Columns<T> x) const {
  require_rows(b.rows);
  const Eigen::Map<const Eigen::MatrixX<T>, 0, Eigen::OuterStride<>> right(b.data, b.rows, b.count,
                                                                           Eigen::OuterStride<>(b.stride));
  Eigen::Map<Eigen::MatrixX<T>> solution(x.data, x.rows, x.count);
  try {
    solution = side == Side::plain ? state_->solver.solve(right) : state_->solver.solve_transposed(right);
    state_->set_failure({});
  } catch (const NumericalError& error) {
    solution.setConstant(std::numeric_limits<T>::quiet_NaN());
    if (state_->report->ok()) state_->set_failure(error.what());
  }
}

template <Real T>
int CompressedSolver<T>::size() const {
  return state_->size;
}

template <Real T>
const FactorReport& CompressedSolver<T>::report() const {
  if (!state_->report) fail("there is no factor; call compute or factorize first");
  if (!state_->report->ok()) fail<NumericalError>("the factorization failed: {}", state_->report->message);
  return *state_->report;
}

template <Real T>
std::string CompressedSolver<T>::failure() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->failure;
}

template <Real T>
const DirectSolver<T>& CompressedSolver<T>::solver() const {
  return state_->solver;
}

template class CompressedSolver<float>;
template class CompressedSolver<double>;

}  // namespace lacuna::detail
