// The text at the start of a restart file, which gives the layout of the saved tree. docs/files.md defines it.
#pragma once

#include <string>
#include <string_view>

#include "io/input_file.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail::restart {

/// One line for the tree, and one for each node and each saved field, in the given version of the format.
std::string describe(const Structure& structure, std::uint32_t version);

/// The arranged structure that a description stands for. Each member of a struct is a field of its own, whose name is
/// its label. Version 1 has no shapes, so its elements come as column vectors. Refuses `file` if the text is malformed.
Structure parse_description(std::string_view text, std::uint32_t version, const InputFile& file);

/// "particles.mass" for a member of a struct, and otherwise the field's name.
std::string label_of(const FieldInfo& field);

/// Such as "f32 2x3".
std::string type_and_shape(ElementType element);

}  // namespace lacuna::detail::restart
