// The notes of the checks for races are kept with the array or tree that they are about, since making them costs more
// than the checks do. A launch takes them away while it runs. So another thread's launch on the same data makes its
// own, and a launch that fails, perhaps before it has cleared its marks, leaves none.
#pragma once

#include <map>

#include "codegen/passes/race_notes.hpp"
#include "codegen/trace/trace.hpp"
#include "core/recorder.hpp"

namespace lacuna::detail {

struct KeptRaceNotes {
  struct Stamps {
    Datum data;
    std::uint32_t loops_so_far = 0;
  };

  /// A node, a field and a member, as in a Resource.
  using Part = std::array<int, 3>;

  std::map<std::pair<Part, passes::RaceNotes::Subject>, Stamps> stamps;
  std::map<Part, Datum> marks;
};

class RaceNoteLoan {
 public:
  explicit RaceNoteLoan(Trace& trace) : trace_(trace) {}

  /// Each adds a resource and a number to the trace, as passes::RaceNotes describes, and gives the resource.
  int bind_stamps(int resource, passes::RaceNotes::Subject subject, int loops);
  int bind_marks(int resource);

  /// Call this if the launch succeeds.
  void give_back();

 private:
  using Home = std::atomic<std::shared_ptr<KeptRaceNotes>>;

  KeptRaceNotes& borrow(const ir::Resource& checked);
  int bind(const ir::Resource& checked, Datum& notes, ScalarType type);

  Trace& trace_;
  std::vector<std::pair<Home*, std::shared_ptr<KeptRaceNotes>>> borrowed_;
};

}  // namespace lacuna::detail
