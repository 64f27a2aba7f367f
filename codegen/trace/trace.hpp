// What running a kernel's lambda leaves behind. Every launch makes one, so it is flat and reuses its memory.
#pragma once

#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include <lacuna/codegen/trace/recording.hpp>

#include "codegen/ir/resources.hpp"
#include "codegen/ir/type.hpp"
#include "codegen/trace/trace_memory.hpp"
#include "core/handle_watch.hpp"

namespace lacuna::detail {

/// One step of a trace: three-address code over mutable variables, with markers for control flow. Variables are
/// numbered in the order in which records make them, after `failed_conversion`.
struct Record {
  /// Whether a `conversion` has failed in this iteration. A node with no bounds has no cell to send the result to, so
  /// writes to one are skipped from then on.
  static constexpr std::uint32_t failed_conversion = 0;

  enum class Step : std::uint8_t {
    zero,
    number,  // the next of the trace's numbers; the flag is its NumberKind
    copy,
    assign,  // target, source
    operation,
    conversion,
    extent,  // the flag is the axis
    load,
    store,   // the target is the first variable of the load that found the place
    atomic,  // likewise; a flag other than 0 is one more than the only component that it changes
    fetch,   // likewise
    effect,  // any other instruction with a resource or a message; the flag is its immediate
    if_,
    else_,
    while_,  // its operand, and the last of a for_, is a variable that stops the loop
    while_condition,
    for_,
    parallel_for,  // the flag says `independent`, here and for for_each
    for_each,
    with_rule,         // it makes the arguments of its first region
    derivative,        // the same; the operation says which, and the flag counts the inputs
    hasty_derivative,  // the same, with Care::hasty
    yield,             // ends a region of those, and makes the arguments of the next or else the results
    end,
  };

  Step step = Step::end;
  Op op = Op::constant;
  ScalarType type = ScalarType::boolean;
  std::uint8_t flag = 0;
  std::int32_t target = -1;  ///< a resource
  std::uint32_t operand_count = 0;

  /// Graphs renumber exactly these targets, so a step whose target is anything else must be listed.
  [[nodiscard]] bool targets_resource() const {
    const bool targets_message = step == Step::effect && (op == Op::print || op == Op::check);
    return target >= 0 && step != Step::store && step != Step::atomic && step != Step::fetch && !targets_message;
  }
};

/// A branch or loop that is being recorded.
///
/// `break_` and `continue_` leave no jump in the trace. They set flags, and whatever follows them in the loop's body
/// goes into *guards*: branches on `skipping` that close with the region they are in.
struct Construct {
  bool continued = false;  ///< it closes together with the one before it
  bool is_guard = false;
  bool holds_jump = false;
  int watched_regions = 1;             ///< a `while_` has one more for its body, once it comes to that
  std::optional<Variable> stopped{};   ///< of a serial loop
  std::optional<Variable> skipping{};  ///< of a loop's body
};

class Trace {
 public:
  /// `identity` must differ from that of recent traces: it exposes a Var that has outlived its own.
  void begin(ContextState& context, const std::string& kernel, std::uint32_t identity);

  /// Ends the recording, and adds to `signature` what the compiler needs to know of the resources. Throws UsageError
  /// if a loop or a branch has rebound a handle.
  void seal();

  /// Lets go of the resources.
  void release();

  /// Adds a record that makes `results` variables, and returns the first.
  Variable add(Record record, Variables operands, int results);
  Variable add_number(ScalarType type, ir::Word word, NumberKind kind);
  /// The same for a record that opens a construct.
  Variable open(Record record, Variables operands, int results, std::source_location where, Construct construct = {});
  /// Ends a region of a construct that has several.
  Variable divide(Record::Step marker, Variables operands, int results = 0);
  void close();
  [[nodiscard]] bool is_at_top_level() const { return open_constructs_.empty(); }

  [[nodiscard]] HandleWatch& handles() { return handles_; }
  [[nodiscard]] TraceMemory& memory() { return memory_; }

  /// A new Bool that is false.
  Variable add_flag() { return add({.step = Record::Step::zero}, {}, 1); }
  /// Call this at the start of the body of the loop that was just opened.
  void allow_jumps() { open_constructs_.back().skipping = add_flag(); }
  void jump(Jump jump);

  /// Each gives the position of a resource or a message, adding it if it is new.
  int bind(const FieldHandle& field);
  int bind(const NodeHandle& node);
  int bind(const ArrayHandle& array, int member = 0);
  int bind(const std::shared_ptr<EntryLog>& log);
  int bind_in_tree(const std::shared_ptr<TreeStorage>& storage, int node, int field);
  int bind(ir::Message message);
  void mark_written(Variable place);
  void mark_written(int resource) { resources_.list[resource].written = true; }

  /// For kernels that are derived from this one: all of it but the records. It points to the same name.
  [[nodiscard]] Trace outline() const;
  void set_written(int resource, bool written) { resources_.list[resource].written = written; }
  /// The rows of the table for `save` and `restore`.
  void set_saved_rows(std::int64_t rows) { saved_rows_ = rows; }
  [[nodiscard]] std::int64_t saved_rows() const { return saved_rows_; }

  /// For graphs, which release a copy of a finished trace, bind other resources to it and seal it again. `positions`
  /// says where each resource of the recorded trace is now.
  void renumber_resources(const Trace& recorded, std::span<const int> positions);
  void set_number(int position, ir::Word word) { numbers_[position] = word; }
  void rename(const std::string& kernel) { kernel_ = &kernel; }

  [[nodiscard]] ContextState& context() const { return *context_; }
  [[nodiscard]] const std::string& kernel() const { return *kernel_; }
  [[nodiscard]] const ir::Resources& resources() const { return resources_; }
  [[nodiscard]] std::span<const ir::Word> numbers() const { return numbers_; }

  [[nodiscard]] std::span<const std::source_location> locations() const { return locations_; }
  /// Together with `numbers`, these three decide the compiled code. They hold no address and no name.
  [[nodiscard]] std::span<const Record> records() const { return records_; }
  [[nodiscard]] std::span<const std::uint32_t> operands() const { return operands_; }
  [[nodiscard]] std::span<const std::int32_t> signature() const { return signature_; }
  /// For each record, the number of the first variable that it makes, or would make.
  [[nodiscard]] std::span<const std::uint32_t> first_results() const { return first_results_; }
  [[nodiscard]] std::uint32_t variable_count() const { return variable_count_; }

  /// For messages: "kernel 'name'", followed by the place in the source of the given construct, if any.
  [[nodiscard]] std::string describe(int location = -1) const;
  static constexpr std::string_view description_start = "kernel '";

 private:
  struct Load {
    std::uint32_t variable;
    int resource;
  };

  void require_own(Variable variable) const;
  void open_guard();
  void close_guards();
  void close_innermost();
  int add_resource(ir::Resource resource, const ContextState& owner);

  ContextState* context_ = nullptr;
  const std::string* kernel_ = nullptr;
  std::uint32_t identity_ = 0;
  std::uint32_t variable_count_ = 0;
  std::int64_t saved_rows_ = 0;
  std::vector<Record> records_;
  std::vector<std::uint32_t> operands_;
  std::vector<std::uint32_t> first_results_;
  std::vector<std::int32_t> signature_;
  std::vector<ir::Word> numbers_;
  std::vector<std::source_location> locations_;  // one for each record that opens a construct
  std::vector<Construct> open_constructs_;
  std::vector<Load> loads_;
  ir::Resources resources_;
  HandleWatch handles_;
  TraceMemory memory_;
};

/// For messages: "file.cpp:12".
std::string describe_source(std::source_location where);

}  // namespace lacuna::detail
