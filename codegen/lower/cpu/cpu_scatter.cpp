#include <set>

#include "codegen/lower/cpu/cpu_loops.hpp"
#include "codegen/lower/lower_array.hpp"
#include "codegen/lower/lower_field.hpp"
#include "codegen/lower/tree_walk.hpp"

namespace lacuna::detail::passes {
namespace {

/// Holds each member's terms until the last member, and then adds them all to the thread's tiles.
class CpuScatter final : public WindowLowering {
 public:
  CpuScatter(TaskBuilder& code, const Strategy& strategy, const Window& window)
      : WindowLowering(code, strategy, window) {
    for (const auto& [branch, member] : strategy.held_past) in_branches_.insert(member);
  }

  Values lower(const LoweredAccess& member) override {
    const MemoryAccess& access = member.access;
    Values terms = member.components;
    const bool is_passive = access.instruction->attributes.passive;
    if (!is_passive && !member.is_in_range) check(member);
    is_in_range_ = member.is_in_range;
    if (plan_.has_marks) {
      terms.push_back(code_.constant(to_type(plan_.type), 1));
    } else if (!is_passive && code_.signature[access.resource()].is_in_tree() && marks_its_cell(access)) {
      terms[0] = code_(terms[0]) + 0;  // which is never -0, so the cell counts as reached
    }
    Values guards;
    for (const Value guard : member.guards) guards.push_back(code_.expect(guard));
    if (is_passive || in_branches_.contains(&access)) {
      for (Value& term : terms) term = all_hold(code_, guards).select(term, nothing());
    } else {
      guards_.insert(guards.begin(), guards.end());
    }
    std::ranges::copy(terms, held_terms(access).begin());
    if (window_.is_loose) {
      const Point cell = base_of(access, member.coordinates);
      loose_cells_[{cell.begin(), cell.end()}].push_back(&access);
    }
    return {};
  }

  void complete(const Point& coordinates) override {
    const Point base = base_of(*window_.members[0], coordinates);
    if (!window_.is_loose) drain_window_at_random(code_, window_, base);
    window_.is_loose ? add_loosely() : plan_.has_whole_path ? add_to_array(base) : add_to_tile(base);
    loose_cells_.clear();
    held_terms_.clear();
    guards_.clear();
    marked_.clear();
  }

 private:
  /// Windows that stick out of the array take the other path too.
  void add_to_array(const Point& base) {
    const int array = window_.members[0]->resource();
    const Expression own = code_.input({Input::Kind::own_array, window_.plan});
    Expression inside = code_.always();
    for (int axis = 0; !is_in_range_ && axis < plan_.axes; ++axis) {
      inside = inside & code_.as_known(is_in_range(code_, array, axis, base[axis])) &
               code_.as_known(is_in_range(code_, array, axis, base[axis] + (window_.high[axis] - window_.low[axis])));
    }
    const Expression has_own = own.as(Type::u64).apply(Op::not_equal, 0);
    const auto add_otherwise = [&] {
      if (plan_.combiner == Op::add) return add_to_tile(base);
      const MemoryAccess& only = *window_.members[0];
      ir::Instruction skipping = *only.instruction;  // any fault has been reported
      skipping.attributes.passive = true;
      lower_array_access(code_, skipping, base, held_terms(only), {});
    };
    if (code_.builder.constant_of(inside)) {
      const auto side = [](auto build) { return [=] { return build(), Values{}; }; };
      code_.builder.if_(has_own, side([&] { add_to_own_array(own, base, inside); }), side(add_otherwise));
    } else {
      code_.builder.when(has_own, [&] { add_to_own_array(own, base, inside); });
      code_.builder.when(!(has_own & inside), add_otherwise);
    }
  }

  /// Each row of the window is one `accumulate`, or one for each component if those are stored apart.
  void add_to_own_array(Expression own, const Point& base, Expression inside) {
    const int array = window_.members[0]->resource();
    const ResourceType& type = code_.signature[array];
    const int bytes = size_of(plan_.type);
    const int step = bytes_along_row(type);
    std::map<std::pair<Cell, int>, std::map<std::int64_t, Value>> rows;
    for (const MemoryAccess* member : window_.members) {
      Cell row = window_.offset_of(*member);
      const int along = step > 0 ? std::exchange(row[plan_.axes - 1], 0) : 0;
      for (int component = 0; const Value term : held_terms(*member)) {
        const int apart = type.stride == 0 ? component : 0;
        merge(rows[{row, apart}][along * step + (component++ - apart) * bytes], plan_.combiner, term);
      }
    }
    for (const auto& [row, terms] : rows) {
      Point step_to_row;
      for (int axis = 0; axis < plan_.axes; ++axis) step_to_row.push_back(code_.constant(Type::i32, row.first[axis]));
      const Expression start = address_of(code_, array, own, step_to_row, row.second);
      accumulate(address_in_small_array(code_, array, start, base), inside, terms,
                 {.immediate = step,
                  .combiner = plan_.combiner,
                  .reach = ir::Reach::indexed,
                  .is_continued = row != rows.rbegin()->first});
    }
  }

  /// One look-up serves the lanes whose cells do lie close together.
  void add_loosely() {
    Point low = code_.point(loose_cells_.begin()->first);
    Expression are_close = code_.always();
    for (int axis = 0; axis < plan_.axes; ++axis) {
      std::set<Value> coordinates;
      for (const auto& [cell, members] : loose_cells_) coordinates.insert(cell[axis]);
      Expression high = low[axis];
      for (const Value coordinate : coordinates) {
        low[axis] = low[axis].apply(Op::min, coordinate);
        high = high.apply(Op::max, coordinate);
      }
      are_close = are_close & (high - low[axis]).below(window_.high[axis] + 1);
    }
    const TilePlace corner = look_up_tile(code_, window_, low, all_fit() & are_close);
    for (const auto& [cell, members] : loose_cells_) {
      Expression bytes = corner.bytes;
      for (int axis = 0; axis < plan_.axes; ++axis) {
        Cell step{};
        step[axis] = 1;
        // The span is one less than a power of two, and the mask keeps the other lanes inside the dummy tile.
        bytes = bytes + ((code_(cell[axis]) - low[axis]) & window_.high[axis]) * plan_.place_of(step);
      }
      add_at({corner.cells, bytes}, members);
    }
    drain_window_at_random(code_, window_, low);
    code_.builder.when(!are_close, [&] {
      for (const auto& [cell, members] : loose_cells_) {
        add_at(look_up_tile(code_, window_, code_.point(cell), all_fit()), members);
        drain_window_at_random(code_, window_, code_.point(cell));
      }
    });
  }

  Expression all_fit() { return all_hold(code_, Values(guards_.begin(), guards_.end())); }
  void add_to_tile(const Point& base) { add_at(look_up_tile(code_, window_, base, all_fit()), window_.members); }

  void add_at(const TilePlace& base, std::span<const MemoryAccess* const> members) {
    std::map<std::int64_t, Value> sums;  // by their offsets
    std::map<std::int64_t, Value> marks;
    for (const MemoryAccess* member : members) {
      const std::int64_t cell = plan_.place_of(window_.offset_of(*member));
      Values terms = held_terms(*member);
      if (plan_.has_marks) {
        merge(marks[cell + std::ssize(plan_.components) * size_of(plan_.type)], Op::bit_or, terms.back());
        terms.pop_back();
      }
      for (int position = position_of(*member); const Value term : terms)
        merge(sums[cell + position++ * size_of(plan_.type)], Op::add, term);
    }
    const Expression address = base.address();
    ir::Attributes in_tile{.immediate = plan_.cell_bytes(), .reach = ir::Reach::whole_row};
    accumulate(address, code_.always(), sums, in_tile);
    in_tile.combiner = Op::bit_or;
    if (plan_.has_marks) accumulate(address, code_.always(), marks, in_tile);
  }

  void merge(Value& known, Op combiner, Value term) { known = known ? code_(known).apply(combiner, term) : term; }

  /// Each axis has checks of its own, so that the members share them. A tile drops what falls outside.
  void check(const LoweredAccess& member) {
    const int resource = member.access.resource();
    const Point& cell = member.coordinates;
    for (const Value guard : member.guards) code_.check(FaultKind::wrapped_index, guard, resource, cell);
    for (int axis = 0; axis < std::ssize(cell); ++axis) {
      const auto is_in_node = [&](const NodeInfo& node) {
        return is_inside(node, axis, cell[axis] - node.origin[axis], code_);
      };
      const Expression inside = code_.signature[resource].is_array() ? is_in_range(code_, resource, axis, cell[axis])
                                                                     : is_in_node(code_.signature.node(resource));
      code_.check(FaultKind::out_of_range, inside, resource, cell);
    }
  }

  /// One member that always runs is enough for a cell.
  bool marks_its_cell(const MemoryAccess& member) {
    return in_branches_.contains(&member) || window_.is_loose || marked_.insert(window_.offset_of(member)).second;
  }

  void accumulate(Expression address, Expression condition, const std::map<std::int64_t, Value>& terms_by_offset,
                  ir::Attributes attributes) {
    Values terms;
    for (const auto& [offset, term] : terms_by_offset) {
      attributes.offsets.push_back(offset);
      terms.push_back(term);
    }
    code_.accumulate(address, condition, terms, std::move(attributes));
  }

  std::set<const MemoryAccess*> in_branches_;
  std::set<Value> guards_;  // if any fails, nothing is added
  std::set<Cell> marked_;
  std::map<Values, std::vector<const MemoryAccess*>> loose_cells_;  // counted from the origin
  bool is_in_range_ = false;  // the members have the same bases, so all are proved or none is
};

}  // namespace

std::unique_ptr<WindowLowering> make_cpu_scatter(TaskBuilder& code, const Strategy& strategy, const Window& window) {
  return std::make_unique<CpuScatter>(code, strategy, window);
}

}  // namespace lacuna::detail::passes
