// OpenVDB files.
#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>

#include <lacuna/io/volume.hpp>

namespace lacuna {

namespace detail {

template <class T>
concept VdbValue = std::same_as<T, float>;

}  // namespace detail

template <detail::VdbValue T>
struct VdbReadOptions {
  /// The grid's name. Where several share one, "density[1]" is the second and "density" the first. If empty, the first
  /// grid that holds a `T` is read.
  std::string grid{};
  /// Called before the layout is finalized, to place more fields on the grid's cells. `constants` are the grid's own.
  /// Each field holds its interior constant wherever the grid does, and its background everywhere else.
  std::function<void(const Node<3>& cells, const FieldOptions<T>& constants)> place_fields{};
};

/// Loads one grid into a layout with the blocks of OpenVDB's tree: pointers, over `pointer(32).pointer(16)
/// .bitmasked(8)`. It covers the grid, rounded out to multiples of 4096 cells. Active tiles become active cells.
///
/// Throws FileError if the file cannot be read, is cut short or has no such grid, and MemoryError if the cells would
/// pass the memory limit. Safe from several threads.
template <detail::VdbValue T = float>
[[nodiscard]] LACUNA_EXPORT Volume<T> read_vdb(Context& context, const std::filesystem::path& path,
                                               const VdbReadOptions<T>& options = {});

/// Saves a field of any layout as one grid, in which each cell has the same value and activity. The file appears whole
/// or not at all. Throws FileError, or UsageError for a dead field. No thread may be changing the field's tree.
template <detail::VdbValue T>
LACUNA_EXPORT void write_vdb(const std::filesystem::path& path, const Field<T, 3>& values,
                             const VolumeHeader& header = {});

/// The same bytes, to a stream that need not be able to seek.
template <detail::VdbValue T>
LACUNA_EXPORT void write_vdb(std::ostream& stream, const Field<T, 3>& values, const VolumeHeader& header = {});

}  // namespace lacuna
