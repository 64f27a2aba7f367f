#include "core/context_state.hpp"
#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "io/archive.hpp"
#include "io/convert.hpp"
#include "io/write_bytes.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna {
namespace {

/// Runs `work` on the context's threads. OpenVDB's memory is outside the context's limit, but not the system's.
void run_openvdb(detail::ContextState& context, std::string_view purpose, const std::function<void()>& work) {
  try {
    context.execute(work);
  } catch (const std::bad_alloc&) {
    detail::fail<MemoryError>("the system ran out of memory while {}", purpose);
  }
}

std::string encode_vdb(const Field<float, 3>& values, const VolumeHeader& header) {
  detail::require_host("write_vdb");
  std::string bytes;
  run_openvdb(*detail::Internals::of(values).tree()->context(), fmt::format("saving field '{}'", values.name()),
              [&] { bytes = detail::encode_archive(detail::to_grid(values, header)); });
  return bytes;
}

}  // namespace

template <detail::VdbValue T>
Volume<T> read_vdb(Context& context, const std::filesystem::path& path, const VdbReadOptions<T>& options) {
  detail::require_host("read_vdb");
  Volume<T> volume;
  run_openvdb(*detail::Internals::of(context), fmt::format("reading '{}'", path.string()), [&] {
    const auto grid = detail::InputArchive(path).read(options.grid, openvdb::FloatGrid::gridType());
    try {
      volume = detail::from_grid(context, static_cast<const openvdb::FloatGrid&>(*grid), options);
    } catch (const FileError& error) {
      detail::fail<FileError>("cannot read '{}': {}", path.string(), error.what());
    }
  });
  return volume;
}

template <detail::VdbValue T>
void write_vdb(const std::filesystem::path& path, const Field<T, 3>& values, const VolumeHeader& header) {
  detail::write_bytes(path, encode_vdb(values, header));
}

template <detail::VdbValue T>
void write_vdb(std::ostream& stream, const Field<T, 3>& values, const VolumeHeader& header) {
  detail::write_bytes(stream, encode_vdb(values, header), "VDB");
}

template Volume<float> read_vdb(Context&, const std::filesystem::path&, const VdbReadOptions<float>&);
template void write_vdb(const std::filesystem::path&, const Field<float, 3>&, const VolumeHeader&);
template void write_vdb(std::ostream&, const Field<float, 3>&, const VolumeHeader&);

}  // namespace lacuna
