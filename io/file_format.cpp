#include "io/file_format.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/text/word_reader.hpp"

namespace lacuna::detail {
namespace {

FileFormat format_by_name(const std::filesystem::path& path) {
  using enum FileFormat;
  constexpr std::array<std::pair<std::string_view, FileFormat>, 8> endings{{{".vdb", vdb},
                                                                            {".mtx", matrix_market},
                                                                            {".obj", obj},
                                                                            {".ply", ply},
                                                                            {".stl", stl},
                                                                            {".off", off},
                                                                            {".msh", gmsh},
                                                                            {".mesh", medit}}};
  std::filesystem::path name = lower_case(path.filename().string());
  if (name.extension() == ".gz") name = name.stem();
  const std::string extension = name.extension().string();
  for (const auto& [ending, format] : endings) {
    if (extension == ending) return format;
  }
  return unknown;
}

bool has_size_of_binary_stl(const std::filesystem::path& path, std::string_view start) {
  std::uint32_t triangles = 0;
  std::memcpy(&triangles, start.data() + stl_header_bytes - sizeof triangles, sizeof triangles);
  std::error_code ignored;
  return std::filesystem::file_size(path, ignored) == stl_header_bytes + triangles * stl_triangle_bytes;
}

/// After any lines of comment.
std::string first_word_of(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const auto from = [&](std::size_t place) { return text.substr(std::min(place, text.size())); };
  text = from(text.find_first_not_of(spaces));
  while (text.starts_with('#')) {
    text = from(text.find_first_of("\r\n"));
    text = from(text.find_first_not_of(spaces));
  }
  return lower_case(text.substr(0, text.find_first_of(spaces)));
}

FileFormat format_by_content(std::string_view start) {
  using enum FileFormat;
  constexpr std::array<std::string_view, 9> obj_keywords{"v", "vn", "vt", "f", "o", "g", "s", "mtllib", "usemtl"};
  if (start.starts_with(" BDV")) return vdb;
  const std::string word = first_word_of(start);
  if (word == "%%matrixmarket" || word == "%matrixmarket") return matrix_market;
  if (word.starts_with('$') && lower_case(start).find("$meshformat") != std::string::npos) return gmsh;
  if (word == "meshversionformatted") return medit;
  if (word == "ply") return ply;
  if (word == "solid") return stl;
  if (off_keyword_length(word) > 0) return off;
  const bool has_point = word == "v" || lower_case(start).find("v ") != std::string::npos;
  return has_point && std::ranges::count(obj_keywords, word) > 0 ? obj : unknown;
}

}  // namespace

std::size_t off_keyword_length(std::string_view word) {
  std::size_t length = 0;
  for (const std::string_view prefix : {"st", "c", "n"}) {
    if (word.substr(length).starts_with(prefix)) length += prefix.size();
  }
  if (!word.substr(length).starts_with("off")) return 0;
  length += 3;
  // Some writers put no space before the first count.
  return word.find_first_not_of("0123456789", length) == word.npos ? length : 0;
}

FileFormat identify_file(const std::filesystem::path& path, LineReader& file) {
  constexpr std::size_t longest_preamble = 1 << 16;
  const std::string_view start = file.peek(longest_preamble);
  const FileFormat named = format_by_name(path);
  const FileFormat found = format_by_content(start);
  const bool is_other_binary = found == FileFormat::vdb || found == FileFormat::gmsh || found == FileFormat::ply;
  if (is_binary_stl(start) && (has_size_of_binary_stl(path, start) || (named == FileFormat::stl && !is_other_binary)))
    return FileFormat::stl;
  return found != FileFormat::unknown ? found : named;
}

FileFormat identify_file(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) return format_by_name(path);
  LineReader file(path);
  return identify_file(path, file);
}

}  // namespace lacuna::detail
