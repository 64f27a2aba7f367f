// Reading OutputValues onto the host, and rearranging them there.
#pragma once

#include <span>

#include <lacuna/io/output_values.hpp>

namespace lacuna::detail {

[[nodiscard]] HostTable read_table(const ArrayHandle& array);
[[nodiscard]] HostTable read_table(const OutputValues& values);

/// A list of plain numbers, taken `components` at a time.
template <Number T>
[[nodiscard]] HostTable table_of(const std::vector<T>& numbers, int components = 1) {
  const auto bytes = std::as_bytes(std::span(numbers));
  return {{scalar_type_of<T>(), components}, {to_int(numbers.size() / components)}, {bytes.begin(), bytes.end()}};
}

/// Each number in the bytes. An integer beyond 2^53 is rounded.
[[nodiscard]] std::vector<double> to_doubles(ScalarType type, std::span<const std::byte> bytes);

/// Where a component is stored in an element, given its number in a count that goes row by row.
[[nodiscard]] int stored_position(ElementType element, int component);

/// Takes each row of a table of numbers with two axes as one vector. Leaves any other table as it is.
[[nodiscard]] HostTable rows_as_vectors(HostTable table);

/// Stores each matrix row by row.
[[nodiscard]] HostTable row_by_row(HostTable table);

/// Gives vectors of 2 components a third, which is 0.
[[nodiscard]] HostTable in_three_dimensions(HostTable table);

/// Reverses the order of up to three axes, so that the first runs fastest.
[[nodiscard]] HostTable reverse_axes(const HostTable& table);

}  // namespace lacuna::detail
