#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include <lacuna/sparse/sparse_matrix.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "sparse/storage/pattern.hpp"

namespace lacuna::detail {

struct Routes;

/// A matrix on the host. A copy pins this version of it: values are written only while nobody shares them.
template <class T>
struct Csr {
  std::shared_ptr<ContextState> context;
  std::shared_ptr<const Pattern> pattern;  ///< In blocks.
  int block = 1;
  std::shared_ptr<T[]> values;             ///< Has no owner if it is borrowed.
  std::shared_ptr<const Routes> routes{};  ///< Where the last refill's entries went; the next may repeat it.

  /// A matrix with values of its own, for the caller to write.
  static Csr allocate(std::shared_ptr<ContextState> context, std::shared_ptr<const Pattern> pattern, int block,
                      Contents contents = Contents::undefined) {
    const auto buffer =
        std::make_shared<Buffer<T>>(context->memory(), pattern->size() * block * block, "a matrix", contents);
    return {std::move(context), std::move(pattern), block, {buffer, buffer->data()}};
  }

  [[nodiscard]] int rows() const { return pattern->rows() * block; }
  [[nodiscard]] int columns() const { return pattern->columns() * block; }
  [[nodiscard]] int area() const { return block * block; }
  [[nodiscard]] std::int64_t size() const { return pattern->size() * area(); }
  [[nodiscard]] bool is_borrowed() const { return values.use_count() == 0; }
  [[nodiscard]] T* at(std::int64_t slot) const { return values.get() + slot * area(); }

  /// The number stored at a position, or null.
  [[nodiscard]] T* find(int row, int column) const {
    const std::int64_t slot = pattern->find(row / block, column / block);
    return slot < 0 ? nullptr : at(slot) + row % block + column % block * block;
  }

  [[nodiscard]] T coeff(int row, int column) const {
    const T* value = find(row, column);
    return value != nullptr ? *value : T{0};
  }

  /// Calls `visit(column, value)` for each number stored in a row, from left to right.
  template <class Visit>
  void for_each_in_row(int row, const Visit& visit) const {
    for (const std::int64_t slot : pattern->slots(row / block)) {
      for (int j = 0; j < block; ++j) visit(pattern->indices()[slot] * block + j, at(slot)[row % block + j * block]);
    }
  }

  [[nodiscard]] std::string describe() const { return fmt::format("a {} x {} matrix", rows(), columns()); }
};

inline void require_shape(int rows, int columns, int block) {
  if (block != 1 && block != 2 && block != 3 && block != 4 && block != 6) {
    fail("the block size is {}; it must be 1, 2, 3, 4 or 6", block);
  }
  if (rows < 0 || columns < 0) fail("cannot make a {} x {} matrix: an extent is negative", rows, columns);
  if (rows % block != 0 || columns % block != 0) {
    fail("a {} x {} matrix cannot be cut into blocks of size {}", rows, columns, block);
  }
}

/// Calls `body` with the block size as a constant, so that loops over a block unroll.
template <class Body>
decltype(auto) with_constant_block(int block, const Body& body) {
  switch (block) {
    case 1: return body(std::integral_constant<int, 1>{});
    case 2: return body(std::integral_constant<int, 2>{});
    case 3: return body(std::integral_constant<int, 3>{});
    case 4: return body(std::integral_constant<int, 4>{});
    case 6: return body(std::integral_constant<int, 6>{});
    default: bug("an unsupported block size");
  }
}

}  // namespace lacuna::detail
