#pragma once

#include "codegen/tape/path.hpp"

namespace lacuna::detail {

/// Follows NaN and infinity through a backward pass, to say which step made those that a solve then fails on. It reads
/// every gradient at every step, so it serves only to repeat a pass that has failed.
class NonFiniteSearch {
 public:
  /// Call these around each step that is on the path.
  void before(const Step& step, const Path::Nodes& nodes, BackwardPass& pass);
  void after(const Step& step, const Path::Nodes& nodes, BackwardPass& pass);

  /// What to say if the step that has begun fails, or nothing if it was given finite gradients.
  [[nodiscard]] const std::optional<std::string>& diagnosis() const { return diagnosis_; }

 private:
  std::map<DatumKey, std::string> origins_;  // of each gradient that is not finite
  std::optional<std::string> inherited_;     // the origin of one that the present step was given
  std::optional<std::string> diagnosis_;
};

}  // namespace lacuna::detail
