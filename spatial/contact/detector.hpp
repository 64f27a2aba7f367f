#pragma once

#include "spatial/contact/near_pairs.hpp"

namespace lacuna::detail::contact {

/// The collision queries of one surface. It remembers its last answers by the positions that they were for, so a
/// repeated query costs one comparison. Nothing may write to the arrays that it is given.
class Detector {
 public:
  Detector(Context& context, Surface surface, const Margins& margins);
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  /// The result lasts until the next call.
  [[nodiscard]] const NearPairs& near_pairs(const Points& x);
  [[nodiscard]] double safe_share(const Points& x, const Points& step);
  /// Whether all of the way between the two is safe.
  [[nodiscard]] bool is_clear(const Points& from, const Points& to);

  /// Names two primitives and what is wrong with them, or is empty. Where no safe steps have led, and nothing
  /// intersects, it gives what `find_buried` says.
  [[nodiscard]] std::string intersection_or_touch(const Points& x, const std::function<std::string()>& find_buried);
  /// Tells that safe steps have led here from positions with no intersection.
  void trust(const Points& x) { trusted_ = x; }
  void distrust() { trusted_.reset(); }

  /// Throws NumericalError for a node that no query could take.
  void require_finite(const Points& x) const { (void)still(x); }
  [[nodiscard]] bool are_equal(const Points& a, const Points& b) const;

 private:
  [[nodiscard]] Sweep still(const Points& x) const { return {context_, surface_, x, zeros_}; }

  Context& context_;
  Surface surface_;
  Margins margins_;
  BroadPhase broad_phase_;
  Points zeros_;
  std::optional<NearPairs> near_pairs_;
  std::optional<Points> trusted_;
};

}  // namespace lacuna::detail::contact
