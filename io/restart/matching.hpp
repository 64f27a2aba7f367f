// Which parts of a saved layout stand for which parts of another. Fields are matched by name, and cells by their
// coordinates, so the order of the fields and the sizes of the blocks play no part.
#pragma once

#include <vector>

#include <lacuna/io/restart.hpp>

#include "io/input_file.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail::restart {

struct FieldMatch {
  int saved = 0;
  int target = 0;
  /// For each component of the target, the saved component. They differ if only one of two matrices is row-major.
  std::vector<int> components;
};

/// Two nodes whose cells correspond, with the fields that pass between them. Neither holds blocks.
struct NodeMatch {
  int saved = 0;
  int target = 0;
  std::vector<FieldMatch> fields{};
};

/// Refuses `file` if the layouts disagree in a way that `options` do not allow. Version 1 has no shapes to compare.
std::vector<NodeMatch> match_layouts(const Structure& saved, const Structure& target, std::uint32_t version,
                                     const RestoreOptions& options, const InputFile& file);

}  // namespace lacuna::detail::restart
