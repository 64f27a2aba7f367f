#include "codegen/lower/cpu/cpu_loops.hpp"
#include "codegen/lower/lower_field.hpp"

namespace lacuna::detail::passes {
namespace {

/// Holds each member's terms until the last member, and then adds them all to one of the thread's tiles.
class CpuScatter final : public ScatterLowering {
 public:
  using ScatterLowering::ScatterLowering;

  void lower(const MemoryAccess& access, const Point& coordinates, const Values& components,
             const Values& guards) override {
    Values& terms = terms_[&access] = components;
    if (access.instruction->attributes.passive) {
      for (Value& term : terms) term = all_hold(code_, guards).select(term, code_.constant(code_(term).type(), 0));
    } else {
      for (int axis = 0; axis < std::ssize(guards); ++axis) guards_[{axis, guards[axis]}] = coordinates[axis];
    }
    if (&access != scatter_.members.back()) return;
    code_.builder.when(check_guards(coordinates), [&] { accumulate(base_of(access, coordinates)); });
  }

 private:
  using Header = ScatterPlan::Header;

  /// The terms laid out as the tile has them: one whole cell for each of the plan's offsets.
  [[nodiscard]] Values terms_by_cell() const {
    const ScatterPlan& plan = scatter_.plan;
    Values cells(plan.offsets.size() * plan.width);
    for (const MemoryAccess* member : scatter_.members) {
      const auto cell = std::ranges::find(plan.offsets, scatter_.offset_of(*member)) - plan.offsets.begin();
      const auto first =
          std::ranges::find(plan.components, code_.signature[member->resource()].field, &ScatterPlan::Component::field);
      Value* sum = &cells[cell * plan.width + (first - plan.components.begin())];
      for (const Value term : terms_.at(member)) {
        *sum = *sum ? code_(*sum) + term : term;
        ++sum;
      }
    }
    const Value zero = code_.constant(to_type(plan.type), 0);
    std::ranges::replace(cells, Value{}, zero);
    return cells;
  }

  /// One test for the whole scatter. Gives whether no index has wrapped around.
  Expression check_guards(Point cell) {
    Expression all = code_.always();
    for (const auto& [guard, coordinate] : guards_) all = all & guard.second;
    code_.builder.when(!all, [&] {
      for (const auto& [guard, coordinate] : guards_)
        cell[guard.first] = code_(guard.second).select(cell[guard.first], coordinate);
      code_.check(FaultKind::wrapped_index, all, scatter_.members.front()->resource(), cell);
    });
    return all;
  }

  void accumulate(const Point& base) {
    const MemoryAccess& first = *scatter_.members.front();
    const int scatter = static_cast<int>(code_.task.scatters.size());
    const ScatterPlan& plan = scatter_.plan;
    code_.task.scatters.push_back({plan, first.resource(), first.instruction->location});

    Values key;
    Expression slot = code_.constant(Type::i32, 0);
    Expression bit = slot;
    Expression cell = slot;
    std::vector<std::int64_t> offsets(plan.offsets.size());
    const int cell_bytes = plan.width * size_of(plan.type);
    for (int axis = 0; axis < plan.axes; ++axis) {
      key.push_back(base[axis] / plan.box[axis] + 1);
      slot = slot * plan.slots[axis] + code_(key.back()) % plan.slots[axis];
      bit = bit * plan.box[axis] + base[axis] % plan.box[axis];
      cell = cell * plan.extents[axis] + base[axis] % plan.box[axis];
      for (std::size_t index = 0; index < offsets.size(); ++index) {
        offsets[index] = offsets[index] * plan.extents[axis] + plan.offsets[index][axis] * cell_bytes;
      }
    }

    const Expression memory = code_.input({Input::Kind::scatter_memory, scatter});
    const Values own = ir::joined({code_.lane(), slot, bit, cell}, key);
    ir::Instruction sums{Op::accumulate, ir::joined(own, terms_by_cell()), {.offsets = std::move(offsets)}};
    sums.regions.push_back(code_.builder.region(Op::accumulate, code_.builder.types_of(own), [&](const Values& lane) {
      const Expression header = open_tile(scatter, code_(lane[1]), std::span(lane).subspan(4));
      const Expression word = header.plus_bytes(offsetof(Header, bases)).element(code_(lane[2]) / Bits::word_bits, 8);
      const Expression mark = code_.constant(Type::u64, 1) << (code_(lane[2]) % Bits::word_bits).as(Type::u64);
      code_.write(word, code_.always(), code_.read(Type::u64, word, code_.always()) | mark);
      return Values{
          memory.plus_bytes(plan.header_bytes()).element(lane[1], plan.tile_bytes).element(lane[3], cell_bytes)};
    }));
    code_.builder.add(std::move(sums));
  }

  /// Flushes the slot's tile unless the tile already has this key, and gives the address of the slot's header.
  Expression open_tile(int scatter, Expression slot, std::span<const Value> key) {
    const Expression header = code_.input({Input::Kind::scatter_memory, scatter}).element(slot, sizeof(Header));
    const auto key_address = [&](int axis) { return header.plus_bytes(offsetof(Header, key)).plus_bytes(4 * axis); };
    Expression difference = code_.constant(Type::i32, 0);
    for (int axis = 0; axis < std::ssize(key); ++axis) {
      difference = difference | (code_.read(Type::i32, key_address(axis), code_.always()) ^ key[axis]);
    }
    code_.builder.when(!difference.equals(0), [&] {
      code_.call(RuntimeFunction::flush_tile, Type::boolean, {code_.input({Input::Kind::scatter, scatter}), slot});
      for (int axis = 0; axis < std::ssize(key); ++axis) code_.write(key_address(axis), code_.always(), key[axis]);
    });
    return header;
  }

  std::map<const MemoryAccess*, Values> terms_;
  std::map<std::pair<int, Value>, Value> guards_;  // from an axis and a guard, to the coordinate that is guarded
};

}  // namespace

std::unique_ptr<ScatterLowering> make_cpu_scatter(TaskBuilder& code, const ScatterStrategy& scatter) {
  return std::make_unique<CpuScatter>(code, scatter);
}

}  // namespace lacuna::detail::passes
