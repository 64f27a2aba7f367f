#include <algorithm>

#include <lacuna/io/restart.hpp>

#include "core/fail.hpp"
#include "io/input_file.hpp"
#include "io/restart/deal_blocks.hpp"
#include "io/restart/decode.hpp"
#include "io/restart/description.hpp"
#include "io/restart/format.hpp"
#include "io/restart/part_blocks.hpp"
#include "io/restart/transfer.hpp"
#include "io/restart/verify.hpp"
#include "io/team.hpp"
#include "snode/gpu/residency.hpp"

namespace lacuna::detail {
namespace restart {
namespace {

std::uint32_t read_version(InputFile& file) {
  if (!signature.starts_with(file.bytes(std::min<std::int64_t>(file.size(), signature.size()))))
    file.refuse("it is not a restart file of Lacuna's");
  const auto found = file.number<std::uint32_t>();
  if (found == 0 || found > latest_version)
    file.refuse(fmt::format("it has version {} of the format, and this release reads up to {}", found, latest_version));
  return found;
}

/// A file that has been found whole, and to fit a tree.
class CheckedFile {
 public:
  CheckedFile(const std::filesystem::path& path, const TreeStorage& tree, const RestoreOptions& options,
              const Team& team)
      : file_(path), team_(team) {
    const std::uint32_t version = read_version(file_);
    verify_checksum(file_, team_);
    std::string description(file_.string());
    if (version >= 3) cell_sizes_ = take_cell_sizes(description, file_);
    if (description == describe(tree.structure(), version)) return;

    // The file's bytes follow its own blocks, so they go to a tree with its own layout first.
    Structure layout = parse_description(description, version, file_);
    layout.nodes[0].origin = tree.node(0).origin;  // the file has none, as the root is one cell wherever it lies
    matches_ = match_layouts(layout, tree.structure(), version, options, file_);
    saved_ = make_private_tree(std::move(layout), tree.context());
    const TreeAccess access(*saved_->tree, Use::write, TreeAccess::host_only);
    decode_tree(*saved_->tree, file_, team_);
    require_room(*saved_->tree, tree.structure(), matches_, file_);
  }

  /// The tree is empty. Call this once.
  void fill(TreeStorage& tree) {
    const TreeAccess access(tree, Use::write, TreeAccess::host_only);
    set_cell_sizes(saved_ ? *saved_->tree : tree, cell_sizes_);
    if (!saved_) return decode_tree(tree, file_, team_);
    const std::shared_ptr<LayoutState> saved = std::move(saved_);
    const TreeAccess saved_access(*saved->tree, Use::read, TreeAccess::host_only);
    transfer(*saved->tree, tree, matches_);
    for (const NodeMatch& nodes : matches_) {
      for (const FieldMatch& field : nodes.fields)
        tree.set_cell_size(field.target, saved->tree->cell_size(field.saved));
    }
  }

 private:
  InputFile file_;
  Team team_;
  std::map<int, double> cell_sizes_;
  std::shared_ptr<LayoutState> saved_;  // null if the layouts are the same
  std::vector<NodeMatch> matches_;
};

}  // namespace
}  // namespace restart

void restore_tree(const std::filesystem::path& path, const TreeHandle& tree, const RestoreOptions& options) {
  using namespace restart;
  TreeStorage& storage = tree.storage("restore_tree");
  distributed::Part* const part = distributed::part_of(storage);
  const Team team(part);
  team.begin("restore_tree", [&](distributed::Fingerprint& fingerprint) {
    if (is_differentiating()) fail("restore_tree cannot be differentiated; call it before the recording begins");
    if (part != nullptr) require_one_branch(part->level(), "restore_tree");
    fingerprint.add(
        std::array<int, 3>{options.allow_missing_fields, options.allow_extra_fields, options.allow_other_bounds});
  });
  std::unique_ptr<CheckedFile> file;
  team.run([&] { file = std::make_unique<CheckedFile>(path, storage, options, team); });

  tree.clear();
  try {
    team.run([&] { file->fill(storage); });
    if (part != nullptr) deal_blocks(*part);
  } catch (...) {
    tree.clear();
    throw;
  }
}

}  // namespace lacuna::detail
