// Matrix times matrix, a row at a time (Gustavson, 1978): one pass to count, and one to sum.
#include <tbb/enumerable_thread_specific.h>

#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// For each thread, a number for each column of the product. All start as zero.
class Marks {
 public:
  Marks(ContextState& context, int columns)
      : marks_([&context, columns] { return Buffer<int>(context.memory(), columns, "a product", Contents::zeros); }) {}

  int* local() { return marks_.local().data(); }

 private:
  tbb::enumerable_thread_specific<Buffer<int>> marks_;
};

/// Passes each column of a row of the product to `emit` once, and leaves it marked with `mark`.
template <class Emit>
void list_columns(const Pattern& a, const Pattern& b, int row, int* marks, int mark, const Emit& emit) {
  for (const int middle : a.row(row)) {
    for (const int column : b.row(middle)) {
      if (marks[column] == mark) continue;
      marks[column] = mark;
      emit(column);
    }
  }
}

std::shared_ptr<Pattern> allocate_product(ContextState& context, const Pattern& a, const Pattern& b, int grain) {
  auto pattern = std::make_shared<Pattern>(context, a.rows(), b.columns());
  Marks all_marks(context, b.columns());
  context.parallel_for(a.rows(), grain, [&](std::int64_t begin, std::int64_t end) {
    int* marks = all_marks.local();
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      std::int64_t length = 0;
      list_columns(a, b, row, marks, row + 1, [&](int /*column*/) { ++length; });
      pattern->set_length(row, length);
    }
  });
  pattern->allocate(context);
  return pattern;
}

template <int N, class T>
void add_block_product(const T* a, const T* b, T* sum) {
  for (int j = 0; j < N; ++j) {
    for (int k = 0; k < N; ++k) {
      for (int i = 0; i < N; ++i) sum[i + j * N] += a[i + k * N] * b[k + j * N];
    }
  }
}

template <int N, class T>
void fill_row(const Csr<T>& a, const Csr<T>& b, int row, int* marks, int* columns, T* values) {
  constexpr std::int64_t area = N * N;
  int length = 0;
  list_columns(*a.pattern, *b.pattern, row, marks, -1, [&](int column) { columns[length++] = column; });
  std::sort(columns, columns + length);
  for (int place = 0; place < length; ++place) marks[columns[place]] = place;
  std::fill_n(values, length * area, T{0});
  for (const std::int64_t left : a.pattern->slots(row)) {
    for (const std::int64_t right : b.pattern->slots(a.pattern->indices()[left])) {
      add_block_product<N>(&a.values[left * area], &b.values[right * area],
                           values + marks[b.pattern->indices()[right]] * area);
    }
  }
}

}  // namespace

template <class T>
Csr<T> product(const Csr<T>& a, const Csr<T>& b) {
  constexpr int grain = 64;
  ContextState& context = *a.context;
  const auto pattern = allocate_product(context, *a.pattern, *b.pattern, grain);
  auto result = Csr<T>::allocate(a.context, pattern, a.block);
  Marks all_marks(context, pattern->columns());
  context.parallel_for(pattern->rows(), grain, [&](std::int64_t begin, std::int64_t end) {
    int* marks = all_marks.local();
    with_constant_block(a.block, [&](auto size) {
      for (auto row = static_cast<int>(begin); row < end; ++row) {
        fill_row<size>(a, b, row, marks, pattern->mutable_row(row), result.at(pattern->offsets()[row]));
      }
    });
  });
  return result;
}

template Csr<float> product(const Csr<float>&, const Csr<float>&);
template Csr<double> product(const Csr<double>&, const Csr<double>&);

}  // namespace lacuna::detail
