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

/// An array, a field, or a tree's topology. With neither an array nor a tree, it stands for all that lies between the
/// input and the output of a scan, which has no derivative.
struct Datum {
  std::shared_ptr<ArrayState> array{};
  std::shared_ptr<TreeStorage> tree{};
  int field = -1;  ///< of a struct, its first member
};

/// Each includes those before it.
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
  /// Of an overwrite of part of an array: the positions from `first` on.
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// Of an overwrite: zeroes the same places of a derivative of the target. For a topology, it is given the tree.
  std::function<void(const Datum&)> erase{};
};

/// How the output of a Rule follows one input. Both maps are linear, and leave their argument as it is.
struct Partial {
  using Map = std::function<ArrayHandle(const ArrayHandle&)>;

  std::shared_ptr<ArrayState> input;  ///< Null for a constant.
  Map forward = std::identity();      ///< From a tangent of the input to its share in that of the output.
  Map backward = std::identity();     ///< The transpose of that.
};

/// An operation of the host that brings its own first derivatives. Tokens stand for matrices among its data.
struct Rule {
  std::string_view name;
  std::shared_ptr<ArrayState> output;  ///< New. It becomes differentiable if an input is.
  std::vector<Partial> partials;
  /// If the maps call functions of the user, this calls them once, so that a tape can keep what they read.
  std::function<void()> probe{};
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
  /// Returns a share in the object, through which a tape counts these bytes once nothing else has the object.
  virtual std::shared_ptr<const void> hold(std::shared_ptr<const void> object, std::string_view what,
                                           std::int64_t bytes) = 0;
  /// Called after a copy between fields.
  virtual void note_copied(const HostOperation& operation) = 0;
  /// Called before the host reads values or a topology.
  virtual void note_read(const Datum& datum) = 0;
  /// Called as well if the values go to the caller, who may compute with them.
  virtual void note_host_value(const Datum& datum) = 0;
  /// Called before a solve, with the number that its Preparation has.
  virtual void note_preparation(std::uint64_t serial, std::string_view solver) = 0;
  /// Whether this is a step of a checkpoint.
  [[nodiscard]] virtual bool is_repeated() const = 0;
  /// Some of an operation's arguments, which tell one run of it from another.
  virtual void note_arguments(std::span<const std::byte> bytes) = 0;
  /// Throws UsageError if an operation whose result turns on rounding errors must give the same one again.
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

/// Whether this thread is in Tape::backward.
LACUNA_EXPORT bool& is_going_backward();

/// What a Rule's maps capture in place of a large object, so that `bytes_held` can count it.
template <class T>
std::shared_ptr<T> held_by_tape(std::shared_ptr<T> object, std::string_view what, std::int64_t bytes) {
  if (!object || !is_differentiating()) return object;
  return {active_differentiation()->hold(object, what, bytes), object.get()};
}

/// While this lives, whatever is differentiating on this thread hears of nothing.
class Unrecorded {
 public:
  Unrecorded() : outer_(std::exchange(active_differentiation(), nullptr)) {}
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;
  ~Unrecorded() { active_differentiation() = outer_; }

  [[nodiscard]] bool hides_anything() const { return outer_ != nullptr; }

  /// Calls `work` in plain sight.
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
/// `count` elements of the host that are about to be written, without their padding.
LACUNA_EXPORT void note_elements(const void* elements, std::int64_t count, ElementLayout layout);

/// Before a scan reads one array and replaces the other.
LACUNA_EXPORT void note_scan(std::string_view operation, const std::shared_ptr<ArrayState>& source,
                             const std::shared_ptr<ArrayState>& target);

}  // namespace lacuna::detail
