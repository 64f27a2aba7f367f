#include "sparse/storage/pattern.hpp"

#include <numeric>

namespace lacuna::detail {

Pattern::Pattern(ContextState& context, int rows, int columns)
    : rows_(rows), columns_(columns), offsets_(context.memory(), std::int64_t{rows} + 1, "a matrix", Contents::zeros) {}

void Pattern::allocate(ContextState& context) {
  std::inclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin());
  storage_ = Buffer<int>(context.memory(), size(), "a matrix");
  indices_ = storage_.data();
}

void Pattern::adopt(Buffer<int> indices) {
  storage_ = std::move(indices);
  borrow(storage_.data());
}

void Pattern::borrow(const int* indices) {
  std::inclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin());
  indices_ = indices;
}

std::int64_t Pattern::grain() const {
  constexpr std::int64_t entries_a_task = 1 << 14;
  return 1 + entries_a_task / (1 + size() / std::max(rows_, 1));
}

bool Pattern::operator==(const Pattern& other) const {
  return this == &other || (columns_ == other.columns_ && std::ranges::equal(offsets_, other.offsets_) &&
                            std::equal(indices_, indices_ + size(), other.indices_));
}

}  // namespace lacuna::detail
