#pragma once

namespace lacuna::detail::passes {

/// Where the checks for races keep their notes. Each call adds a resource with the coordinates of the one that is
/// given, and a number of the launch.
class RaceNotes {
 public:
  /// The upper bits of a stamp say which loop wrote it. Loops are numbered from 1, so that stamps need no clearing.
  static constexpr int loop_bits = 24;

  /// What a set of stamps records: who has used each element, or who has won its contest.
  enum class Subject { uses, winners };

  struct Stamps {
    int resource;    ///< of u64
    int first_loop;  ///< the parameter, a u32, that has the first of `loops` numbers which no stamp has yet
  };

  struct Marks {
    int resource;  ///< of bytes that are 0, and must be left so
    int count;     ///< the parameter, an i64, that says how many bytes there are as the launch begins
  };

  virtual Stamps stamps(int resource, Subject subject, int loops) = 0;
  virtual Marks marks(int resource) = 0;

 protected:
  ~RaceNotes() = default;
};

}  // namespace lacuna::detail::passes
