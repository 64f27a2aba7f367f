#include <deque>

#include <lacuna/io/openvdb.hpp>

#include "core/tracing.hpp"
#include "io/vdb/archive.hpp"
#include "io/vdb/array_field.hpp"
#include "io/vdb/convert.hpp"
#include "io/vdb/encoded_file.hpp"
#include "io/vdb/header.hpp"
#include "io/write_bytes.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna {
namespace {

using detail::Internals;

/// A VdbOutput whose values are in a field.
class GridSource {
 public:
  explicit GridSource(const VdbOutput& volume) : header_(Internals::of(volume).header) {
    const auto& values = Internals::of(volume).values;
    if (const auto* const array = std::get_if<detail::ArrayHandle>(&values)) copy_.emplace(*array, header_.kind);
    field_ = copy_ ? copy_->field : std::get<detail::FieldHandle>(values);
  }

  [[nodiscard]] detail::ContextState& context() const { return *field_.tree()->context(); }

  [[nodiscard]] openvdb::GridBase::Ptr copy_to_grid(std::deque<detail::Reservation>& reservations) const {
    const std::string purpose = fmt::format("copying field '{}' for OpenVDB", field_.name());
    detail::Reservation& reservation = reservations.emplace_back(context().memory(), purpose);
    openvdb::GridBase::Ptr grid;
    detail::run_openvdb(context(), purpose, [&] { grid = detail::to_grid(field_, header_, reservation); });
    return grid;
  }

 private:
  const VolumeHeader& header_;
  std::optional<detail::ArrayField> copy_;
  detail::FieldHandle field_;
};

std::unique_ptr<detail::EncodedFile> encode_vdb(const std::vector<VdbOutput>& volumes, const VolumeMetadata& metadata) {
  detail::require_host("write_vdb");
  const std::deque<GridSource> sources(volumes.begin(), volumes.end());
  auto file = std::make_unique<detail::EncodedFile>(sources.empty() ? std::make_shared<detail::MemoryBudget>(0)
                                                                    : sources[0].context().memory());
  const auto encode = [&] {
    std::deque<detail::Reservation> reservations;
    openvdb::GridCPtrVec grids;
    grids.reserve(sources.size());
    for (const GridSource& source : sources) grids.push_back(source.copy_to_grid(reservations));
    detail::encode_archive(grids, detail::entries_of(metadata), *file);
  };
  sources.empty() ? encode() : detail::run_openvdb(sources[0].context(), "saving a VDB file", encode);
  return file;
}

}  // namespace

VdbFile::VdbFile(const std::filesystem::path& path) : archive_(std::make_shared<detail::InputArchive>(path)) {}

std::vector<VdbGrid> VdbFile::grids() const {
  std::vector<VdbGrid> grids;
  for (const auto& [descriptor, type, namesakes] : archive_->entries()) {
    grids.push_back({descriptor.gridName(), std::string(detail::value_name(descriptor.gridType())),
                     descriptor.saveFloatAsHalf() || (type != nullptr && type->is_half()), type != nullptr});
  }
  return grids;
}

VolumeMetadata VdbFile::metadata() const { return detail::metadata_of(archive_->metadata()); }

int VdbFile::find(const std::string& name, detail::ElementType type) const { return archive_->find(name, type); }

bool VdbFile::holds(int position, detail::ElementType type) const {
  const auto& entries = archive_->entries();
  if (position < 0 || position >= std::ssize(entries))
    detail::fail("'{}' has {} grids, so none is at position {}", archive_->file().path().string(), entries.size(),
                 position);
  return entries[position].type != nullptr && entries[position].type->holds(type);
}

template <class T>
Volume<T> VdbFile::read_at(Context& context, int position, const PlaceFields<T>& place_fields,
                           OtherInactive other_inactive) const {
  detail::require_host("reading a VDB file");
  Volume<T> volume;
  const std::string purpose = fmt::format("reading '{}'", archive_->file().path().string());
  detail::run_openvdb(*Internals::of(context), purpose, [&] {
    detail::Reservation reservation(Internals::of(context)->memory(), purpose);
    const openvdb::GridBase::ConstPtr grid = archive_->read(position, reservation);
    try {
      volume = detail::from_grid<T>(context, *grid, place_fields, other_inactive);
    } catch (const FileError& error) {
      archive_->file().refuse(error.what());
    }
  });
  return volume;
}

template <class T>
Volume<T> detail::copy_of_grid(Context& context, const openvdb::GridBase& grid, const PlaceFields<T>& place_fields,
                               OtherInactive other_inactive) {
  detail::require_host("from_openvdb");
  constexpr detail::ElementType element = detail::ElementTraits<T>::type;
  const detail::GridType* const type = detail::find_grid_type(grid.type());
  if (type == nullptr || !type->holds(element)) {
    detail::fail("grid '{}' holds {}, not {}", grid.getName(), detail::value_name(grid.type()),
                 detail::value_name(detail::grid_type_for(element).tree));
  }
  Volume<T> volume;
  try {
    detail::run_openvdb(*Internals::of(context), "copying a grid",
                        [&] { volume = detail::from_grid<T>(context, grid, place_fields, other_inactive); });
  } catch (const FileError& error) {
    detail::fail("cannot copy grid '{}': {}", grid.getName(), error.what());
  }
  return volume;
}

#define LACUNA_INSTANTIATE(T)                                                                                         \
  template LACUNA_EXPORT Volume<T> VdbFile::read_at<T>(Context&, int, const PlaceFields<T>&, OtherInactive) const;    \
  template LACUNA_EXPORT Volume<T> detail::copy_of_grid<T>(Context&, const openvdb::GridBase&, const PlaceFields<T>&, \
                                                           OtherInactive);
LACUNA_FOR_EACH_VDB_VALUE(LACUNA_INSTANTIATE)
#undef LACUNA_INSTANTIATE

openvdb::GridBase::Ptr to_openvdb(const VdbOutput& volume) {
  detail::require_host("to_openvdb");
  std::deque<detail::Reservation> reservations;  // they end here, since the grid is then the caller's
  return GridSource(volume).copy_to_grid(reservations);
}

void write_vdb(const std::filesystem::path& path, const std::vector<VdbOutput>& grids, const VolumeMetadata& metadata) {
  detail::write_bytes(path, encode_vdb(grids, metadata)->pieces());
}

void write_vdb(std::ostream& stream, const std::vector<VdbOutput>& grids, const VolumeMetadata& metadata) {
  detail::write_bytes(stream, encode_vdb(grids, metadata)->pieces(), "VDB");
}

}  // namespace lacuna
