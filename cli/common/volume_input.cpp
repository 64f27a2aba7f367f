#include "cli/common/volume_input.hpp"

#include <lacuna/io.hpp>

#include "cli/common/console.hpp"
#include "cli/common/input_kind.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

LoadedVolume load_mesh(Context& context, const VolumeInput& input, const PlaceFields<float>& place_fields) {
  if (!input.grid.empty()) detail::fail("--grid needs a VDB file, and '{}' is a mesh", input.path);
  const TriangleMesh mesh = read_triangles(input.path);
  if (mesh.elements.empty()) detail::fail<FileError>("'{}' has no faces", input.path);
  MeshLevelSet surface =
      to_level_set(context, mesh, {.voxel_size = input.voxel_size, .allow_holes = true, .place_fields = place_fields});
  const std::int64_t open_edges = surface.open_edges;
  LoadedVolume loaded{std::move(surface)};
  if (open_edges == 0) return loaded;
  loaded.warning =
      fmt::format("the mesh has {} open edges, so part of it may have no inside", format_count(open_edges));
  if (!input.allow_holes) detail::fail("{}; close it, or insist with --allow-holes", loaded.warning);
  return loaded;
}

LoadedVolume load_grid(Context& context, const VolumeInput& input, const PlaceFields<float>& place_fields) {
  if (input.voxel_size) detail::fail("--voxel-size needs a mesh; a VDB grid has its own");
  // The library's error would name the library's option instead of the command's.
  const bool refuses = input.other_inactive == OtherInactive::refuse;
  LoadedVolume loaded{read_vdb(context, input.path,
                               {.grid = input.grid,
                                .place_fields = place_fields,
                                .other_inactive = refuses ? OtherInactive::drop : input.other_inactive})};
  if (refuses && loaded.volume.lost_inactive_values > 0) {
    detail::fail<FileError>(
        "'{}' has {} inactive cells that hold neither the background nor the interior; add "
        "--other-inactive drop or --other-inactive activate",
        input.path, format_count(loaded.volume.lost_inactive_values));
  }
  return loaded;
}

}  // namespace

LoadedVolume load_volume(Context& context, const VolumeInput& input, const PlaceFields<float>& place_fields) {
  const InputKind kind = kind_of_input(input.path, InputKind::volume);
  if (kind == InputKind::volume) return load_grid(context, input, place_fields);
  if (kind == InputKind::triangles) return load_mesh(context, input, place_fields);
  detail::fail<FileError>("'{}' is {}; give a VDB, OBJ, PLY, STL or OFF file", input.path, name_of(kind));
}

}  // namespace lacuna::cli
