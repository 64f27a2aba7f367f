// Follows the handles that a kernel's lambda rebinds, to find those whose target would depend on how the kernel runs.
//
// A handle is *undecided* after a branch that may leave it with either of two targets, and after a loop that changes
// its target, since the loop may not run. A kernel is refused if it reads an undecided handle, if such a handle
// outlives the lambda, or if a loop both changes a handle and reads the target that an earlier iteration would have
// left. So a body may do as it likes with its own handles, may undo a swap, and may assign an outer handle before each
// use.
#pragma once

#include <optional>
#include <vector>

#include <lacuna/core/watched_handle.hpp>

namespace lacuna::detail {

class LACUNA_EXPORT HandleWatch {
 public:
  /// How often a region runs when the kernel comes to it.
  enum class Runs { once, at_most_once, any_number_of_times };

  /// The watch of the trace that this thread began last.
  static HandleWatch*& current();

  void reset();
  [[nodiscard]] bool is_idle() const { return regions_.empty() && undecided_.empty(); }

  /// `location` is what `refusal` gives for this region.
  void open(Runs runs, int location);
  [[nodiscard]] int innermost_location() const { return regions_.back().location; }
  /// Begins the other side of a branch.
  void switch_sides();
  void close();

  /// Each may throw std::bad_alloc.
  void read(const void* handle);
  void change(const void* handle, const HandleTarget* before, const HandleTarget* after);
  void lose_track() noexcept { has_lost_track_ = true; }

  /// Once the lambda has returned: the location of a region that rebinds a handle in a way that no trace can follow.
  /// Throws std::bad_alloc after `lose_track`.
  [[nodiscard]] std::optional<int> refusal() const;

 private:
  struct Doubt {
    int location;
    bool was_empty;  ///< a scratch handle, whose last target the program cannot be relying on
  };

  struct Value {
    HandleTarget target;
    std::optional<Doubt> doubt{};

    [[nodiscard]] bool is_surely(const Value& other) const;
  };

  /// What one region has done with one handle.
  struct Use {
    const void* handle;
    bool is_local = false;
    bool is_destroyed = false;
    bool reads_entry_value = false;
    bool is_assigned = false;  ///< on every path through the present side
    bool is_assigned_on_other_side = false;
    std::optional<Value> on_entry{};  ///< known from the first change on
    Value now{};
    Value on_other_side{};  ///< at the end of the other side of a branch, or if the region does not run
  };

  struct Region {
    Runs runs;
    int location;
    std::size_t first_use;
  };

  Use& use_of(const void* handle);
  [[nodiscard]] std::optional<Doubt> doubt_of(const void* handle) const;
  void set_doubt(const void* handle, std::optional<Doubt> doubt);
  Doubt doubt_about(const Use& use, const Region& region);
  void hand_outward(const Use& inner, Runs runs);

  std::vector<Region> regions_;
  std::vector<Use> uses_;  // region by region
  std::vector<Use> closing_;
  std::vector<std::pair<const void*, Doubt>> undecided_;
  std::optional<int> refusal_;
  bool has_lost_track_ = false;
};

}  // namespace lacuna::detail
