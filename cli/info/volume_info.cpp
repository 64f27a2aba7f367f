#include "cli/info/volume_info.hpp"

#include <nlohmann/json.hpp>

#include <lacuna/io/vdb.hpp>

#include "cli/common/console.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"

namespace lacuna::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json number_or_list(const Json& components) { return components.size() == 1 ? components[0] : components; }

template <class T>
auto components_of(const T& value) {
  return std::span(detail::ElementTraits<T>::data(value), detail::ElementTraits<T>::type.components);
}

/// A long double holds every 64-bit integer, so sums of those are exact until they overflow.
template <class T>
Json sum_of(const Volume<T>& volume) {
  constexpr std::size_t batch = 1 << 16;
  constexpr detail::ElementType type = detail::ElementTraits<T>::type;
  const std::vector<Coordinates<3>> cells = volume.tree.active_cells(volume.cells);
  const auto values = std::make_unique<std::array<T, batch>>();
  std::array<long double, type.components> sums{};
  for (std::size_t first = 0; first < cells.size(); first += batch) {
    const std::span<T> read(values->data(), std::min(batch, cells.size() - first));
    volume.values.read_cells(std::span(cells).subspan(first, read.size()), read);
    for (const T& value : read) std::ranges::transform(sums, components_of(value), sums.begin(), std::plus());
  }
  Json list;
  for (const long double sum : sums) {
    const bool is_whole = !detail::is_float(type.scalar) && std::abs(sum) <= INT64_MAX;
    list.push_back(is_whole ? Json(static_cast<std::int64_t>(sum)) : Json(static_cast<double>(sum)));
  }
  return number_or_list(list);
}

template <class T>
Json facts_of(const Volume<T>& volume) {
  const T background = volume.values.background();
  const Eigen::Vector3d size = volume.header.transform.voxel_size();
  const auto& [begin, end] = volume.bounds;
  return {{"name", volume.header.name},
          {"class", name_of(volume.header.kind)},
          {"active_cells", volume.tree.active_count(volume.cells)},
          {"other_inactive_cells", volume.lost_inactive_values},
          {"sum", sum_of(volume)},
          {"background", number_or_list(components_of(background))},
          {"voxel_size", components_of(size)},
          {"begin", {begin[0], begin[1], begin[2]}},
          {"end", {end[0], end[1], end[2]}},
          {"bytes", volume.tree.bytes_held()}};
}

void print_text(const Json& grid) {
  print_row("grid", "{}, {}{}", text_of(grid["name"]), grid["type"].get<std::string>(),
            grid["half"] && grid["type"] != "half" ? " as half" : "");
  if (grid.contains("skipped")) return print_row("skipped", "{}", grid["skipped"].get<std::string>());
  print_row("class", "{}", grid["class"].get<std::string>());
  print_row("cells", "{} active, from {} up to {}", format_count(grid["active_cells"]), text_of(grid["begin"]),
            text_of(grid["end"]));
  if (grid["other_inactive_cells"] != 0)
    print_row("inactive", "{} hold neither the background nor the interior",
              format_count(grid["other_inactive_cells"]));
  print_row("voxel", "{}", text_of(grid["voxel_size"]));
  print_row("background", "{}", text_of(grid["background"]));
  print_row("sum", "{}", text_of(grid["sum"]));
  print_row("memory", "{}", detail::format_bytes(grid["bytes"]));
}

}  // namespace

std::string_view name_of(VolumeKind kind) {
  switch (kind) {
    case VolumeKind::level_set: return "level set";
    case VolumeKind::fog: return "fog volume";
    case VolumeKind::staggered: return "staggered";
    case VolumeKind::unknown: break;
  }
  return "unknown";
}

void describe_volumes(Context& context, const InfoOptions& options) {
  if (!options.image.empty()) detail::fail("--image needs a matrix; `lacuna diffuse --steps 0` draws a volume");
  const VdbFile file(options.input);
  Json grids = Json::array();
  for (const VdbGrid& grid : file.grids()) {
    Json facts{{"name", grid.name}, {"type", grid.type}, {"half", grid.is_half}};
    const auto add_facts = [&](const auto& volume) { facts.update(facts_of(volume)); };
    if (!file.visit(context, static_cast<int>(grids.size()), add_facts, OtherInactive::drop))
      facts["skipped"] = "no field can hold this type";
    grids.push_back(facts);
  }
  if (options.json) return fmt::print("{}\n", text_of({{"grids", grids}}, 2));
  if (grids.empty()) print_row("grids", "none");
  for (const Json& grid : grids) {
    if (&grid != &grids.front()) fmt::print("\n");
    print_text(grid);
  }
}

}  // namespace lacuna::cli
