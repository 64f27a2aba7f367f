// The text at the start of a restart file, which gives the layout of the saved tree. docs/files.md defines it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "io/input_file.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::restart {

/// One line for the tree, and one for each node and each saved field, in the given version of the format.
std::string describe(const Structure& structure, std::uint32_t version);

/// The arranged structure that a description stands for. Each member of a struct is a field of its own, whose name is
/// its label. Version 1 has no shapes, so its elements come as column vectors. Refuses `file` if the text is malformed.
Structure parse_description(std::string_view text, std::uint32_t version, const InputFile& file);

/// The lines that follow those of `describe`: one for each level set that has a cell size.
std::string describe_cell_sizes(const TreeStorage& tree);

/// Removes those lines from a description, and gives the sizes by the order of the saved fields. Refuses `file` if
/// they are malformed.
std::map<int, double> take_cell_sizes(std::string& text, const InputFile& file);

/// Gives them to a tree that has the saved layout.
void set_cell_sizes(TreeStorage& tree, const std::map<int, double>& sizes);

/// "particles.mass" for a member of a struct, and otherwise the field's name.
std::string label_of(const FieldInfo& field);

/// Such as "f32 2x3".
std::string type_and_shape(ElementType element);

}  // namespace lacuna::detail::restart
