// A loop writes to this rank's copy of data that others have too: a ghost block, or an array. What it changed is found
// by comparing the copy with a snapshot, and is then merged into the others in the way that the loop's writes call for.
#pragma once

#include <optional>

#include <lacuna/runtime/values/op.hpp>

#include "distributed/blocks/block_level.hpp"

namespace lacuna::detail::distributed {

struct Merge {
  enum class Kind {
    sum,      ///< Adds the difference.
    toggle,   ///< Flips the bits that differ.
    combine,  ///< By `combiner`, for which a term counted twice does no harm.
    store,    ///< Any one rank's value stays.
    update,   ///< The new value was computed from the old, so no other rank may have changed that.
    replay,   ///< The changes are dropped, and the loop's writes are repeated from a log (launch/replay.hpp).
    repeat,   ///< All ranks ran the same code, so any other that changed the value did so alike.
  };

  Kind kind;
  Op combiner = Op::add;
  /// The copy starts from the combiner's identity, and so needs no values and loses no digits.
  bool starts_empty = false;
  /// An element with any changed number travels whole, so that two ranks' values are never mixed.
  bool is_whole = false;
};

[[nodiscard]] Packet snapshot_of(std::span<const NumberRun> runs);
void fill_with_identity(std::span<const NumberRun> runs, Op combiner);

void pack_changes(std::span<const NumberRun> runs, const Packet& snapshot, const Merge& merge, Packet& packet);
/// Gives the position in the runs of a change that conflicts with another, if there is one. It is left out.
[[nodiscard]] std::optional<std::int64_t> merge_changes(std::span<const NumberRun> runs, const Merge& merge,
                                                        PacketReader& reader);
[[noreturn]] void report_race(std::string_view writer, std::string_view element);

}  // namespace lacuna::detail::distributed
