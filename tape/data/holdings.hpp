#pragma once

#include <map>

#include "tape/data/datum.hpp"
#include "tape/data/kept.hpp"

namespace lacuna::detail {

/// The matrices, factors and the like that a tape's rules have captured.
///
/// All the rules that capture an object do so through one shared reference to it. So if the object's use count is 1,
/// only the tape keeps it alive.
class Holdings {
 public:
  /// As Recorder::hold. `step` is the position that the tape's next step will have.
  std::shared_ptr<const void> hold(std::shared_ptr<const void> object, std::string_view what, std::int64_t bytes,
                                   std::size_t step) {
    Holding& holding = holdings_[object.get()];
    std::shared_ptr<const Share> share = holding.share.lock();
    if (share) return share;
    share = std::make_shared<const Share>(std::move(object));
    holding = {share, std::string(what), bytes, step};
    return share;
  }

  /// The objects that only the tape keeps alive, each with the position of its step.
  [[nodiscard]] std::multimap<std::size_t, Kept> list() const {
    std::multimap<std::size_t, Kept> kept;
    for (const auto& [address, holding] : holdings_) {
      const std::shared_ptr<const Share> share = holding.share.lock();
      if (share && share->use_count() == 1) kept.emplace(holding.step, Kept{holding.what, holding.bytes, address});
    }
    return kept;
  }

 private:
  using Share = std::shared_ptr<const void>;

  struct Holding {
    std::weak_ptr<const Share> share;
    std::string what;
    std::int64_t bytes = 0;
    std::size_t step = 0;
  };

  std::map<const void*, Holding> holdings_;
};

}  // namespace lacuna::detail
