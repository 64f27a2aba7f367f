#pragma once

#include "tape/path.hpp"

namespace lacuna::detail {

/// Tracks NaN and infinity through a backward pass, to name the step that produced them when a later solve fails. The
/// search reads every gradient at every step, so it is used only to repeat a pass that has failed.
class NonFiniteSearch {
 public:
  /// Call these around each step that is on the path.
  void before(const Step& step, const Path::Nodes& nodes, BackwardPass& pass);
  void after(const Step& step, const Path::Nodes& nodes, BackwardPass& pass);

  /// The message to give if the current step fails, or nothing if the step received finite gradients.
  [[nodiscard]] const std::optional<std::string>& diagnosis() const { return diagnosis_; }

 private:
  std::map<DatumKey, std::string> origins_;  // of each gradient that is not finite
  std::optional<std::string> inherited_;     // the origin of a non-finite gradient that the current step received
  std::optional<std::string> diagnosis_;
};

}  // namespace lacuna::detail
