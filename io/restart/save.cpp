#include <lacuna/io/restart.hpp>

#include "core/platform/output_file.hpp"
#include "io/restart/description.hpp"
#include "io/restart/format.hpp"
#include "io/restart/fragments.hpp"
#include "io/restart/part_blocks.hpp"
#include "io/team.hpp"
#include "snode/gpu/residency.hpp"

namespace lacuna::detail {
namespace restart {
namespace {

/// Puts the header before a tree's bytes, and the checksum after them.
class FileWriter {
 public:
  FileWriter(const std::filesystem::path& path, const TreeStorage& tree) : file_(path) {
    const std::string description = describe(tree.structure(), latest_version) + describe_cell_sizes(tree);
    put(signature);
    put_number(latest_version);
    put_number(static_cast<std::uint32_t>(description.size()));
    put(description);
  }

  void put(std::string_view bytes) {
    checksum_.add(bytes);
    // `finish` throws, and must do so while errno still holds the cause.
    if (!file_.stream().write(bytes.data(), static_cast<std::streamsize>(bytes.size()))) file_.finish();
  }

  void commit() {
    put_number(checksum_.value());
    file_.commit();
  }

 private:
  void put_number(auto number) { put({reinterpret_cast<const char*>(&number), sizeof number}); }

  Checksum checksum_;
  OutputFile file_;
};

}  // namespace
}  // namespace restart

void save_tree(const std::filesystem::path& path, const TreeHandle& tree) {
  using namespace restart;
  const TreeStorage& storage = tree.storage("save_tree");
  distributed::Part* const part = distributed::part_of(storage);
  const Team team(part);
  team.begin_writing("save_tree", path, [&](distributed::Fingerprint& /*fingerprint*/) {
    if (part != nullptr) require_one_branch(part->level(), "save_tree");
  });
  std::unique_ptr<FileWriter> file;
  team.run_on_first([&] { file = std::make_unique<FileWriter>(path, storage); });
  const ByteSink sink = [&](std::string_view bytes) { file->put(bytes); };
  if (part != nullptr) {
    encode_distributed_tree(*part, sink);
  } else {
    const TreeAccess access(storage, Use::read, TreeAccess::host_only);
    encode_block(storage, 0, 0, sink);
  }
  team.run_on_first([&] { file->commit(); });
}

}  // namespace lacuna::detail
