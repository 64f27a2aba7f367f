#include "io/vdb/archive.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include "core/fail.hpp"
#include "io/vdb/grid_parts.hpp"
#include "io/vdb/header.hpp"

namespace lacuna::detail {
namespace {

constexpr std::uint32_t oldest_version = openvdb::OPENVDB_FILE_VERSION_NODE_MASK_COMPRESSION;
/// The file version of OpenVDB 13, which adds the type of tree that holds halves and changes nothing else.
constexpr std::uint32_t latest_version = 225;

struct OutputArchive : openvdb::io::Archive {
  using Archive::write;
};

void decode(openvdb::GridBase& grid, std::istream& tree) {
  grid.readTopology(tree);
  grid.readBuffers(tree);
}

}  // namespace

std::string InputArchive::Entry::numbered_name() const {
  return fmt::format("{}[{}]", descriptor.gridName(), namesakes_before);
}

template <class Work>
auto InputArchive::explain_failures(Work work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    if (file_.stream().eof()) file_.refuse_as_truncated();
    file_.refuse_as_damaged(error.what());
  }
}

InputArchive::InputArchive(const std::filesystem::path& path) : file_(path) {
  openvdb::initialize();
  explain_failures([&] {
    read_file_header();
    const auto count = file_.number<std::int32_t>();
    if (count < 0) file_.refuse_as_damaged("it has a negative number of grids");
    for (int index = 0; index < count; ++index) list_next_grid();
  });
}

void InputArchive::read_file_header() {
  if (file_.number<std::int32_t>() != openvdb::OPENVDB_MAGIC) file_.refuse("it is not a VDB file");
  // OpenVDB would print a warning about a later version, and then read it regardless.
  file_.seek(sizeof(std::int64_t));
  const auto version = file_.number<std::uint32_t>();
  if (version < oldest_version || version > latest_version) {
    file_.refuse(fmt::format("it has version {} of the VDB format, and this build reads {} to {}", version,
                             oldest_version, latest_version));
  }
  const auto [major, minor] = file_.number<std::array<std::uint32_t, 2>>();
  setInputHasGridOffsets(file_.number<std::uint8_t>() != 0);
  constexpr int uuid_letters = 36;
  file_.bytes(uuid_letters);

  stream_metadata_ = std::make_shared<openvdb::io::StreamMetadata>();
  openvdb::io::setStreamMetadataPtr(file_.stream(), stream_metadata_, /*transfer=*/false);
  openvdb::io::setVersion(file_.stream(), {major, minor}, std::min(version, openvdb::OPENVDB_FILE_VERSION));
  metadata_ = read_metadata(file_);
}

void InputArchive::list_next_grid() {
  constexpr std::string_view half_suffix = "_HalfFloat";
  const std::string name(file_.string());
  std::string type(file_.string());
  const bool half = type.ends_with(half_suffix);
  if (half) type.resize(type.size() - half_suffix.size());
  openvdb::io::GridDescriptor descriptor(name, type, half);
  descriptor.setInstanceParentName(std::string(file_.string()));
  const auto [start, blocks, end] = file_.number<std::array<std::int64_t, 3>>();
  descriptor.setGridPos(file_.position());
  descriptor.setEndPos(end);
  entries_.push_back({descriptor, find_grid_type(type), name_counts_[descriptor.gridName()]++});

  if (!inputHasGridOffsets()) return pass_over(entries_.back());
  if (start != descriptor.getGridPos() || end <= start || end > file_.size()) file_.refuse_as_truncated();
  file_.seek(end);
}

/// In a file with no index, this is the only way to find where the next grid starts.
void InputArchive::pass_over(const Entry& entry) {
  const openvdb::io::GridDescriptor& descriptor = entry.descriptor;
  if (entry.type == nullptr && !descriptor.gridType().starts_with("Tree_ptdataidx32"))
    file_.refuse(fmt::format("it has no index, and a grid of the unknown type {}", printable(descriptor.gridType())));
  const openvdb::GridBase::Ptr grid = read_grid_header(entry);
  if (descriptor.isInstance()) return;
  if (entry.type != nullptr) return (void)check_tree(file_, *entry.type, descriptor.saveFloatAsHalf());
  file_.seek(descriptor.getGridPos());
  readGrid(grid, descriptor, file_.stream());
}

openvdb::GridBase::Ptr InputArchive::read_grid_header(const Entry& entry) {
  const bool holds_halves = entry.type != nullptr && entry.type->is_half();
  openvdb::GridBase::Ptr grid =
      make_grid(holds_halves ? std::string(grid_type_for(entry.type->element).tree) : entry.descriptor.gridType());
  file_.seek(entry.descriptor.getGridPos());
  readGridCompression(file_.stream());
  grid->insertMeta(read_metadata(file_));
  grid->setSaveFloatAsHalf(entry.descriptor.saveFloatAsHalf());
  if (grid->getName().empty()) grid->setName(entry.descriptor.gridName());
  read_transform(file_, *grid);
  return grid;
}

const InputArchive::Entry& InputArchive::owner_of_tree(const Entry& entry) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is one of this archive's
  if (!entry.descriptor.isInstance()) return entry;
  const auto owner = std::ranges::find_if(entries_, [&](const Entry& other) {
    return !other.descriptor.isInstance() && other.descriptor.uniqueName() == entry.descriptor.instanceParentName();
  });
  if (owner == entries_.end() || owner->type != entry.type)
    file_.refuse_as_damaged("a grid shares the cells of one that is missing");
  return *owner;
}

void InputArchive::decode_halves(openvdb::GridBase& grid, const GridType& type) {
  std::istringstream widened(widen_half_tree(file_, type, grid.saveFloatAsHalf()));
  widened.copyfmt(file_.stream());  // OpenVDB keeps the version and the compression in a stream's own storage
  grid.setSaveFloatAsHalf(true);
  decode(grid, widened);
}

openvdb::GridBase::ConstPtr InputArchive::read(int position, Reservation& reservation) {
  return explain_failures([&] {
    const Entry& owner = owner_of_tree(entries_[position]);
    const openvdb::GridBase::Ptr cells = read_grid_header(owner);
    const std::int64_t start = file_.position();
    const std::int64_t bytes = check_tree(file_, *owner.type, cells->saveFloatAsHalf());
    if (inputHasGridOffsets() && file_.position() != owner.descriptor.getEndPos())
      file_.refuse_as_damaged("a grid does not end where its index says");
    const std::int64_t widened_bytes = owner.type->is_half() ? 2 * (file_.position() - start) : 0;
    reservation.add(bytes + widened_bytes);
    reservation.require_from_system(bytes + widened_bytes);
    file_.seek(start);
    owner.type->is_half() ? decode_halves(*cells, *owner.type) : decode(*cells, file_.stream());

    openvdb::GridBase::Ptr grid = read_grid_header(entries_[position]);
    grid->setTree(cells->baseTreePtr());
    return grid;
  });
}

std::string InputArchive::describe_grids() const {
  constexpr std::size_t most = 32;
  if (entries_.empty()) return "it holds no grids";
  std::vector<std::string> items;
  for (const Entry& entry : std::span(entries_).first(std::min(most, entries_.size()))) {
    const std::string& name = entry.descriptor.gridName();
    const std::string_view type = value_name(entry.descriptor.gridType());
    const bool plain = !name.empty() && name_counts_.at(name) == 1;
    items.push_back(fmt::format("'{}' ({})", printable(plain ? name : entry.numbered_name()),
                                type.starts_with("ptdata") ? "points" : printable(type)));
  }
  return fmt::format("it holds {}{}", fmt::join(items, ", "), entries_.size() > most ? " and more" : "");
}

int InputArchive::find(std::string_view name, ElementType element) const {
  const auto fits = [&](const Entry& entry) { return entry.type != nullptr && entry.type->holds(element); };
  auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return name.empty() ? fits(entry) : entry.descriptor.gridName() == name; });
  if (found == entries_.end()) found = std::ranges::find(entries_, name, &Entry::numbered_name);
  if (found != entries_.end() && fits(*found)) return static_cast<int>(found - entries_.begin());

  const std::string_view type = value_name(grid_type_for(element).tree);
  if (name.empty()) file_.refuse(fmt::format("it has no {} grid; {}", type, describe_grids()));
  if (found == entries_.end()) file_.refuse(fmt::format("it has no grid named '{}'; {}", name, describe_grids()));
  file_.refuse(fmt::format("'{}' is not a {} grid; {}", name, type, describe_grids()));
}

void encode_archive(const openvdb::GridCPtrVec& grids, const openvdb::MetaMap& metadata, std::streambuf& bytes) {
  std::ostream stream(&bytes);
  stream.imbue(std::locale::classic());
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  openvdb::initialize();
  OutputArchive().write(stream, grids, /*seekable=*/true, metadata);
}

}  // namespace lacuna::detail
