#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// The transposed pattern, with its indices not yet written.
std::shared_ptr<Pattern> allocate_transpose(ContextState& context, const Pattern& pattern) {
  Buffer<int> lengths(context.memory(), pattern.columns(), "a transpose", Contents::zeros);
  for_each_entry_by_column(context, pattern,
                           [&](int /*row*/, std::int64_t slot) { ++lengths[pattern.indices()[slot]]; });
  auto result = std::make_shared<Pattern>(context, pattern.columns(), pattern.rows());
  for (int column = 0; column < pattern.columns(); ++column) result->set_length(column, lengths[column]);
  result->allocate(context);
  return result;
}

/// Writes the indices of `result` and calls `move(old slot, new slot)` for each.
template <class Move>
void fill_transpose(ContextState& context, const Pattern& pattern, Pattern& result, const Move& move) {
  Buffer<std::int64_t> cursors(context.memory(), pattern.columns(), "a transpose");
  std::copy_n(result.offsets(), pattern.columns(), cursors.begin());
  int* indices = result.mutable_row(0);
  for_each_entry_by_column(context, pattern, [&](int row, std::int64_t from) {
    const std::int64_t to = cursors[pattern.indices()[from]]++;
    indices[to] = row;
    move(from, to);
  });
}

}  // namespace

std::shared_ptr<Pattern> transpose(ContextState& context, const Pattern& pattern) {
  auto result = allocate_transpose(context, pattern);
  fill_transpose(context, pattern, *result, [](std::int64_t /*from*/, std::int64_t /*to*/) {});
  return result;
}

template <class T>
Csr<T> transpose(const Csr<T>& a) {
  const auto pattern = allocate_transpose(*a.context, *a.pattern);
  auto result = Csr<T>::allocate(a.context, pattern, a.block);
  with_constant_block(a.block, [&](auto size) {
    constexpr int n = size;
    const T* source = a.values.get();
    T* target = result.values.get();
    fill_transpose(*a.context, *a.pattern, *pattern, [=](std::int64_t from, std::int64_t to) {
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < n; ++i) target[(to * n + j) * n + i] = source[(from * n + i) * n + j];
      }
    });
  });
  return result;
}

template Csr<float> transpose(const Csr<float>&);
template Csr<double> transpose(const Csr<double>&);

}  // namespace lacuna::detail
