// Describes a tape to the user: its contents, its table and its graph.
#include <fmt/format.h>

#include "tape/tape_state.hpp"

namespace lacuna {
namespace detail {
namespace {

/// The labels around a step, outermost first.
std::vector<int> labels_of(const TapeState& tape, int innermost) {
  std::vector<int> path;
  for (int label = innermost; label >= 0; label = tape.labels()[label].parent) path.insert(path.begin(), label);
  return path;
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text)
    result += letter == '\n'                    ? "\\n"
              : letter == '"' || letter == '\\' ? std::string{'\\', letter}
                                                : std::string{letter};
  return result + '"';
}

/// Each write makes a new node for its datum, so the graph has no cycle.
class GraphWriter {
 public:
  explicit GraphWriter(const TapeState& tape) : tape_(tape) {}

  std::string run() {
    for (const auto& step : tape_.steps()) {
      if (!step->name.empty()) add_step(*step);
    }
    enter({});
    return "digraph tape {\n" + nodes_ + edges_ + "}\n";
  }

 private:
  void add_line(const std::string& line) { nodes_ += fmt::format("{:{}}{}\n", "", 2 * open_.size() + 2, line); }

  void enter(const std::vector<int>& path) {
    while (open_.size() > path.size() || !std::equal(open_.begin(), open_.end(), path.begin())) {
      open_.pop_back();
      add_line("}");
    }
    while (open_.size() < path.size()) {
      const int label = path[open_.size()];
      add_line(fmt::format("subgraph cluster_{} {{", label));
      open_.push_back(label);
      add_line(fmt::format("label = {};", in_quotes(tape_.labels()[label].name)));
    }
  }

  int add_node(std::string_view text, std::string_view look) {
    add_line(fmt::format("n{} [label = {}{}];", count_, in_quotes(text), look));
    return count_++;
  }

  int add_version(DatumKey datum) {
    const Path::Node& node = tape_.nodes().at(datum);
    return versions_[datum] = add_node(node.description, node.has_gradient ? "" : ", style = dashed");
  }

  void add_step(const Step& step) {
    enter(labels_of(tape_, step.label));
    const int own = add_node(step.name, ", shape = box");
    for (const DatumKey input : std::set(step.inputs.begin(), step.inputs.end())) {
      edges_ += fmt::format("  n{} -> n{};\n", versions_.contains(input) ? versions_[input] : add_version(input), own);
    }
    for (const DatumKey output : std::set(step.outputs.begin(), step.outputs.end())) {
      edges_ += fmt::format("  n{} -> n{};\n", own, add_version(output));
    }
  }

  const TapeState& tape_;
  std::string nodes_;
  std::string edges_;
  std::vector<int> open_;
  std::map<DatumKey, int> versions_;
  int count_ = 0;
};

/// The arrays that only the tape keeps alive, such as the temporaries of expressions, with their derivatives.
std::vector<Kept> list_own_arrays(const TapeState& tape) {
  ShareCounts shares;
  for (const auto& step : tape.steps()) step->count_shares(shares);
  std::vector<Kept> kept;
  for (const auto& [key, node] : tape.nodes()) {
    const std::shared_ptr<ArrayState>& array = node.datum.array();
    if (!array || (node.is_internal && array->size() == 1)) continue;
    // The user cannot ask for a token's derivatives, so they count as the tape's even if the token has other owners.
    if (!array->is_token() && array.use_count() > 1 + shares[array.get()]) continue;
    for (const auto& part : {array, array->existing(Role::gradient), array->existing(Role::tangent)}) {
      const std::shared_ptr<Allocation> memory = part ? part->place().owned : nullptr;
      if (memory && memory->bytes() > 0)
        kept.push_back({(part == array ? "" : "a derivative of ") + node.description, memory->bytes(), memory.get()});
    }
  }
  return kept;
}

}  // namespace
}  // namespace detail

std::vector<TapeItem> Tape::contents() const {
  std::vector<TapeItem> items;
  if (!state_) return items;
  std::set<const void*> seen;
  const auto add = [&](const std::vector<detail::Kept>& kept, const std::string& step) {
    for (const auto& [what, bytes, identity] : kept) {
      if (identity == nullptr || seen.insert(identity).second) items.push_back({what, step, bytes});
    }
  };
  const auto holdings = state_->holdings().list();
  auto holding = holdings.begin();
  for (std::size_t position = 0; position < state_->steps().size(); ++position) {
    const detail::Step& step = *state_->steps()[position];
    std::string name;
    for (const int label : detail::labels_of(*state_, step.label)) name += state_->labels()[label].name + " / ";
    std::vector<detail::Kept> kept;
    step.list_kept(kept);
    for (; !step.name.empty() && holding != holdings.end() && holding->first <= position; ++holding)
      kept.push_back(holding->second);
    add(kept, name + (step.name.empty() ? "a later change" : step.name));
  }
  for (; holding != holdings.end(); ++holding) add({holding->second}, "the recording");
  add(detail::list_own_arrays(*state_), "the recording");
  return items;
}

std::int64_t Tape::bytes_held() const {
  std::int64_t bytes = 0;
  for (const TapeItem& item : contents()) bytes += item.bytes;
  return bytes;
}

std::string Tape::table() const {
  const std::vector<TapeItem> items = contents();
  std::size_t width = 4;
  for (const TapeItem& item : items) width = std::max(width, item.step.size());
  std::string text = fmt::format("{:>14}  {:{}}  what\n", "bytes", "step", width);
  for (const TapeItem& item : items)
    text += fmt::format("{:>14}  {:{}}  {}\n", item.bytes, item.step, width, item.what);
  return text + fmt::format("{:>14}  in all\n", bytes_held());
}

std::string Tape::graphviz() const { return detail::GraphWriter(recording("Tape::graphviz")).run(); }

}  // namespace lacuna
