#pragma once

namespace lacuna::detail {

/// Supplies the storage for race checks. Each call adds a resource with the same coordinates as `resource`, and a
/// number, to the launch's arguments.
class RaceNotes {
 public:
  /// The upper bits of a stamp say which loop wrote it. Loops are numbered from 1, so that stamps need no clearing.
  static constexpr int loop_bits = 24;

  /// What a set of stamps records: which iteration used each element, or which won the contest to store it.
  enum class Subject { uses, winners };

  struct Stamps {
    int resource;    ///< holds u64
    int first_loop;  ///< a u32 parameter: the first of `loops` loop numbers that no stamp has used yet
  };

  struct Marks {
    int resource;  ///< holds bytes that are 0, and must be left 0
    int count;     ///< an i64 parameter: the number of those bytes when the launch begins
  };

  virtual Stamps stamps(int resource, Subject subject, int loops) = 0;
  virtual Marks marks(int resource) = 0;

 protected:
  ~RaceNotes() = default;
};

}  // namespace lacuna::detail
