#include "runtime/launch/race_note_loan.hpp"

namespace lacuna::detail {
namespace {

KeptRaceNotes::Part part_of(const Resource& resource) { return {resource.node, resource.field, resource.member}; }

/// Makes an unbounded field of zeros. Smaller notes get larger blocks, which keeps the hash table short.
Datum make_note_tree(int axes, ScalarType type, ContextState& context) {
  constexpr Cell small_blocks[] = {{64, 1, 1, 1}, {8, 8, 1, 1}, {4, 4, 4, 1}, {2, 2, 4, 4}};
  constexpr Cell large_blocks[] = {{1024, 1, 1, 1}, {32, 32, 1, 1}, {8, 8, 16, 1}, {4, 4, 8, 8}};
  const int bytes = size_of(type);
  const std::vector<std::byte> zero(bytes);
  Structure structure{.axes = axes};
  const int top = structure.add_node(0, NodeKind::hash, {});
  const int node = structure.add_node(top, NodeKind::dense, (bytes == 1 ? large_blocks : small_blocks)[axes - 1]);
  const int field = structure.add_field(
      node, {.name = "the check for races", .element = {type, 1}, .constants = {zero, zero}, .stride = bytes});
  structure.arrange();
  return {{}, make_private_tree(std::move(structure), context.shared_from_this())->tree, field};
}

/// Notes remain at every cell that a tree has ever used, so they would grow without bound as the active cells move.
bool has_outgrown(const TreeStorage& notes, const TreeStorage& checked) {
  constexpr std::int64_t most_times_larger = 16;
  constexpr std::int64_t negligible_bytes = 4 << 20;
  return notes.bytes_held() > most_times_larger * checked.bytes_held() + negligible_bytes;
}

std::int64_t count_cells(const Datum& notes) {
  if (notes.array) return notes.array->size();
  const NodeInfo& node = notes.tree->node(notes.tree->structure().fields[notes.field].node);
  return notes.tree->pool(node.pool).extent() * node.block_cells;
}

}  // namespace

KeptRaceNotes& RaceNoteLoan::borrow(const Resource& checked) {
  Home& home = checked.array ? checked.array->race_notes : arguments_.resources().trees[checked.tree]->race_notes();
  const auto found = std::ranges::find_if(borrowed_, [&](const auto& each) { return each.first == &home; });
  if (found != borrowed_.end()) return *found->second;
  std::shared_ptr<KeptRaceNotes> notes = home.exchange(nullptr);
  return *borrowed_.emplace_back(&home, notes ? std::move(notes) : std::make_shared<KeptRaceNotes>()).second;
}

int RaceNoteLoan::bind(const Resource& checked, Datum& notes, ScalarType type) {
  if (checked.is_in_tree()) {
    if (!notes.tree || has_outgrown(*notes.tree, *arguments_.resources().trees[checked.tree]))
      notes = make_note_tree(checked.axes, type, arguments_.context());
    return arguments_.bind_in_tree(notes.tree, notes.tree->structure().fields[notes.field].node, notes.field);
  }
  if (!notes.array) {
    notes.array = std::make_shared<ArrayState>(checked.array->context(), ElementType{type, 1}, checked.array->extents(),
                                               "the check for races, which {.independent = true} turns off");
  }
  return arguments_.bind(ArrayHandle(notes.array));
}

int RaceNoteLoan::bind_stamps(int resource, RaceNotes::Subject subject, int loops) {
  const Resource checked = arguments_.resources()[resource];
  KeptRaceNotes::Stamps& stamps = borrow(checked).stamps[{part_of(checked), subject}];
  if (stamps.loops_so_far + loops >= 1U << RaceNotes::loop_bits) stamps = {};
  arguments_.add_number(stamps.loops_so_far + 1);
  stamps.loops_so_far += loops;
  return bind(checked, stamps.data, ScalarType::u64);
}

int RaceNoteLoan::bind_marks(int resource) {
  const Resource checked = arguments_.resources()[resource];
  Datum& marks = borrow(checked).marks[part_of(checked)];
  const int bound = bind(checked, marks, ScalarType::u8);
  arguments_.add_number(count_cells(marks));
  return bound;
}

void RaceNoteLoan::give_back() {
  for (auto& [home, notes] : borrowed_) home->exchange(std::move(notes));
  borrowed_.clear();
}

}  // namespace lacuna::detail
