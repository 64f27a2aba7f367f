// The bytes of a restart file as a tree's blocks. docs/files.md defines them.
#pragma once

#include "io/input_file.hpp"
#include "io/team.hpp"

namespace lacuna::detail::restart {

/// Fills an empty tree that has the file's layout. Whatever the bytes, it keeps the tree's invariants or throws.
///
/// Collective. Each rank reads one stretch of the bytes, and keeps the blocks in it. Two ranks may each get a part of a
/// block that has others below it.
void decode_tree(TreeStorage& tree, InputFile& file, const Team& team);

}  // namespace lacuna::detail::restart
