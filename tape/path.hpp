#pragma once

#include <map>

#include "tape/data/obstacle.hpp"
#include "tape/step.hpp"

namespace lacuna::detail {

/// Follows a tape backward from its seeds, to find the steps on which the seeded outputs depend.
class Path {
 public:
  /// What a tape knows of a Datum.
  struct Node {
    WeakDatum datum;
    std::string description;
    bool is_internal;
    bool is_nameless;
    bool has_gradient = false;  ///< A matrix builder can gain a gradient late.
    bool is_used = false;       ///< A kernel may also name a datum and do nothing with it.
    bool is_written = false;
    bool is_input = false;  ///< Its first use reads it.
  };

  using Nodes = std::map<DatumKey, Node>;

  /// Notes that a seeded output depends on the datum, through `obstacle` if one is given.
  void add(DatumKey datum, const std::shared_ptr<const Obstacle>& obstacle = nullptr);
  [[nodiscard]] bool reaches(DatumKey datum) const { return reached_.contains(datum); }
  /// The obstacle between a reached datum and the seed, or null if there is none.
  [[nodiscard]] const std::shared_ptr<const Obstacle>& obstacle_after(DatumKey datum) const {
    return reached_.at(datum);
  }
  /// The earliest step so far that is on the path and takes floats from the host.
  [[nodiscard]] const std::optional<std::string>& host_consumer() const { return host_consumer_; }

  /// Moves back across the step, and returns whether the step is on the path. Throws UsageError if a gradient would
  /// have to pass an obstacle.
  bool cross(const Step& step, const Nodes& nodes);
  /// The edges of the step last crossed that lead to a seed.
  [[nodiscard]] std::span<const Step::Edge> live_edges() const { return live_edges_; }

 private:
  using Reached = std::map<DatumKey, std::shared_ptr<const Obstacle>>;

  Reached reached_;
  std::vector<Step::Edge> live_edges_;
  std::optional<std::string> host_consumer_;
};

}  // namespace lacuna::detail
