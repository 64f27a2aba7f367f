// How host operations make themselves known to whatever is differentiating on this thread.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <lacuna/core/array_handle.hpp>

namespace lacuna::detail {

class ContextState;
class TreeStorage;

/// An array, a field, or a tree's topology. A Datum with neither an array nor a tree stands for the inside of a scan:
/// the work between the scan's input and its output, which has no derivative.
struct Datum {
  std::shared_ptr<ArrayState> array{};
  std::shared_ptr<TreeStorage> tree{};
  int field = -1;  ///< for a field of structs, the first member
};

/// How much an operation may change. Each level includes the levels before it.
enum class Change {
  none,
  values,
  activation,  ///< of cells, which then read as they did before
  anything,    ///< in the whole tree
};

struct HostOperation {
  enum class Kind {
    overwrite,  ///< with constants
    copy,
    scan,  ///< One side is the Datum that stands for its inside.
  };

  std::string_view name;
  Kind kind = Kind::overwrite;
  Datum target{};
  Change change = Change::values;
  Datum source{};
  bool replaces_all = false;
  /// For an overwrite of part of an array: the first position, and how many follow.
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// For an overwrite: zeroes the same places in a derivative of the target. For a topology, the argument is the tree.
  std::function<void(const Datum&)> erase{};
};

/// The derivative of a Rule's output with respect to one input. Both maps are linear, and do not modify their argument.
struct Partial {
  using Map = std::function<ArrayHandle(const ArrayHandle&)>;

  std::shared_ptr<ArrayState> input;  ///< Null for a constant.
  Map forward = std::identity();      ///< From the input's tangent to its term in the output's tangent.
  Map backward = std::identity();     ///< The transpose of `forward`.
};

/// What a step's adjoint does to the gradients of arrays and Scalars in a cluster. See tape/ranks/rank_parts.hpp.
enum class RankFlow {
  local,    ///< Each rank passes on what it has.
  divided,  ///< Each rank gets its own part.
  common,   ///< All ranks need the whole gradient of the outputs, and get that of the inputs.
  shared,   ///< The parts of the output's gradient are summed.
};

/// An operation of the host that brings its own first derivatives. Tokens stand for matrices among its data.
struct Rule {
  std::string_view name;
  std::shared_ptr<ArrayState> output;  ///< New. It becomes differentiable if an input is.
  std::vector<Partial> partials;
  /// If the maps call the user's functions, `probe` calls each once, so that a tape can keep the data that they read.
  std::function<void()> probe{};
  RankFlow rank_flow = RankFlow::local;
};

class LACUNA_EXPORT Recorder {
 public:
  /// Called before the operation, once its arguments are checked. If it throws, the operation does not happen.
  virtual void note(const HostOperation& operation) = 0;
  /// Called after an overwrite or a copy of an array.
  virtual void note_written() = 0;
  /// Called after the operation.
  virtual void note_rule(Rule rule) = 0;
  /// Lets something, such as a private tree that a launch has used, live as long as the recording.
  virtual void keep(std::shared_ptr<const void> object) = 0;
  /// Returns a pointer that shares the object. A tape counts `bytes` once such pointers are the object's only owners.
  virtual std::shared_ptr<const void> hold(std::shared_ptr<const void> object, std::string_view what,
                                           std::int64_t bytes) = 0;
  /// Called after a copy between fields.
  virtual void note_copied(const HostOperation& operation) = 0;
  /// Called before the host reads values or a topology.
  virtual void note_read(const Datum& datum) = 0;
  /// Called as well if the values go to the caller, who may compute with them.
  virtual void note_host_value(const Datum& datum) = 0;
  /// Called before a solve, with the serial number of the solver's Preparation.
  virtual void note_preparation(std::uint64_t serial, std::string_view solver) = 0;
  /// Whether this is a step of a checkpoint.
  [[nodiscard]] virtual bool is_repeated() const = 0;
  /// Called with the arguments of an operation that tell one run of the operation from another.
  virtual void note_arguments(std::span<const std::byte> bytes) = 0;
  /// For an operation whose result depends on rounding errors. Throws UsageError if the result must be repeatable.
  virtual void require_unrepeated(std::string_view operation) const = 0;

 protected:
  Recorder() = default;
  Recorder(const Recorder&) = default;
  Recorder& operator=(const Recorder&) = default;
  ~Recorder() = default;
};

/// Null unless this thread is differentiating.
LACUNA_EXPORT Recorder*& active_differentiation();

[[nodiscard]] inline bool is_differentiating() { return active_differentiation() != nullptr; }

/// Whether this thread is in a step of a checkpoint.
[[nodiscard]] inline bool is_repeating() { return is_differentiating() && active_differentiation()->is_repeated(); }

/// Whether this thread is in a pass over a tape, in either direction.
LACUNA_EXPORT bool& is_going_backward();

/// A Rule's maps capture the result instead of a large object, so that Tape::bytes_held can count the object.
template <class T>
std::shared_ptr<T> held_by_tape(std::shared_ptr<T> object, std::string_view what, std::int64_t bytes) {
  if (!object || !is_differentiating()) return object;
  return {active_differentiation()->hold(object, what, bytes), object.get()};
}

/// While an Unrecorded lives, this thread's operations are hidden from whatever is differentiating.
class Unrecorded {
 public:
  Unrecorded() : outer_(std::exchange(active_differentiation(), nullptr)) {}
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;
  ~Unrecorded() { active_differentiation() = outer_; }

  [[nodiscard]] bool hides_anything() const { return outer_ != nullptr; }

  /// Calls `work` with recording turned back on.
  template <class Work>
  auto openly(const Work& work) const {
    const Unrecorded hide_again;
    active_differentiation() = outer_;
    return work();
  }

 private:
  Recorder* outer_;
};

/// These tell the active recorder, if there is one, and those of other threads.
LACUNA_EXPORT void note_rule(Rule rule);
LACUNA_EXPORT void note_host_value(ContextState& context, const Datum& datum);

/// These tell only the active recorder.
LACUNA_EXPORT void note_read(const Datum& datum);
LACUNA_EXPORT void note_arguments(std::span<const int> numbers);
inline void note_arguments(std::initializer_list<int> numbers) { note_arguments(std::span(numbers)); }
/// Notes `count` elements of the host that are about to be written, without their padding.
LACUNA_EXPORT void note_elements(const void* elements, std::int64_t count, ElementLayout layout);

/// Before a scan reads one array and replaces the other.
LACUNA_EXPORT void note_scan(std::string_view operation, const std::shared_ptr<ArrayState>& source,
                             const std::shared_ptr<ArrayState>& target);

}  // namespace lacuna::detail
