#include "numerics/differences/captures.hpp"

#include <ranges>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail::differences {
namespace {

/// Data and control dependences between the variables of a trace.
class Dependences {
  using Action = Record::Step;
  using Marks = std::vector<bool>;

 public:
  explicit Dependences(const Records& records) : variables_(records.variable_count) {
    const std::span<const std::uint32_t> firsts = records.first_results;
    std::size_t next = 0;
    lines_.reserve(firsts.size());
    for (std::size_t index = 0; index < firsts.size(); ++index) {
      const Record& record = records.list[index];
      lines_.push_back({record.step, std::span(records.operands).subspan(next, record.operand_count), firsts[index],
                        index + 1 < firsts.size() ? firsts[index + 1] : variables_});
      next += record.operand_count;
    }
  }

  /// For each variable, whether it depends on any loop counter or loaded index that the coordinate is computed from.
  [[nodiscard]] Marks varying_with(std::uint32_t coordinate) const {
    Marks marks = sources_of(coordinate);
    // A serial loop can carry a value back to an earlier line.
    while (spread(marks)) continue;
    return marks;
  }

 private:
  struct Line {
    Action action;
    std::span<const std::uint32_t> operands;
    std::uint32_t first_result;
    std::uint32_t end_result;

    [[nodiscard]] auto results() const { return std::views::iota(first_result, end_result); }
    [[nodiscard]] bool is_loop() const {
      return action == Action::for_ || action == Action::parallel_for || action == Action::for_each;
    }
    [[nodiscard]] bool opens() const {
      return is_loop() || action == Action::if_ || action == Action::while_ || action == Action::with_rule ||
             action == Action::derivative || action == Action::unguarded_derivative;
    }
  };

  [[nodiscard]] Marks sources_of(std::uint32_t coordinate) const {
    Marks needed(variables_);
    Marks sources(variables_);
    needed[coordinate] = true;
    for (const Line& line : lines_ | std::views::reverse) {
      if (line.action == Action::assign && needed[line.operands[0]]) needed[line.operands[1]] = true;
      const bool is_source = line.is_loop() || (line.action == Action::load && !line.operands.empty());
      for (const std::uint32_t result : line.results()) {
        if (!needed[result]) continue;
        sources[result] = is_source;
        if (is_source) continue;
        for (const std::uint32_t operand : line.operands) needed[operand] = true;
      }
    }
    return sources;
  }

  /// Marks what depends on the marked variables. Returns whether an assignment marked a new variable.
  bool spread(Marks& marks) const {
    // For each open construct: the variables below this number are older than a condition that varies.
    std::vector<std::uint32_t> older{0};
    std::vector<std::uint32_t> starts{0};
    bool has_grown = false;
    for (const Line& line : lines_) {
      const bool varies = std::ranges::any_of(line.operands, [&](std::uint32_t operand) { return marks[operand]; });
      if (line.opens()) {
        older.push_back(older.back());
        starts.push_back(line.first_result);
      } else if (line.action == Action::end && older.size() > 1) {
        older.pop_back();
        starts.pop_back();
      } else if (line.action == Action::assign && !marks[line.operands[0]]) {
        marks[line.operands[0]] = varies || line.operands[0] < older.back();
        has_grown = has_grown || marks[line.operands[0]];
      }
      if (!varies) continue;
      if (line.opens() || line.action == Action::while_condition) older.back() = starts.back();
      for (const std::uint32_t result : line.results()) marks[result] = true;
    }
    return has_grown;
  }

  std::uint32_t variables_;
  std::vector<Line> lines_;
};

}  // namespace

Captures::Captures(Variables cell)
    : tracer_(active_tracer()), cell_(cell), first_own_(tracer_ != nullptr ? tracer_->records().variable_count : 0) {}

Variable Captures::trace(const Term& term, Variables operands, Borders borders) {
  const std::size_t earlier = tracer_ != nullptr ? tracer_->records().operands.size() : 0;
  const Variable value = trace_term(term, operands, cell_, borders);  // which throws outside a kernel
  note(term, std::span(tracer_->records().operands).subspan(earlier));
  return value;
}

void Captures::note(const Term& term, std::span<const std::uint32_t> operands) {
  const bool is_read = term.source() != nullptr;
  if (!std::holds_alternative<Term::Call>(term.action) && !(is_read && !term.source()->data)) return;
  for (const std::uint32_t operand : operands) {
    if (operand >= first_own_ || (is_read && std::ranges::count(cell_, operand, &Variable::number) > 0)) continue;
    for (std::size_t axis = 0; axis < cell_.size(); ++axis) {
      if (term.offset[axis] != 0) used_away_[axis].push_back(operand);
    }
  }
}

void Captures::require_uniform() const {
  std::optional<Dependences> dependences;
  for (std::size_t axis = 0; axis < cell_.size(); ++axis) {
    if (used_away_[axis].empty()) continue;
    if (!dependences) dependences.emplace(tracer_->records());
    const std::vector<bool> varies = dependences->varying_with(cell_[axis].number);
    if (std::ranges::none_of(used_away_[axis], [&](std::uint32_t variable) { return varies[variable]; })) continue;
    fail(
        "{}: a stencil is differenced or shifted along axis {}, but holds a traced value that depends on the cell; "
        "write `k * s` or Stencil::from_function in place of `k[p] * s`, or multiply by the value afterwards",
        tracer_->arguments().describe(), axis);
  }
}

}  // namespace lacuna::detail::differences
