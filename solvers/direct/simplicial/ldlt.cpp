// Each row of L is a sparse triangular solve with the rows before it (Liu, 1986; Davis, 2005). The patterns of the rows
// and the columns are listed once, so a factorization walks no tree.
#include "core/platform/floating_point.hpp"
#include "solvers/direct/dense/pivot_search.hpp"
#include "solvers/direct/pivot_tally.hpp"
#include "solvers/direct/simplicial/simplicial.hpp"
#include "solvers/direct/simplicial/solve_in_lanes.hpp"
#include "solvers/direct/simplicial/step_lists.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class SimplicialLdlt final : public Backend {
 public:
  explicit SimplicialLdlt(BackendSetup setup) : setup_(std::move(setup)), size_(setup_.symbolic->size()) {}

  [[nodiscard]] std::int64_t bytes() const override { return bytes_with(sizeof(T)); }
  [[nodiscard]] std::int64_t bytes_in_double() const override { return bytes_with(sizeof(double)); }

  Pivots factorize(const ScaledMatrix& matrix) override {
    if (!is_allocated_) allocate();
    [[maybe_unused]] const FlushSubnormals flush;
    const bool is_llt = setup_.method == Factorization::llt;
    const T bound = is_llt ? std::numeric_limits<T>::infinity() : static_cast<T>(1 / setup_.pivot_threshold);
    PivotTally tally;
    for (int k = 0; k < size_; ++k) {
      load_row(matrix, k);
      const T largest_multiplier = eliminate_row(k);
      const T pivot = pivots_[k];
      if (!((is_llt ? pivot : std::abs(pivot)) > negligible<T> && largest_multiplier <= bound)) return failure_at(k);
      tally.add(pivot);
    }
    return tally.total(std::int64_t{size_} + columns_.size());
  }

  void solve(Side /*side*/, Columns<double> x) const override {
    const std::vector<int>& order = setup_.symbolic->columns.original;
    solve_in_lanes(*setup_.context, workspaces(), order, order, x, [this](auto* w) { substitute(w); });
  }

  [[nodiscard]] std::optional<Triangles> triangles(const ScaledMatrix& /*matrix*/) const override {
    Triangles triangles;
    triangles.sides.push_back(
        make_triangle(setup_.context, setup_.symbolic->columns.original, [&](const EntryVisitor& emit) {
          for (int j = 0; j < size_; ++j) {
            for (int p = columns_.starts()[j]; p < columns_.starts()[j + 1]; ++p)
              emit(j, columns_.items()[p], values_[p]);
          }
        }));
    for (const T pivot : pivots_) triangles.pivots.push_back({pivot});
    return triangles;
  }

 private:
  /// An entry of a row of L.
  struct Multiplier {
    int column;
    int place;  ///< Among the values.
  };

  [[nodiscard]] std::int64_t bytes_with(std::int64_t number_bytes) const {
    const Symbolic& symbolic = *setup_.symbolic;
    const std::int64_t an_entry = number_bytes + sizeof(int) + sizeof(Multiplier);
    const std::int64_t a_row = number_bytes + 3 * sizeof(int) + sizeof(double);
    return symbolic.entries * an_entry + size_ * a_row + (symbolic.pattern->size() + size_) / 2 * sizeof(OrderedEntry);
  }

  void allocate() {
    const std::shared_ptr<MemoryBudget>& memory = setup_.context->memory();
    memory->require(bytes(), "the factorization");
    const Pattern& pattern = *setup_.symbolic->pattern;
    const Permutation& order = setup_.symbolic->columns;
    entries_ = {memory, size_, [&](const auto& emit) {
                  for (int k = 0; k < size_; ++k) {
                    for (const std::int64_t slot : pattern.slots(order.original[k])) {
                      const int line = pattern.indices()[slot];
                      if (order.position[line] <= k) emit(k, {static_cast<int>(slot), line, order.position[line]});
                    }
                  }
                }};
    columns_ = {memory, size_, [&](const auto& emit) { list_fill(emit); }};
    rows_ = {memory, size_, [&](const auto& emit) {
               for (int j = 0; j < size_; ++j) {
                 for (int p = columns_.starts()[j]; p < columns_.starts()[j + 1]; ++p)
                   emit(columns_.items()[p], {j, p});
               }
             }};
    values_ = {memory, columns_.size(), "the factor"};
    pivots_ = {memory, size_, "the factor"};
    row_ = {memory, size_, "the factorization", Contents::zeros};
    is_allocated_ = true;
  }

  /// Calls `emit(column, row)` for each entry of L. A row covers the paths of the elimination tree from its entries in
  /// the matrix up to its diagonal.
  template <class Emit>
  void list_fill(const Emit& emit) const {
    std::vector<int> parent(size_, -1);
    std::vector<int> last_row(size_);
    for (int k = 0; k < size_; ++k) {
      last_row[k] = k;
      for (const OrderedEntry& entry : entries_[k]) {
        for (int j = entry.position; last_row[j] != k; j = parent[j]) {
          if (parent[j] < 0) parent[j] = k;
          last_row[j] = k;
          emit(j, k);
        }
      }
    }
  }

  void load_row(const ScaledMatrix& matrix, int k) {
    const double* values = matrix.a.values.get();
    const double* scales = matrix.row_scale.data();
    const double scale = scales[setup_.symbolic->columns.original[k]];
    T* row = row_.data();
    for (const OrderedEntry& entry : entries_[k]) {
      row[entry.position] = static_cast<T>(values[entry.slot] * scale * scales[entry.line]);
    }
  }

  /// Stores row k of L and its pivot, and leaves `row_` zero. Returns the row's largest magnitude.
  T eliminate_row(int k) {
    const int* starts = columns_.starts();
    const int* indices = columns_.items();
    T* values = values_.data();
    T* row = row_.data();
    T pivot = std::exchange(row[k], 0);
    T most = 0;
    for (const auto [j, place] : rows_[k]) {
      const T entry = std::exchange(row[j], 0);
      for (std::int64_t p = starts[j]; p < place; ++p) row[indices[p]] -= values[p] * entry;
      const T multiplier = values[place] = entry / pivots_[j];
      pivot -= multiplier * entry;
      most = std::max(most, std::abs(multiplier));
    }
    pivots_[k] = pivot;
    return most;
  }

  [[nodiscard]] Pivots failure_at(int k) const {
    const int column = setup_.symbolic->columns.original[k];
    const bool is_null = std::abs(pivots_[k]) <= negligible<T> && columns_[k].empty();
    if (setup_.method == Factorization::ldlt) return {Status::unstable, column};
    return {is_null ? Status::singular : Status::not_positive_definite, column};
  }

  template <class Row>
  void substitute(Row* w) const {
    const int* starts = columns_.starts();
    const int* indices = columns_.items();
    const T* values = values_.data();
    for (int j = 0; j < size_; ++j) {
      const Row known = w[j];
      for (std::int64_t p = starts[j]; p < starts[j + 1]; ++p) w[indices[p]] -= values[p] * known;
    }
    for (int j = size_ - 1; j >= 0; --j) {
      // The nearest row comes last, as that is the one to wait for.
      Row sum = w[j] / pivots_[j];
      for (std::int64_t p = starts[j + 1] - 1; p >= starts[j]; --p) sum -= values[p] * w[indices[p]];
      w[j] = sum;
    }
  }

  BackendSetup setup_;
  int size_;
  bool is_allocated_ = false;
  StepLists<OrderedEntry> entries_;  // of the matrix's lower triangle, by row
  StepLists<int> columns_;           // of L, below its diagonal
  StepLists<Multiplier> rows_;
  Buffer<T> values_;  // by column
  Buffer<T> pivots_;
  Buffer<T> row_;
};

}  // namespace

template <class T>
std::unique_ptr<Backend> make_simplicial_ldlt(const BackendSetup& setup) {
  return std::make_unique<SimplicialLdlt<T>>(setup);
}

template std::unique_ptr<Backend> make_simplicial_ldlt<float>(const BackendSetup&);
template std::unique_ptr<Backend> make_simplicial_ldlt<double>(const BackendSetup&);

}  // namespace lacuna::detail
