#include "codegen/interpreter/interpreter.hpp"

#include <cstring>
#include <map>

#include "codegen/passes/index_guards.hpp"
#include "core/fail.hpp"
#include "core/poll.hpp"
#include "runtime/trace/arguments.hpp"
#include "runtime/values/evaluate.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail::ir {
namespace {

using Words = std::vector<Word>;
using Bytes = std::vector<std::byte>;

Words unpack(ElementType element, const std::byte* bytes) {
  const Type type = to_type(element.scalar);
  Words words(element.components);
  for (Word& word : words) {
    std::memcpy(&word, bytes, size_of(type));
    word = normalize(type, word);
    bytes += size_of(type);
  }
  return words;
}

Bytes pack(ElementType element, std::span<const Word> words) {
  const int size = detail::size_of(element.scalar);
  Bytes bytes(element.bytes());
  for (int component = 0; component < element.components; ++component) {
    std::memcpy(&bytes[component * size], &words[component], size);
  }
  return bytes;
}

class Interpreter {
 public:
  Interpreter(const Function& kernel, const Arguments& arguments, FaultSlot& faults)
      : kernel_(kernel),
        resources_(arguments.resources()),
        numbers_(arguments.numbers()),
        faults_(faults),
        poller_(arguments.context()),
        words_(kernel.types.size()) {}

  Words run(const Region& region, const Words& arguments) {
    poller_.check();
    set(region.arguments, arguments);
    for (const Instruction& instruction : region.body) {
      set(instruction.results, execute(instruction, get(instruction.operands)));
      if (&region == &kernel_.body) carry_out_removals();
    }
    return get(region.yields);
  }

 private:
  struct PendingRemoval {
    int resource;
    Removal removal;
    std::vector<int> cell;
  };

  void carry_out_removals() {
    for (const auto& [resource, removal, coordinates] : std::exchange(removals_, {})) {
      Cell cell{};
      std::ranges::copy(coordinates, cell.begin());
      resources_.remove(resource, removal, {&cell, 1});
    }
  }

  [[nodiscard]] Words get(const Values& values) const {
    Words words;
    for (const Value value : values) words.push_back(words_[value.id]);
    return words;
  }

  void set(const Values& values, const Words& words) {
    for (std::size_t index = 0; index < values.size(); ++index) words_[values[index].id] = words[index];
  }

  Words execute(const Instruction& instruction, const Words& in) {
    const Attributes& attributes = instruction.attributes;
    const auto operand_type = [&] { return kernel_.type(instruction.operands[0]); };
    switch (instruction.op) {
      case Op::constant: return {static_cast<Word>(attributes.immediate)};
      case Op::parameter: return {numbers_[attributes.immediate]};
      case Op::extent: return {static_cast<Word>(resources_.extents(attributes.resource)[attributes.immediate])};
      case Op::cast: return {evaluate_cast(operand_type(), kernel_.type(instruction.result()), in[0])};
      case Op::bit_cast: return {normalize(kernel_.type(instruction.result()), in[0])};
      case Op::select: return {in[0] != 0 ? in[1] : in[2]};
      case Op::if_: return run(instruction.regions[in[0] != 0 ? 0 : 1], {});
      case Op::for_: return run_for(instruction, in);
      case Op::while_: return run_while(instruction, in);
      case Op::parallel_for:
      case Op::for_each: return run_parallel(instruction, in);
      case Op::with_rule: return run(instruction.regions[0], in);
      case Op::save: saved_[{in[0], attributes.immediate}] = in[1]; return {};
      case Op::restore: return {saved_.at({in[0], attributes.immediate})};
      case Op::check:
        if (in[0] == 0)
          report(static_cast<FaultKind>(attributes.immediate), instruction, std::vector<int>(in.begin() + 1, in.end()));
        return {};
      case Op::reduce: {
        Word& total = totals_[attributes.immediate];
        total = evaluate(attributes.combiner, operand_type(), total, in[0]);
        return {};
      }
      case Op::print: resources_.messages[attributes.resource].print(in); return {};
      default:
        return is_access(instruction.op) ? access(instruction, in)
                                         : Words{evaluate(instruction.op, operand_type(), in)};
    }
  }

  Words run_for(const Instruction& loop, const Words& in) {
    Words carried(in.begin() + 2, in.end());
    for (auto counter = static_cast<std::int64_t>(in[0]); counter < static_cast<std::int64_t>(in[1]); ++counter) {
      carried.insert(carried.begin(), counter);
      carried = run(loop.regions[0], carried);
    }
    return carried;
  }

  Words run_while(const Instruction& loop, Words carried) {
    while (true) {
      carried = run(loop.regions[0], carried);
      const bool go_on = carried.back() != 0;
      carried.pop_back();
      if (!go_on || (faults_.raised && can_fault(loop))) return carried;
      carried = run(loop.regions[1], carried);
    }
  }

  Words run_parallel(const Instruction& loop, const Words& bounds) {
    totals_.clear();
    for (std::size_t index = 0; index < loop.results.size(); ++index) {
      totals_.push_back(identity_of(loop.attributes.reductions[index], kernel_.type(loop.results[index])));
    }
    if (loop.op == Op::parallel_for) {
      run_box(loop.regions[0], bounds, {});
    } else {
      for (const Words& cell : active_cells(loop.attributes.resource)) run(loop.regions[0], cell);
    }
    return totals_;
  }

  void run_box(const Region& body, const Words& bounds, Words cell) {
    const std::size_t axis = cell.size();
    const std::size_t axes = bounds.size() / 2;
    if (axis == axes) return (void)run(body, cell);
    cell.push_back(bounds[axis]);
    for (; static_cast<int>(cell[axis]) < static_cast<int>(bounds[axes + axis]); ++cell[axis])
      run_box(body, bounds, cell);
  }

  [[nodiscard]] std::vector<Words> active_cells(int field) const {
    TreeStorage& tree = resources_.tree(field);
    const int node = resources_[field].node;
    std::vector<Words> cells;
    for (const Container& container : tree.lists().containers(node)) {
      for_each_active(tree, node, container, [&](std::int64_t index) {
        const Cell cell = cell_of(tree.node(node), container, index);
        Words& coordinates = cells.emplace_back();
        for (int axis = 0; axis < resources_[field].axes; ++axis) {
          coordinates.push_back(cell[axis] + tree.node(node).origin[axis]);
        }
      });
    }
    return cells;
  }

  Words access(const Instruction& instruction, Words in) {
    const int index = instruction.attributes.resource;
    const std::vector<int> cell(in.begin(), in.begin() + resources_[index].axes);
    if (instruction.attributes.is_guarded) {
      const auto guards = in.end() - std::ssize(cell);
      if (std::count(guards, in.end(), 0) > 0) return access_outside(instruction, cell, FaultKind::wrapped_index);
      in.erase(guards, in.end());
    }
    if (!is_inside(index, cell)) return access_outside(instruction, cell, FaultKind::out_of_range);
    const bool needs_activity =
        instruction.attributes.passive && is_write(instruction.op) && resources_[index].is_in_tree();
    if (needs_activity && !resources_.tree(index).is_active(resources_[index].node, *from_origin(index, cell)))
      return {};
    try {
      return access_inside(instruction, cell, {in.begin() + std::ssize(cell), in.end()});
    } catch (const MemoryError&) {
      faults_.report({.exception = std::current_exception()});
      return result_of_fault(instruction);
    }
  }

  Words access_outside(const Instruction& instruction, std::span<const int> cell, FaultKind fault) {
    const int index = instruction.attributes.resource;
    if (instruction.op == Op::is_active) return {0};
    if (instruction.op == Op::load && resources_[index].is_in_tree()) {
      return unpack(resources_[index].element, resources_.field(index).constant(Inactive::background));
    }
    return instruction.attributes.passive ? result_of_fault(instruction) : report(fault, instruction, cell);
  }

  Words access_inside(const Instruction& instruction, const std::vector<int>& cell, const Words& components) {
    const int index = instruction.attributes.resource;
    const Resource& resource = resources_[index];
    switch (instruction.op) {
      case Op::load: return read(index, cell);
      case Op::is_active: return {resources_.tree(index).is_active(resource.node, *from_origin(index, cell))};
      case Op::deactivate:
        removals_.push_back({index, static_cast<Removal>(instruction.attributes.immediate), cell});
        return {};
      case Op::claim: {
        const Word length = read(index, cell)[0];
        if (std::cmp_equal(length, resources_.capacity(index))) return report(FaultKind::list_full, instruction, cell);
        write(index, cell, {length + 1});
        return {length};
      }
      case Op::atomic:
      case Op::fetch: {
        Words old = read(index, cell);
        write(index, cell, updated(instruction, old, components));
        return old;
      }
      default: write(index, cell, components); return {};
    }
  }

  /// The value of an element after an `atomic` or a `fetch`.
  [[nodiscard]] Words updated(const Instruction& access, Words element, const Words& terms) const {
    const Op combiner = access.attributes.combiner;
    if (combiner == Op::equal) return element[0] == terms[1] ? Words{terms[0]} : element;
    const Type stored = to_type(resources_[access.attributes.resource].element.scalar);
    for (int index = 0; index < std::ssize(element); ++index) {
      if (!access.changes(index)) continue;
      const Type wide = kernel_.type(access.operands[resources_[access.attributes.resource].axes]);
      const Word old = wide == stored ? element[index] : evaluate_cast(stored, wide, element[index]);
      const Word result = combiner == Op::select ? terms[index] : evaluate(combiner, wide, old, terms[index]);
      element[index] = wide == stored ? result : evaluate_cast(wide, stored, result);
    }
    return element;
  }

  Words report(FaultKind kind, const Instruction& access, std::span<const int> cell) {
    Fault fault{kind, access.attributes.resource, access.location};
    std::ranges::copy(cell, fault.coordinates.begin());
    faults_.report(fault);
    return result_of_fault(access);
  }

  [[nodiscard]] Words result_of_fault(const Instruction& access) const {
    return Words(access.results.size(), access.op == Op::claim ? resources_.capacity(access.attributes.resource) : 0);
  }

  [[nodiscard]] std::optional<Cell> from_origin(int field, std::span<const int> cell) const {
    return resources_.node(field).from_origin(cell);
  }

  [[nodiscard]] bool is_inside(int index, std::span<const int> cell) const {
    if (resources_[index].is_in_tree()) return from_origin(index, cell).has_value();
    return std::ranges::equal(cell, resources_.extents(index), [](int at, int end) { return at >= 0 && at < end; });
  }

  static std::int64_t place_in_array(const Resource& resource, std::span<const int> cell, int component) {
    const int bytes = detail::size_of(resource.element.scalar);
    return resource.array->place_of(resource.array->position(cell), resource.member_offset + component * bytes, bytes);
  }

  [[nodiscard]] Words read(int index, std::span<const int> cell) const {
    const Resource& resource = resources_[index];
    const int size = detail::size_of(resource.element.scalar);
    Bytes bytes(resource.element.bytes());
    for (int component = 0; resource.array && component < resource.element.components; ++component) {
      std::memcpy(&bytes[component * size], resource.array->data() + place_in_array(resource, cell, component), size);
    }
    if (resource.field >= 0) {
      const TreeStorage& tree = resources_.tree(index);
      tree.read(resource.field, tree.find(resource.node, *from_origin(index, cell)), bytes.data());
    }
    return unpack(resource.element, bytes.data());
  }

  void write(int index, std::span<const int> cell, const Words& components) const {
    const Resource& resource = resources_[index];
    const int size = detail::size_of(resource.element.scalar);
    const Bytes bytes = pack(resource.element, components);
    if (resource.log) resource.log->add(cell[0], cell[1], bytes.data());
    for (int component = 0; resource.array && component < resource.element.components; ++component) {
      std::memcpy(resource.array->mutable_data() + place_in_array(resource, cell, component), &bytes[component * size],
                  size);
    }
    if (!resource.is_in_tree()) return;
    TreeStorage& tree = resources_.tree(index);
    const Place place = tree.activate(resource.node, *from_origin(index, cell));
    if (resource.field >= 0) tree.write(resource.field, place, bytes.data());
  }

  const Function& kernel_;
  const Resources& resources_;
  std::span<const Word> numbers_;
  FaultSlot& faults_;
  Poller poller_;
  Words words_;
  Words totals_;
  std::map<std::pair<Word, std::int64_t>, Word> saved_;
  std::vector<PendingRemoval> removals_;
};

}  // namespace

void interpret(const Function& kernel, const Arguments& arguments, FaultSlot& faults) {
  const std::optional<Function> guarded = passes::guard_indices(kernel, arguments.signature(), Builder::Mode::literal);
  const Function& function = guarded ? *guarded : kernel;
  arguments.resources().prepare_writes();
  Interpreter(function, arguments, faults).run(function.body, {});
}

}  // namespace lacuna::detail::ir
