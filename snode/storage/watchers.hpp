#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "core/recorder.hpp"

namespace lacuna::detail {

/// What is about to happen to a tree.
struct TreeChange {
  Change change = Change::none;
  std::vector<int> fields{};  ///< the fields written, each given by its first member
};

/// The watchers of a tree may need its present contents, so they hear of each change first. Safe from any thread.
class Watchers {
 public:
  class Watcher {
   public:
    virtual void before_change(TreeStorage& tree, const TreeChange& change) = 0;

   protected:
    ~Watcher() = default;
  };

  [[nodiscard]] bool empty() const { return is_empty_; }

  void notify(TreeStorage& tree, const TreeChange& change) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [watcher, mutes] : mutes_) {
      if (mutes == 0) watcher->before_change(tree, change);
    }
  }

  void add(Watcher& watcher) {
    edit([&] { mutes_.try_emplace(&watcher); });
  }
  void remove(Watcher& watcher) {
    edit([&] { mutes_.erase(&watcher); });
  }

  /// Hides changes that will be undone from the present watchers. The two calls nest.
  void mute() {
    edit([&] {
      for (auto& [watcher, mutes] : mutes_) ++mutes;
    });
  }
  void unmute() {
    edit([&] {
      for (auto& [watcher, mutes] : mutes_) mutes = std::max(mutes - 1, 0);
    });
  }

 private:
  template <class Edit>
  void edit(const Edit& change) {
    const std::scoped_lock lock(mutex_);
    change();
    is_empty_ = mutes_.empty();
  }

  std::mutex mutex_;
  std::map<Watcher*, int> mutes_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace lacuna::detail
