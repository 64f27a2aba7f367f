#include "io/archive.hpp"

#include <fmt/ranges.h>
#include <openvdb/openvdb.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view truncated = "the file ends early, so it is truncated or damaged";
constexpr std::uint32_t oldest_version = openvdb::OPENVDB_FILE_VERSION_SELECTIVE_COMPRESSION;
constexpr std::size_t buffer_bytes = 256 << 10;

template <class T>
T read_number(std::istream& stream) {
  T number{};
  stream.read(reinterpret_cast<char*>(&number), sizeof(T));
  return number;
}

/// Text from a file, made fit for a message of one line.
std::string printable(std::string text) {
  constexpr std::size_t longest = 200;
  if (text.size() > longest) text.replace(longest, text.size(), "...");
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

/// "float" for "Tree_float_5_4_3". A tree with other block sizes keeps its whole name.
std::string value_name(const std::string& type) {
  constexpr std::string_view prefix = "Tree_";
  constexpr std::string_view suffix = "_5_4_3";
  if (!type.starts_with(prefix) || !type.ends_with(suffix)) return printable(type);
  const std::string value = type.substr(prefix.size(), type.size() - prefix.size() - suffix.size());
  return value.starts_with("ptdata") ? "points" : printable(value);
}

struct OutputArchive : openvdb::io::Archive {
  using Archive::write;
};

}  // namespace

std::string InputArchive::Entry::numbered_name() const {
  return fmt::format("{}[{}]", descriptor.gridName(), namesakes_before);
}

void InputArchive::refuse(std::string_view reason) const {
  fail<FileError>("cannot read '{}': {}", path_.string(), reason);
}

template <class Work>
void InputArchive::explain_failures(Work work) {
  try {
    work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    if (stream_.eof()) refuse(truncated);
    refuse(fmt::format("the file is damaged ({})", printable(error.what())));
  }
}

InputArchive::InputArchive(std::filesystem::path path) : path_(std::move(path)), buffer_(buffer_bytes) {
  openvdb::initialize();
  open();
  explain_failures([&] {
    read_file_header();
    const int count = readGridCount(stream_);
    if (count < 0) refuse("the file is damaged (it has a negative number of grids)");
    for (int index = 0; index < count; ++index) list_next_grid();
  });
}

void InputArchive::open() {
  std::error_code error;
  if (std::filesystem::is_other(path_, error)) refuse("it is a pipe or a device; save it to a file first");
  size_ = static_cast<std::int64_t>(std::filesystem::file_size(path_, error));
  if (error) refuse(error.message());
  if (size_ == 0) refuse("the file is empty");
  stream_.imbue(std::locale::classic());
  stream_.rdbuf()->pubsetbuf(buffer_.data(), std::ssize(buffer_));
  stream_.open(path_, std::ios::binary);
  if (!stream_) refuse(std::generic_category().message(errno));
  stream_.exceptions(std::ios::failbit | std::ios::badbit);
}

void InputArchive::read_file_header() {
  if (read_number<std::int32_t>(stream_) != openvdb::OPENVDB_MAGIC) refuse("it is not a VDB file");
  // OpenVDB would print a warning about a later version, and then read it regardless.
  const auto version = read_number<std::uint32_t>(stream_.seekg(sizeof(std::int64_t)));
  if (version < oldest_version || version > openvdb::OPENVDB_FILE_VERSION) {
    refuse(fmt::format("it has version {} of the VDB format, and this build reads {} to {}", version, oldest_version,
                       openvdb::OPENVDB_FILE_VERSION));
  }
  readHeader(stream_.seekg(0));
  stream_metadata_ = std::make_shared<openvdb::io::StreamMetadata>();
  openvdb::io::setStreamMetadataPtr(stream_, stream_metadata_, /*transfer=*/false);
  openvdb::io::setVersion(stream_, libraryVersion(), fileVersion());
  setDataCompression(stream_);
  skip_metadata();
}

std::string InputArchive::read_string() {
  const auto length = read_number<std::uint32_t>(stream_);
  if (length > size_) refuse(truncated);
  std::string text(length, '\0');
  stream_.read(text.data(), length);
  return text;
}

/// Each entry is three strings: its name, its type and its value.
void InputArchive::skip_metadata() {
  for (auto strings = std::int64_t{3} * read_number<std::uint32_t>(stream_); strings > 0; --strings)
    (void)read_string();
}

/// OpenVDB allocates whatever length a string claims, up to 4 GiB, before it reads it.
void InputArchive::check_string_lengths(const openvdb::io::GridDescriptor& descriptor) {
  descriptor.seekToGrid(stream_);
  readGridCompression(stream_);
  skip_metadata();
  (void)read_string();  // the type of the transform
}

void InputArchive::list_next_grid() {
  constexpr std::string_view half_suffix = "_HalfFloat";
  const std::string name = read_string();
  std::string type = read_string();
  const bool half = type.ends_with(half_suffix);
  if (half) type.resize(type.size() - half_suffix.size());
  openvdb::io::GridDescriptor descriptor(name, type, half);
  descriptor.setInstanceParentName(read_string());
  const auto [start, blocks, end] = read_number<std::array<std::int64_t, 3>>(stream_);
  descriptor.setGridPos(stream_.tellg());
  descriptor.setEndPos(end);

  const auto namesake = [&](const Entry& other) { return other.descriptor.gridName() == descriptor.gridName(); };
  entries_.push_back({descriptor, static_cast<int>(std::ranges::count_if(entries_, namesake))});
  if (!inputHasGridOffsets()) {
    load(entries_.back());  // the only way to find where the next one starts
    return;
  }
  if (start != descriptor.getGridPos() || end <= start || end > size_) refuse(truncated);
  descriptor.seekToEnd(stream_);
}

const openvdb::GridBase::Ptr& InputArchive::load(Entry& entry) {
  if (entry.grid) return entry.grid;
  const openvdb::io::GridDescriptor& descriptor = entry.descriptor;
  if (!openvdb::GridBase::isRegistered(descriptor.gridType())) {
    refuse(fmt::format("it has no index, and a grid of the unknown type {}", printable(descriptor.gridType())));
  }
  const openvdb::GridBase::Ptr grid = make_grid(descriptor.gridType());
  grid->setSaveFloatAsHalf(descriptor.saveFloatAsHalf());
  check_string_lengths(descriptor);
  descriptor.seekToGrid(stream_);
  readGrid(grid, descriptor, stream_);
  if (inputHasGridOffsets() && stream_.tellg() != descriptor.getEndPos()) {
    refuse("the file is damaged (a grid does not end where its index says)");
  }
  if (descriptor.isInstance()) {
    const auto parent = std::ranges::find_if(entries_, [&](const Entry& other) {
      return !other.descriptor.isInstance() && other.descriptor.uniqueName() == descriptor.instanceParentName();
    });
    if (parent == entries_.end()) refuse("the file is damaged (a grid shares the cells of one that is missing)");
    grid->setTree(load(*parent)->baseTreePtr());
  }
  return entry.grid = grid;
}

std::string InputArchive::describe_grids() const {
  if (entries_.empty()) return "it holds no grids";
  std::vector<std::string> items;
  for (const Entry& entry : entries_) {
    const std::string& name = entry.descriptor.gridName();
    const auto namesake = [&](const Entry& other) { return other.descriptor.gridName() == name; };
    const bool plain = !name.empty() && std::ranges::count_if(entries_, namesake) == 1;
    items.push_back(fmt::format("'{}' ({})", printable(plain ? name : entry.numbered_name()),
                                value_name(entry.descriptor.gridType())));
  }
  return fmt::format("it holds {}", fmt::join(items, ", "));
}

InputArchive::Entry& InputArchive::select(std::string_view name, const std::string& type) {
  auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return name.empty() ? entry.descriptor.gridType() == type : entry.descriptor.gridName() == name;
  });
  if (found == entries_.end()) found = std::ranges::find(entries_, name, &Entry::numbered_name);
  if (found != entries_.end() && found->descriptor.gridType() == type) return *found;

  if (name.empty()) refuse(fmt::format("it has no {} grid; {}", value_name(type), describe_grids()));
  if (found == entries_.end()) refuse(fmt::format("it has no grid named '{}'; {}", name, describe_grids()));
  refuse(fmt::format("'{}' is not a {} grid; {}", name, value_name(type), describe_grids()));
}

openvdb::GridBase::ConstPtr InputArchive::read(std::string_view name, const std::string& type) {
  Entry& entry = select(name, type);
  explain_failures([&] { load(entry); });
  if (entry.grid->getName().empty()) entry.grid->setName(entry.descriptor.gridName());
  return entry.grid;
}

openvdb::GridBase::Ptr make_grid(const std::string& type) {
  openvdb::initialize();
  return openvdb::GridBase::createGrid(type);
}

std::string encode_archive(const openvdb::GridBase::ConstPtr& grid) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  OutputArchive().write(stream, openvdb::GridCPtrVec{grid}, /*seekable=*/true);
  return std::move(stream).str();
}

}  // namespace lacuna::detail
