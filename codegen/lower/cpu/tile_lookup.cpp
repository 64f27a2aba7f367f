#include "codegen/lower/cpu/cpu_loops.hpp"

namespace lacuna::detail::passes {

TilePlace look_up_tile(TaskBuilder& code, const Window& window, const Point& base, Expression condition) {
  const TilePlan& plan = code.task.tiles[window.plan];
  const Expression table = code.input({Input::Kind::tile_table, window.plan});
  // A condition that varies makes the read give 0 to inactive lanes, even if all lanes turn out to have one base.
  Expression is_listed = window.is_uniform ? condition : condition & (code.lane() < TileTable::most_lanes);
  Expression entry = code.constant(Type::i32, 0);
  Expression cell = entry;
  for (int axis = 0; axis < plan.axes; ++axis) {
    const Expression origin = code.read_member(Type::i32, table, offsetof(TileTable, origin) + axis * sizeof(int));
    const Expression extent = code.read_member(Type::i32, table, offsetof(TileTable, extents) + axis * sizeof(int));
    const Expression tile = (base[axis] >> plan.box_shift()) - origin;
    is_listed = is_listed & tile.below(extent);
    entry = entry * extent + tile;
    cell = cell * plan.extent(axis) + (base[axis] & (plan.box() - 1));
  }
  const Expression directory = code.read_member(Type::address, table, offsetof(TileTable, directory));
  const Expression tile = code.read(Type::i32, directory.element(entry, sizeof(int)), is_listed, ir::Reach::clustered);

  const auto ask_the_cache = [&] {
    const auto own = [&](std::size_t lanes) {
      return table.plus_bytes(static_cast<std::int64_t>(lanes))
          .element(window.is_uniform ? code.constant(Type::i32, 0) : code.lane(), sizeof(int));
    };
    code.write(own(offsetof(TileTable, is_missing)), code.always(), code.constant(Type::i32, 1), ir::Reach::whole_row);
    for (int axis = 0; axis < plan.axes; ++axis) {
      code.write(own(offsetof(TileTable, bases) + axis * sizeof(TileTable::Lanes)), code.always(), base[axis],
                 ir::Reach::whole_row);
    }
    code.call(RuntimeFunction::find_tiles, Type::boolean,
              {table, code.constant(Type::i32, window.is_uniform ? 1 : code.lanes())});
    return code.read(Type::i32, own(offsetof(TileTable, places)), code.always(), ir::Reach::whole_row);
  };
  const Expression place = code.only_if(condition & (tile < 1), ask_the_cache, tile + cell * plan.cell_bytes());
  return {code.read_member(Type::address, table, offsetof(TileTable, cells)), place};
}

}  // namespace lacuna::detail::passes
