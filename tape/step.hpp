#pragma once

#include <map>
#include <set>

#include "snode/storage/tree_image.hpp"
#include "tape/data/datum.hpp"
#include "tape/data/kept.hpp"
#include "tape/ranks/stage_flow.hpp"

namespace lacuna::detail {

class BackwardPass;
class ForwardPass;
class Path;

/// One entry of a tape.
class Step {
 public:
  struct Edge {
    DatumKey input;
    DatumKey output;
    bool is_reread = false;
  };

  explicit Step(std::string name) : name(std::move(name)) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// `is_on_path` says whether a seeded output depends on any of the step's outputs.
  virtual void reverse(BackwardPass& pass, bool is_on_path) = 0;
  /// A forward pass first rewinds the steps, from the last to the first, to undo their changes to trees.
  virtual void rewind(ForwardPass& /*pass*/) const {}
  /// Gives the outputs their tangents, and tells the pass's ForwardRun all that it would have heard of the step.
  virtual void forward(ForwardPass& pass) = 0;
  virtual void list_kept(std::vector<Kept>& /*kept*/) const {}
  virtual void count_shares(ShareCounts& /*shares*/) const {}
  /// Called before the path crosses this step, to add dependences that the step's edges do not show.
  virtual void obstruct(Path& /*path*/) const {}
  /// The step's name, with its source location if that is known.
  [[nodiscard]] virtual std::string place() const { return name; }
  /// In a step whose flow is `common`: the outputs that are each rank's own all the same.
  [[nodiscard]] virtual std::set<DatumKey> own_outputs() const { return {}; }
  /// How a parallel loop finds the elements of its inputs, where that is known.
  [[nodiscard]] virtual std::map<DatumKey, Lookup> lookups() const { return {}; }

  std::string name;  ///< empty for the tape's own bookkeeping
  int label = -1;
  std::vector<DatumKey> inputs;
  std::vector<DatumKey> outputs;
  /// The inputs on which each output depends differentiably.
  std::vector<Edge> edges;
  bool replaces_outputs = false;
  /// Whether the outputs may depend on floats that the host computed.
  bool takes_host_floats = false;
  RankFlow rank_flow = RankFlow::local;
};

/// What a tree held before a change.
struct Undo {
  WeakDatum tree;
  TreeImage image;
  std::string description;

  [[nodiscard]] Kept kept() const { return {description, image.bytes()}; }
};

}  // namespace lacuna::detail
