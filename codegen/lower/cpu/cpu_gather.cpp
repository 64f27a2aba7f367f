// Windows of loads. The first member finds the address of the base, and each row of the window is read when it is first
// needed.
#include <set>

#include "codegen/lower/cpu/cpu_loops.hpp"
#include "codegen/lower/lower_array.hpp"

namespace lacuna::detail::passes {
namespace {

class WindowReader : public WindowLowering {
 public:
  using WindowLowering::WindowLowering;

 protected:
  /// Members with the same row are read together.
  [[nodiscard]] virtual Cell row_of(const MemoryAccess& member) const {
    Cell row = window_.offset_of(member);
    row[member.subscripts.size() - 1] = 0;
    return row;
  }
  /// From the address that `read_row` takes for the member's row.
  [[nodiscard]] virtual std::int64_t offset_of(const MemoryAccess& member, int component) const = 0;
  virtual Values read_row(const Cell& row, std::vector<std::int64_t> offsets) = 0;

  Values components_of(const MemoryAccess& wanted) {
    const Cell row = row_of(wanted);
    std::map<std::int64_t, Value>& numbers = rows_[row];
    if (numbers.empty()) {
      std::set<std::int64_t> offsets;
      for (const MemoryAccess* member : window_.members) {
        for (int component = 0; row_of(*member) == row && component < std::ssize(member->instruction->results);
             ++component)
          offsets.insert(offset_of(*member, component));
      }
      const Values read = read_row(row, {offsets.begin(), offsets.end()});
      for (std::size_t index = 0; const std::int64_t offset : offsets) numbers[offset] = read[index++];
    }
    Values components;
    for (int component = 0; component < std::ssize(wanted.instruction->results); ++component)
      components.push_back(numbers.at(offset_of(wanted, component)));
    return components;
  }

  Expression base_address_;
  std::map<Cell, std::map<std::int64_t, Value>> rows_;  // those that have been read
};

/// From the thread's tiles of copies.
class StagedReader final : public WindowReader {
 public:
  using WindowReader::WindowReader;

  Values lower(const LoweredAccess& member) override {
    const MemoryAccess& access = member.access;
    if (&access == window_.members.front()) {
      rows_.clear();
      base_address_ = look_up_tile(code_, window_, base_of(access, member.coordinates), code_.always()).address();
    }
    Expression fits = code_.always();
    for (const Value guard : member.guards) fits = fits & code_.expect(guard);
    Values components = components_of(access);
    for (int index = 0; Value & component : components)
      component = fits.select(component, code_.background(access.resource(), index++));
    return components;
  }

 private:
  /// An interrupted window is read all at once.
  [[nodiscard]] Cell row_of(const MemoryAccess& member) const override {
    return window_.is_interrupted ? Cell{} : WindowReader::row_of(member);
  }

  [[nodiscard]] std::int64_t offset_of(const MemoryAccess& member, int component) const override {
    return plan_.place_of(window_.offset_of(member)) + (position_of(member) + component) * size_of(plan_.type);
  }

  Values read_row(const Cell& /*row*/, std::vector<std::int64_t> offsets) override {
    return code_.read_at(to_type(plan_.type), base_address_, code_.always(), std::move(offsets), ir::Reach::whole_row);
  }
};

/// Straight from an array of interleaved elements, where the whole window is known to be in range. Elsewhere each load
/// must fault on its own.
class ArrayReader final : public WindowReader {
 public:
  using WindowReader::WindowReader;

  Values lower(const LoweredAccess& member) override {
    if (&member.access == window_.members.front()) {
      rows_.clear();
      is_in_range_ = member.is_in_range || code_.may_leave;
      const Point base = base_of(member.access, member.coordinates);
      for (int axis = 0; !member.is_in_range && is_in_range_ && axis < std::ssize(base); ++axis) {
        for (const int step : {0, window_.high[axis] - window_.low[axis]})
          code_.expect(is_in_range(code_, array(), axis, base[axis] + step));
      }
      base_address_ = address_of(code_, array(), code_.input({Input::Kind::data, array()}), base, 0);
    }
    if (is_in_range_) return components_of(member.access);
    return lower_array_access(code_, *member.access.instruction, member.coordinates, {}, {});
  }

 private:
  [[nodiscard]] int array() const { return window_.members[0]->resource(); }

  [[nodiscard]] std::int64_t offset_of(const MemoryAccess& member, int component) const override {
    const ResourceType& type = code_.signature[array()];
    return window_.offset_of(member)[type.axes - 1] * std::int64_t{type.stride} +
           component * size_of(type.element.scalar);
  }

  Values read_row(const Cell& row, std::vector<std::int64_t> offsets) override {
    const ResourceType& type = code_.signature[array()];
    Point step;
    for (int axis = 0; axis < type.axes; ++axis) step.push_back(code_.constant(Type::i32, row[axis]));
    const Expression address = address_of(code_, array(), base_address_, step, 0).plus_bytes(-type.member_offset);
    return code_.read_at(to_type(type.element.scalar), address, code_.always(), std::move(offsets),
                         ir::Reach::active_lanes);
  }

  bool is_in_range_ = false;
};

}  // namespace

std::unique_ptr<WindowLowering> make_cpu_gather(TaskBuilder& code, const Strategy& strategy, const Window& window) {
  if (window.plan < 0) return std::make_unique<ArrayReader>(code, strategy, window);
  return std::make_unique<StagedReader>(code, strategy, window);
}

}  // namespace lacuna::detail::passes
