#include "distributed/launch/common_values.hpp"

#include "codegen/autodiff/local_derivatives.hpp"
#include "codegen/ir/kernel_ir.hpp"
#include "codegen/passes/promote.hpp"
#include "core/entry_batch.hpp"
#include "core/fail.hpp"
#include "distributed/blocks/block_level.hpp"
#include "distributed/ranks/elements.hpp"
#include "runtime/execution/changes.hpp"
#include "runtime/launch/launcher.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail::distributed {
namespace {

/// The result depends neither on how the array is stored, nor on the other members of its structs.
void add_elements(Fingerprint& fingerprint, const Resource& member) {
  const ArrayState& array = *member.array;
  const std::size_t bytes = member.element.bytes();
  const std::size_t stride = array.layout().bytes;
  fingerprint.add(array.extents());
  if (array.is_packed() && bytes == stride) return (void)fingerprint.add_bytes({array.data(), array.size() * bytes});
  const Packet elements = elements_of(array);
  Packet values;
  for (std::size_t start = 0; start < elements.size(); start += stride)
    append_all(values, std::span(elements).subspan(start + member.member_offset, bytes));
  fingerprint.add_bytes(values);
}

bool may_change(const Footprint& footprint, const Resources& resources, int resource) {
  for (int other = 0; other < std::ssize(footprint); ++other) {
    const bool is_of_same_tree = resources[other].is_in_tree() && resources[other].tree == resources[resource].tree;
    if ((other == resource || is_of_same_tree) && change_of(footprint[other]) != Change::none) return true;
  }
  return false;
}

/// Each rank has that of the entries which it added itself.
bool is_gradient_of_entries(const Resources& resources, int resource) {
  return std::ranges::any_of(resources.list, [&](const Resource& builder) {
    const std::shared_ptr<EntryBatch> batch = builder.log ? builder.log->batch() : nullptr;
    return batch && batch->token()->has_gradient() &&
           std::ranges::count(batch->gradient(), resources[resource].array) > 0;
  });
}

std::string text_of(Type type, Word word) {
  if (type == Type::f32) return fmt::to_string(static_cast<float>(float_value(type, word)));
  if (type == Type::f64) return fmt::to_string(float_value(type, word));
  return is_signed(type) ? fmt::to_string(static_cast<std::int64_t>(word)) : fmt::to_string(word);
}

}  // namespace

void add_cells(Fingerprint& fingerprint, TreeStorage& tree, int node, std::span<const int> fields) {
  const NodeInfo& info = tree.node(node);
  Packet contents;
  for (const Container& container : tree.lists().containers(node)) {
    const std::int64_t active = count_active(tree, node, container);
    if (active == 0) continue;
    contents.clear();
    append(contents, container.first_cell);
    if (active < info.container_cells)
      for_each_active(tree, node, container, [&](std::int64_t index) { append(contents, index); });
    for (const int field : fields) {
      const FieldInfo& values = tree.structure().fields[field];
      for (int component = 0; component < values.element.components; ++component) {
        std::byte* const first = tree.values(field, component, first_place(info, container.number));
        pack_run({first, values.stride, info.container_cells, values.element.scalar}, contents);
      }
    }
    fingerprint.add_bytes(contents);
  }
}

void study_trace(const CompiledKernel& kernel, const Trace& trace) {
  (void)trace.arguments.context().service<Launcher>().derivations().analyze<InputsByTree>(kernel, [&] {
    const Signature signature = trace.arguments.signature();
    const ir::Function literal = passes::promote(trace.records, Constants(trace.arguments.numbers().size()), signature);
    return reach::find_common_inputs(autodiff::expand_local_derivatives(literal), signature);
  });
}

bool CommonValues::is_distributed(int tree) const {
  const auto& trees = arguments_.resources().trees;
  return tree >= 0 && tree < std::ssize(trees) && trees[tree]->distribution() != nullptr;
}

/// A kernel whose trace has not been studied has only its parameters compared.
void CommonValues::add_numbers(const CompiledKernel& traced) {
  const auto& inputs = arguments_.context().service<Launcher>().derivations().analyze<InputsByTree>(traced, [&] {
    InputsByTree found = reach::find_common_inputs(traced.ir->function, arguments_.signature());
    for (reach::CommonInputs& each : found) each.code.clear();
    return found;
  });
  for (int tree = 0; tree < std::ssize(inputs); ++tree) {
    if (!is_distributed(tree)) continue;
    values_[{Key::Kind::code, tree}] = {Fingerprint().add_bytes(std::as_bytes(std::span(inputs[tree].code))).value()};
    for (int count = 0; const auto& [position, type] : inputs[tree].numbers)
      values_[{Key::Kind::number, tree, count++}] = {normalize(type, arguments_.numbers()[position]), type};
  }
}

std::set<int> CommonValues::add_data(const InputsByTree& inputs, std::span<const Footprint* const> earlier) {
  const Resources& resources = arguments_.resources();
  std::set<int> late;
  for (int tree = 0; tree < std::ssize(inputs); ++tree) {
    if (!is_distributed(tree)) continue;
    for (const int resource : inputs[tree].measured)
      values_[{Key::Kind::extents, resource}] = {Fingerprint().add(resources.extents(resource)).value()};
    for (const int resource : inputs[tree].read) {
      if (is_distributed(resources[resource].tree) || is_gradient_of_entries(resources, resource)) continue;
      const auto changes_it = [&](const Footprint* stage) { return may_change(*stage, resources, resource); };
      std::ranges::any_of(earlier, changes_it) ? void(late.insert(resource)) : add_contents(resource);
    }
  }
  return late;
}

void CommonValues::add_contents(int resource) {
  const Resources& resources = arguments_.resources();
  const Resource& data = resources[resource];
  const Key key{Key::Kind::contents, resource};
  if (values_.contains(key)) return;
  Fingerprint fingerprint;
  if (data.array) add_elements(fingerprint, data);
  if (data.field >= 0) {
    for (const std::vector<std::byte>& constant : resources.field(resource).constants) fingerprint.add_bytes(constant);
  }
  if (data.is_in_tree())
    add_cells(fingerprint, resources.tree(resource), data.node, std::span(&data.field, data.field >= 0 ? 1 : 0));
  values_[key] = {fingerprint.value()};
}

std::uint64_t CommonValues::hash() const {
  Fingerprint fingerprint;
  for (const auto& [key, common] : values_) fingerprint.add(static_cast<std::int64_t>(common.bits));
  return fingerprint.value();
}

void CommonValues::refuse_difference(Communicator& ranks) const {
  Packet own;
  for (const auto& [key, common] : values_) {
    append(own, key);
    append(own, common.bits);
  }
  const std::vector<Packet> all = ranks.gather(own);
  ranks.attempt([&] {
    for (int rank = 0; rank < ranks.size(); ++rank) {
      for (PacketReader reader(all[rank]); !reader.is_done();) {
        const auto known = values_.find(reader.read<Key>());
        const auto bits = reader.read<std::uint64_t>();
        if (known == values_.end() || known->second.bits == bits) continue;
        const auto& [key, common] = *known;
        const std::string values = key.kind == Key::Kind::number ? fmt::format("it is {} here and {} on rank {}",
                                                                               text_of(common.type, common.bits),
                                                                               text_of(common.type, bits), rank)
                                                                 : fmt::format("rank {} has another", rank);
        fail(
            "{} sweeps a distributed tree, or changes one outside its loops, and {} differs between the ranks: {}. "
            "Give "
            "all ranks the same, as Cluster::gather and Cluster::sum do, or use a range loop for a rank's own data",
            arguments_.describe(), name_of(key), values);
      }
    }
  });
  ranks.check();
}

std::string CommonValues::name_of(const Key& key) const {
  if (key.kind == Key::Kind::code) return "the code";
  if (key.kind == Key::Kind::number) return "a number that it uses";
  const Resource& data = arguments_.resources()[key.subject];
  if (data.array && data.array->is_internal()) return "a variable that it keeps between its loops";
  return arguments_.resources().describe(key.subject);
}

}  // namespace lacuna::detail::distributed
