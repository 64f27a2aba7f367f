#include "distributed/launch/replay.hpp"

#include "distributed/launch/distributed_tree.hpp"
#include "distributed/launch/shadows.hpp"
#include "distributed/ranks/elements.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::distributed {
namespace {

using Site = reach::WriteLog::Site;

/// An entry of the log. It travels with its terms after it.
struct Write {
  Site site;
  Cell cell;
};

void apply(const Site& site, ElementType element, std::span<const Word> terms, const auto& address_of) {
  const Type stored = to_type(element.scalar);
  const auto convert = [](Type from, Type to, Word word) { return from == to ? word : evaluate_cast(from, to, word); };
  for (int component = 0; component < element.components; ++component) {
    if (site.component >= 0 && site.component != component) continue;
    std::byte* const number = address_of(component);
    Word word = 0;
    std::memcpy(&word, number, size_of(stored));
    const Word old = convert(stored, site.type, normalize(stored, word));
    const Word term = terms[component];
    word =
        convert(site.type, stored, site.combiner == Op::select ? term : evaluate(site.combiner, site.type, old, term));
    std::memcpy(number, &word, size_of(stored));
  }
}

class Replay {
 public:
  Replay(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan)
      : ranks_(ranks), log_(stage.log()), resources_(stage.arguments().resources()) {
    for (const auto& logged : plan.logged) logged_.push_back(logged.first);
  }

  void run() {
    if (!ranks_.has_failed()) ranks_.attempt([&] { words_ = read_log(); });
    if (!log_.foreign_blocks.empty()) send_to_owners();
    for (const int resource : logged_) {
      if (resources_[resource].array) pass_around(resource);
    }
  }

 private:
  [[nodiscard]] std::vector<Word> read_log() const {
    int length = 0;
    resources_[log_.length].array->read(0, 1, &length);
    std::vector<Word> words(length);
    const Shadow shadow(resources_, log_.words);
    shadow.for_each_container([&](const Container& container, const std::byte* values) {
      const int first = container.first_cell[0];
      const auto count = std::min<std::int64_t>(shadow.node().container_cells, length - first);
      std::memcpy(&words[first], values, count * sizeof(Word));
    });
    return words;
  }

  /// Calls `visit(write, its coordinates, its terms)`.
  void for_each_write(const auto& visit) const {
    for (auto next = words_.begin(); next != words_.end();) {
      Write write{log_.sites[*next++], {}};
      const Resource& resource = resources_[write.site.resource];
      for (int axis = 0; axis < resource.axes; ++axis) write.cell[axis] = static_cast<int>(*next++);
      visit(write, std::span<const int>(write.cell).first(resource.axes), std::span(next, resource.element.components));
      next += resource.element.components;
    }
  }

  /// The ranks may number their resources differently, so a packet gives the position among those that are logged.
  [[nodiscard]] Packets pack() const {
    Packets packets;
    for_each_write([&](Write write, std::span<const int> index, std::span<const Word> terms) {
      const int resource = write.site.resource;
      if (resources_[resource].array) return;
      const std::optional<Cell> cell = resources_.node(resource).from_origin(index);
      if (!cell) return;  // the stage has reported that
      Packet& packet = packets[part_of(resources_.tree(resource))->owner_of(resources_[resource].node, *cell)];
      write.site.resource = static_cast<int>(std::ranges::find(logged_, resource) - logged_.begin());
      append(packet, Write{write.site, *cell});
      append_all(packet, terms);
    });
    return packets;
  }

  void send_to_owners() {
    Packets outgoing;
    if (!ranks_.has_failed()) ranks_.attempt([&] { outgoing = pack(); });
    for (const auto& incoming : ranks_.exchange(std::move(outgoing))) {
      ranks_.attempt([&] {
        for (PacketReader reader(incoming.second); !reader.is_done();) apply_to_field(reader);
      });
    }
  }

  void apply_to_field(PacketReader& reader) const {
    const auto write = reader.read<Write>();
    const Resource& field = resources_[logged_[write.site.resource]];
    const std::vector<Word> terms = values_of<Word>(reader.take(field.element.components * sizeof(Word)));
    TreeStorage& tree = *resources_.trees[field.tree];
    if (write.site.is_passive && !tree.is_active(field.node, write.cell)) return;
    const Place place = tree.activate(field.node, write.cell);
    apply(write.site, field.element, terms, [&](int component) { return tree.values(field.field, component, place); });
  }

  void pass_around(int resource) {
    ArrayState& array = *resources_[resource].array;
    for (int turn = 0; turn < ranks_.size(); ++turn) {
      Packet own;
      if (turn == ranks_.rank() && !ranks_.has_failed()) ranks_.attempt([&] { own = updated_elements(resource); });
      const Packet elements = ranks_.gather(own)[turn];
      ranks_.attempt([&] { set_elements(array, elements); });
    }
  }

  [[nodiscard]] Packet updated_elements(int resource) const {
    const Resource& member = resources_[resource];
    Packet elements = elements_of(*member.array);
    for_each_write([&](const Write& write, std::span<const int> index, std::span<const Word> terms) {
      const std::int64_t position = write.site.resource == resource ? member.array->position(index) : -1;
      if (position < 0) return;
      std::byte* const first = &elements[position * member.array->layout().bytes + member.member_offset];
      apply(write.site, member.element, terms,
            [&](std::int64_t component) { return first + component * size_of(member.element.scalar); });
    });
    return elements;
  }

  Communicator& ranks_;
  const reach::WriteLog& log_;
  const Resources& resources_;
  std::vector<int> logged_;
  std::vector<Word> words_;
};

}  // namespace

void log_writes_to(const TrackedStage& stage, int tree, const Blocks& blocks) {
  const Resources& resources = stage.arguments().resources();
  for (const auto& [resource, marks] : stage.log().foreign_blocks) {
    if (resources[resource].tree != tree) continue;
    for (const Cell& block : blocks) Shadow(resources, marks).mark(block);
  }
}

void replay_writes(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan) {
  if (!plan.logged.empty()) Replay(ranks, stage, plan).run();
}

}  // namespace lacuna::detail::distributed
