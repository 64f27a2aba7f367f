// How compiled code writes the entries of a matrix builder, and finds their gradients.
#pragma once

#include <cstddef>
#include <cstdint>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna::detail {

class EntryWriter;

/// An entry is an int32 row, an int32 column, and the components of one element.
inline constexpr int entry_value_offset = 2 * sizeof(std::int32_t);
constexpr int entry_bytes_for(ElementType element) { return entry_value_offset + element.bytes(); }

/// Code writes an entry at `next` and advances it. Once that reaches `end`, it asks the writer for more room.
struct EntryCursor {
  std::byte* next = nullptr;
  std::byte* end = nullptr;
  EntryWriter* writer = nullptr;
};

/// The arrays of a matrix in compressed rows, whose blocks are a builder's elements.
enum class EntryPart : std::uint8_t { offsets, columns, blocks };

}  // namespace lacuna::detail
