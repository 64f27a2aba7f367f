#pragma once

#include <string>
#include <string_view>

namespace lacuna::cli {

enum class InputKind { matrix, volume, triangles, tetrahedra };

/// Judges by the file's first bytes or its name. A pipe whose name gives no hint is taken to be `usual`. Throws
/// FileError, which lists the known formats if the file is in none of them.
InputKind kind_of_input(const std::string& path, InputKind usual);

/// Such as "a matrix".
std::string_view name_of(InputKind kind);

}  // namespace lacuna::cli
