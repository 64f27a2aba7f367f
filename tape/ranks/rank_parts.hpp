// In a cluster, each rank has its own copy of every array and Scalar. If the copies stand for one value, its gradient
// is either *whole* on each rank, or in *parts* that add up to it over the ranks. The adjoint of a sweep, of
// Cluster::sum and of Cluster::share needs the whole. That of a range loop, which is each rank's own, gives parts.
//
//     total = cluster.sum(mass)                     2. The parts of the gradient of `total` are summed.
//     for p: own += f(m[p] / total)                 1. Each rank adds its part to that.
//     loss = cluster.sum(own) + total * total       0. It is whole. Before it meets parts, all ranks but one drop it.
#pragma once

#include "tape/path.hpp"
#include "tape/ranks/ranks.hpp"

namespace lacuna::detail {

class BackwardPass;

/// Follows a backward pass, and keeps each gradient in the form that the next adjoint needs. Throws UsageError where it
/// cannot tell whether the ranks' copies are one value or many.
class RankParts {
 public:
  explicit RankParts(BackwardPass& pass) : pass_(pass) {}

  /// Without ranks, it refuses whatever would need them.
  void join(Ranks* ranks) { ranks_ = ranks; }
  void seed(const Datum& output, const Datum& gradient);

  /// Call these for each step: before the path crosses it, after that, and after its adjoint.
  void make_outputs_whole(const Step& step, const Path::Nodes& nodes);
  void before_adjoint(const Step& step, const Path::Nodes& nodes);
  void after_adjoint(const Step& step);

  /// Call this once all steps are reversed. Gives the data whose gradients are each rank's own.
  [[nodiscard]] std::set<DatumKey> finish(const Path::Nodes& nodes);

 private:
  /// Where the terms of a gradient came from.
  struct Terms {
    bool from_own_work = false;
    bool from_common_work = false;
    bool from_own_seed = false;     ///< a loss that differs between the ranks, whose sum is differentiated
    bool from_common_seed = false;  ///< a loss that is the same on all
    bool from_custom_rule = false;  ///< the user's, of a distributed field, which may give either form
    bool is_split = false;          ///< They were whole, and only rank 0 has kept them.

    [[nodiscard]] bool has_own() const { return from_own_work || from_own_seed; }
    [[nodiscard]] bool has_common() const { return from_common_work || from_common_seed; }
    [[nodiscard]] bool are_parts() const { return has_own() || is_split; }
    [[nodiscard]] bool are_whole() const { return has_common() && !are_parts(); }
    /// Returns whether that changed anything.
    bool add(const Terms& more);
    bool operator==(const Terms&) const = default;
  };

  /// The parts that a gradient had before the adjoint of a common step.
  struct SetAside {
    Datum datum;
    Terms terms;
    std::shared_ptr<ArrayState> parts;
    std::optional<std::string> whole{};  ///< for an output, the bytes of their sum
  };

  void make_whole(const Step& step, const Datum& output);
  [[nodiscard]] bool needs_sum(const Step& step, const Datum& output);
  void split(const Datum& datum);
  void enter_own_work(const Step& step, const Path::Nodes& nodes);
  void cross_common(const Datum& input);
  [[nodiscard]] bool cross(const Step& step, const Datum& input, const Datum& output);
  void take_seeds_as_own();
  void note_lookups(const Step& step);

  [[nodiscard]] bool is_shared_among_many() const { return ranks_ != nullptr && ranks_->size() > 1; }
  void require_convertible(const Datum& datum) const;
  SetAside& set_aside(const Datum& datum);
  void sum_gradient(const Datum& datum);
  void clear_gradient(const Datum& datum);

  BackwardPass& pass_;
  Ranks* ranks_ = nullptr;
  std::map<DatumKey, Terms> terms_;
  std::map<DatumKey, Lookup> lookups_;
  std::vector<SetAside> set_aside_;
  bool relies_on_common_seed_ = false;
};

}  // namespace lacuna::detail
