#pragma once

#include <string>
#include <string_view>

namespace lacuna::cli {

enum class InputKind { matrix, volume, triangles, tetrahedra };

/// By the file's first bytes or its name. A pipe whose name does not say is taken to be `usual`. Throws FileError, with
/// the list of formats if the file has none of them.
InputKind kind_of_input(const std::string& path, InputKind usual);

/// Such as "a matrix".
std::string_view name_of(InputKind kind);

}  // namespace lacuna::cli
