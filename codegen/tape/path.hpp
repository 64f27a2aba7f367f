#pragma once

#include <map>

#include "codegen/tape/obstacle.hpp"
#include "codegen/tape/step.hpp"

namespace lacuna::detail {

/// Follows a tape backward from its seeds, to find which steps lead to them.
class Path {
 public:
  /// What a tape knows of a Datum.
  struct Node {
    WeakDatum datum;
    std::string description;
    bool is_internal;
    bool is_nameless;
    bool has_gradient = false;  ///< A matrix builder can come by one late.
    bool is_used = false;       ///< A kernel may also name a datum and do nothing with it.
    bool is_written = false;
  };

  using Nodes = std::map<DatumKey, Node>;

  /// Says that the datum leads to a seed, past this obstacle if one is given.
  void add(DatumKey datum, const std::shared_ptr<const Obstacle>& obstacle = nullptr);
  [[nodiscard]] bool reaches(DatumKey datum) const { return reached_.contains(datum); }
  /// Of a datum that it reaches. Null if the way to the seed is clear.
  [[nodiscard]] const std::shared_ptr<const Obstacle>& obstacle_after(DatumKey datum) const {
    return reached_.at(datum);
  }
  /// The earliest step so far that is on the path and takes floats from the host.
  [[nodiscard]] const std::optional<std::string>& host_consumer() const { return host_consumer_; }

  /// Moves to before the step, and returns whether that is on the path. Throws UsageError if a gradient would have to
  /// pass an obstacle.
  bool cross(const Step& step, const Nodes& nodes);

 private:
  using Reached = std::map<DatumKey, std::shared_ptr<const Obstacle>>;

  Reached reached_;
  std::optional<std::string> host_consumer_;
};

}  // namespace lacuna::detail
