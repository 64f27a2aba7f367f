#pragma once

#include <map>

#include "codegen/tape/datum.hpp"
#include "snode/tree_image.hpp"

namespace lacuna::detail {

class BackwardPass;
class Path;

/// Something that a tape keeps.
struct Kept {
  std::string what;
  std::int64_t bytes;
  const void* identity = nullptr;  ///< of something that several steps may share
};

/// How many shares in each array a tape has.
using ShareCounts = std::map<const ArrayState*, long>;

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

  /// `is_on_path` says whether any of its outputs leads to a seed.
  virtual void reverse(BackwardPass& pass, bool is_on_path) = 0;
  virtual void list_kept(std::vector<Kept>& /*kept*/) const {}
  virtual void count_shares(ShareCounts& /*shares*/) const {}
  /// Called before the path crosses it, for values that take a way which its edges do not show.
  virtual void obstruct(Path& /*path*/) const {}
  /// Its name, with its place in the source if that is known.
  [[nodiscard]] virtual std::string place() const { return name; }

  std::string name;  ///< empty for the tape's own bookkeeping
  int label = -1;
  std::vector<DatumKey> inputs;
  std::vector<DatumKey> outputs;
  /// Which inputs each output has a derivative by.
  std::vector<Edge> edges;
  bool replaces_outputs = false;
  /// Whether its outputs may depend on floats that the host computed.
  bool takes_host_floats = false;
};

/// What a tree held before a change.
struct Undo {
  WeakDatum tree;
  TreeImage image;
  std::string description;

  [[nodiscard]] Kept kept() const { return {description, image.bytes()}; }
};

}  // namespace lacuna::detail
