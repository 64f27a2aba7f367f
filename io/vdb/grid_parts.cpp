#include "io/vdb/grid_parts.hpp"

#include <Imath/half.h>
#include <fmt/format.h>

#include <bit>
#include <set>
#include <sstream>
#include <utility>

namespace lacuna::detail {
namespace {

namespace io = openvdb::io;

openvdb::Metadata::Ptr decode_entry(const InputFile& file, const std::string& type, std::string_view value) {
  const bool is_known = openvdb::Metadata::isRegisteredType(type);
  openvdb::Metadata::Ptr entry =
      is_known ? openvdb::Metadata::createMetadata(type) : std::make_shared<openvdb::UnknownMetadata>(type);
  const auto size = static_cast<std::uint32_t>(value.size());
  if (is_known && type != "string" && entry->size() != size) file.refuse_as_damaged("metadata has the wrong size");
  if (type == "bool") return std::make_shared<openvdb::BoolMetadata>(value[0] != 0);
  std::istringstream bytes(std::string(reinterpret_cast<const char*>(&size), sizeof size).append(value));
  entry->read(bytes);
  return entry;
}

class TreeCheck {
 public:
  /// `widened`, if not null, gets the bytes that `widen_half_tree` returns.
  TreeCheck(InputFile& file, const GridType& type, bool is_half, std::string* widened = nullptr)
      : file_(file),
        type_(type),
        value_bytes_(type.element.bytes()),
        is_half_(is_half && is_float(type.element.scalar)),
        widened_(widened),
        compression_(io::getDataCompression(file.stream())) {}

  std::int64_t run() {
    if (take<std::int32_t>() != 1) file_.refuse_as_damaged("a tree does not have one buffer");
    check_value();
    const auto tiles = take<std::uint32_t>();
    const auto children = take<std::uint32_t>();
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      check_origin();
      check_value();
      check_bool();
    }
    for (std::uint32_t child = 0; child < children; ++child) {
      check_origin();
      check_node<VdbUpper>();
    }
    for (std::int64_t leaf = 0; leaf < leaves_; ++leaf) check_leaf_values();
    return slots_ * std::max<int>(value_bytes_, sizeof(void*)) + leaves_ * VdbLeaf::SIZE * value_bytes_;
  }

 private:
  std::string_view take_bytes(std::int64_t count) {
    const std::string_view bytes = file_.bytes(count);
    if (widened_ != nullptr) widened_->append(bytes);
    return bytes;
  }

  template <class T>
  T take() {
    T value{};
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  void check_bool() {
    if (take<std::uint8_t>() > 1) file_.refuse_as_damaged("a bool is neither true nor false");
  }

  void check_value() {
    if (holds_bools()) return check_bool();
    if (!type_.is_half()) return (void)take_bytes(value_bytes_);
    const float value = imath_half_to_float(file_.number<std::uint16_t>());
    if (widened_ != nullptr) widened_->append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  [[nodiscard]] bool holds_bools() const { return type_.element.scalar == ScalarType::boolean; }

  void check_origin() {
    const auto origin = take<std::array<std::int32_t, 3>>();
    if ((origin[0] | origin[1] | origin[2]) % static_cast<int>(VdbUpper::DIM) != 0 || !origins_.insert(origin).second)
      file_.refuse_as_damaged(fmt::format("a node starts at ({}, {}, {})", origin[0], origin[1], origin[2]));
  }

  /// Returns how many of its bits are set.
  std::int64_t read_mask(std::int64_t bits) {
    std::int64_t count = 0;
    for (const unsigned char byte : take_bytes(bits / 8)) count += std::popcount(byte);
    return count;
  }

  template <class Node>
  void check_node() {
    if constexpr (std::same_as<Node, VdbLeaf>) {
      read_mask(Node::SIZE);
      ++leaves_;
    } else {
      const std::int64_t children = read_mask(Node::NUM_VALUES);
      check_values(Node::NUM_VALUES, read_mask(Node::NUM_VALUES));
      slots_ += Node::NUM_VALUES;
      for (std::int64_t child = 0; child < children; ++child) check_node<typename Node::ChildNodeType>();
    }
  }

  void check_leaf_values() {
    const std::int64_t active = read_mask(VdbLeaf::SIZE);
    if (!holds_bools()) return check_values(VdbLeaf::SIZE, active);
    take_bytes(sizeof(openvdb::Coord));
    if (!type_.is_mask()) read_mask(VdbLeaf::SIZE);
  }

  /// A code says which inactive values follow, and whether a mask chooses between two. Then come the others.
  void check_values(std::int64_t cells, std::int64_t active) {
    const auto code = take<std::uint8_t>();
    if (code > io::NO_MASK_AND_ALL_VALS) file_.refuse_as_damaged("a node is packed in an unknown way");
    if (code == io::NO_MASK_AND_ONE_INACTIVE_VAL || code == io::MASK_AND_ONE_INACTIVE_VAL) check_value();
    if (code == io::MASK_AND_TWO_INACTIVE_VALS) check_value(), check_value();
    if (code >= io::MASK_AND_NO_INACTIVE_VALS && code <= io::MASK_AND_TWO_INACTIVE_VALS) read_mask(cells);

    const bool has_all = (compression_ & io::COMPRESS_ACTIVE_MASK) == 0 || code == io::NO_MASK_AND_ALL_VALS;
    const std::int64_t count = has_all ? cells : active;
    if (!is_half_ && !type_.is_half()) return check_run(count * value_bytes_);
    if (count > 0) return check_run(count * 2 * type_.element.components);
    if (is_half_) return;
    std::string* const widened = std::exchange(widened_, nullptr);
    check_run(0);
    widened_ = widened;
  }

  /// In a compressed file a run starts with its length, which is negated if the run itself is not compressed.
  void check_run(std::int64_t bytes) {
    if ((compression_ & (io::COMPRESS_BLOSC | io::COMPRESS_ZIP)) == 0) return (void)take_bytes(bytes);
    const auto length = take<std::int64_t>();
    if (length <= 0 && length != -bytes) file_.refuse_as_damaged("a node has the wrong number of values");
    const std::string_view run = take_bytes(length <= 0 ? bytes : length);
    if (length > 0 && (compression_ & io::COMPRESS_BLOSC) != 0) check_blosc(run, bytes);
  }

  /// Blosc is not told the length of its input, and takes it from a header.
  void check_blosc(std::string_view run, std::int64_t bytes) const {
    struct {
      std::uint32_t flags, bytes, block_bytes, length;
    } header{};
    std::memcpy(&header, run.data(), std::min(run.size(), sizeof header));
    if (run.size() < sizeof header || header.length != run.size() || header.bytes != bytes)
      file_.refuse_as_damaged("compressed values have the wrong length");
  }

  InputFile& file_;
  const GridType& type_;
  int value_bytes_;
  bool is_half_;
  std::string* widened_;
  std::uint32_t compression_;
  std::set<std::array<std::int32_t, 3>> origins_;
  std::int64_t slots_ = 0;
  std::int64_t leaves_ = 0;
};

}  // namespace

openvdb::MetaMap read_metadata(InputFile& file) {
  openvdb::MetaMap entries;
  for (auto count = file.number<std::uint32_t>(); count > 0; --count) {
    const std::string name(file.string());
    const std::string type(file.string());
    const std::string_view value = file.string();
    // OpenVDB's own types begin so. They describe the file, for its lazy loading.
    if (!type.starts_with("__")) entries.insertMeta(name, *decode_entry(file, type, value));
  }
  return entries;
}

void read_transform(InputFile& file, openvdb::GridBase& grid) {
  const std::string frustum = openvdb::math::NonlinearFrustumMap::mapType();
  const std::int64_t start = file.position();
  if (file.string() == frustum) {
    file.bytes(sizeof(openvdb::BBoxd) + 2 * sizeof(double));
    if (file.string() == frustum) file.refuse_as_damaged("a frustum holds another");
  }
  file.seek(start);
  grid.readTransform(file.stream());
}

std::int64_t check_tree(InputFile& file, const GridType& type, bool is_half) {
  return TreeCheck(file, type, is_half).run();
}

std::string widen_half_tree(InputFile& file, const GridType& type, bool is_half) {
  std::string bytes;
  TreeCheck(file, type, is_half, &bytes).run();
  return bytes;
}

}  // namespace lacuna::detail
