// Which format a file has.
#pragma once

#include <filesystem>

#include "core/text/line_reader.hpp"

namespace lacuna::detail {

enum class FileFormat { unknown, vdb, matrix_market, obj, ply, stl, off, gmsh, medit };

/// Judges by the first bytes, which stay unread, or else by the end of the name. `file` has just been opened on `path`.
FileFormat identify_file(const std::filesystem::path& path, LineReader& file);

/// The same, but a pipe is known by its name alone, since looking into it would take its bytes. Throws FileError.
LACUNA_EXPORT FileFormat identify_file(const std::filesystem::path& path);

/// A binary STL file has a header of 80 bytes that may say anything, even "solid". Then comes a count of triangles.
inline constexpr std::size_t stl_header_bytes = 84;
inline constexpr std::size_t stl_triangle_bytes = 50;

/// In a binary file the header ends with the count's highest byte, which for any likely count is not a text character.
inline bool is_binary_stl(std::string_view start) {
  return start.size() >= stl_header_bytes && static_cast<unsigned char>(start[stl_header_bytes - 1]) < '\t';
}

/// If a word in lower case starts with the keyword of an OFF file, the keyword's length; otherwise 0. The keyword's
/// prefixes announce texture coordinates, colors and normals.
std::size_t off_keyword_length(std::string_view word);

}  // namespace lacuna::detail
