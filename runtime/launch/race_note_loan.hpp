// The stamps and marks of race checks, together called *notes*, cost more to allocate than to use. So they are kept
// with the array or tree that they describe, and a launch borrows them while it runs. A concurrent launch on the same
// data makes its own notes. A launch that fails does not return its notes, whose marks may not have been cleared.
#pragma once

#include <map>

#include "core/recorder.hpp"
#include "core/shared_slot.hpp"
#include "runtime/module/race_notes.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

struct KeptRaceNotes {
  struct Stamps {
    Datum data;
    std::uint32_t loops_so_far = 0;
  };

  /// A node, a field and a member, as in a Resource.
  using Part = std::array<int, 3>;

  std::map<std::pair<Part, RaceNotes::Subject>, Stamps> stamps;
  std::map<Part, Datum> marks;
};

class RaceNoteLoan {
 public:
  explicit RaceNoteLoan(Arguments& arguments) : arguments_(arguments) {}

  /// Each adds a resource and a number to the arguments, as RaceNotes describes, and returns the resource.
  int bind_stamps(int resource, RaceNotes::Subject subject, int loops);
  int bind_marks(int resource);

  /// Call this if the launch succeeds.
  void give_back();

 private:
  using Home = SharedSlot<KeptRaceNotes>;

  KeptRaceNotes& borrow(const Resource& checked);
  int bind(const Resource& checked, Datum& notes, ScalarType type);

  Arguments& arguments_;
  std::vector<std::pair<Home*, std::shared_ptr<KeptRaceNotes>>> borrowed_;
};

}  // namespace lacuna::detail
