#include "core/handle_watch.hpp"

#include <algorithm>
#include <new>
#include <span>

#include "core/tracing.hpp"

namespace lacuna::detail {

HandleWatch* active_handle_watch() noexcept {
  HandleWatch* const watch = HandleWatch::current();
  return watch != nullptr && active_tracer() != nullptr && !watch->is_idle() ? watch : nullptr;
}

void note_read(HandleWatch& watch, const void* handle) noexcept {
  try {
    watch.read(handle);
  } catch (const std::bad_alloc&) {
    watch.lose_track();
  }
}

void note_change(HandleWatch& watch, const void* handle, const HandleTarget* before,
                 const HandleTarget* after) noexcept {
  try {
    watch.change(handle, before, after);
  } catch (const std::bad_alloc&) {
    watch.lose_track();
  }
}

HandleWatch*& HandleWatch::current() {
  thread_local HandleWatch* watch = nullptr;
  return watch;
}

bool HandleWatch::Value::is_surely(const Value& other) const {
  return !doubt && !other.doubt && target.object == other.target.object && target.part == other.target.part;
}

void HandleWatch::reset() {
  regions_.clear();
  uses_.clear();
  undecided_.clear();
  refusal_.reset();
  has_lost_track_ = false;
}

HandleWatch::Use& HandleWatch::use_of(const void* handle) {
  const auto own = std::span(uses_).subspan(regions_.back().first_use);
  const auto found = std::ranges::find(own, handle, &Use::handle);
  return found != own.end() ? *found : uses_.emplace_back(Use{handle});
}

std::optional<HandleWatch::Doubt> HandleWatch::doubt_of(const void* handle) const {
  const auto found = std::ranges::find_if(undecided_, [&](const auto& each) { return each.first == handle; });
  return found != undecided_.end() ? std::optional(found->second) : std::nullopt;
}

void HandleWatch::set_doubt(const void* handle, std::optional<Doubt> doubt) {
  std::erase_if(undecided_, [&](const auto& each) { return each.first == handle; });
  if (doubt) undecided_.emplace_back(handle, *doubt);
}

/// Makes the handle undecided.
HandleWatch::Doubt HandleWatch::doubt_about(const Use& use, const Region& region) {
  const Value& entry = *use.on_entry;
  const Doubt doubt{use.now.doubt ? use.now.doubt->location : region.location,
                    entry.doubt ? entry.doubt->was_empty : entry.target.object == nullptr};
  set_doubt(use.handle, doubt);
  return doubt;
}

void HandleWatch::read(const void* handle) {
  if (const std::optional<Doubt> doubt = doubt_of(handle); doubt && !refusal_) refusal_ = doubt->location;
  if (regions_.empty()) return;
  Use& use = use_of(handle);
  use.reads_entry_value |= !use.is_assigned;
}

void HandleWatch::change(const void* handle, const HandleTarget* before, const HandleTarget* after) {
  const std::optional<Doubt> doubt = doubt_of(handle);
  set_doubt(handle, std::nullopt);
  if (regions_.empty()) return;
  Use& use = use_of(handle);
  // A handle that is made where an outer one was destroyed, as by `optional::emplace`, takes the outer one's place.
  if (!use.on_entry && before == nullptr) use.is_local = true;
  if (!use.on_entry && !use.is_local) use.on_entry = use.on_other_side = {*before, doubt};
  use.is_assigned = true;
  use.is_destroyed = after == nullptr;
  if (after != nullptr) use.now = {*after};
  if (use.is_local && use.is_destroyed) uses_.erase(uses_.begin() + (&use - uses_.data()));
}

void HandleWatch::open(Runs runs, int location) { regions_.push_back({runs, location, uses_.size()}); }

void HandleWatch::switch_sides() {
  for (Use& use : std::span(uses_).subspan(regions_.back().first_use)) {
    if (std::exchange(use.is_local, false)) use.on_entry = use.now;
    if (!use.on_entry || use.is_destroyed) continue;
    if (!use.now.is_surely(*use.on_entry)) doubt_about(use, regions_.back());
    use.on_other_side = std::exchange(use.now, *use.on_entry);
    use.is_assigned_on_other_side = std::exchange(use.is_assigned, false);
  }
}

void HandleWatch::close() {
  const Region region = regions_.back();
  regions_.pop_back();
  const auto first = uses_.begin() + static_cast<std::ptrdiff_t>(region.first_use);
  closing_.assign(first, uses_.end());
  uses_.erase(first, uses_.end());
  for (Use& use : closing_) {
    if (use.on_entry && !use.is_destroyed && region.runs != Runs::once && !use.now.is_surely(use.on_other_side)) {
      use.now.doubt = doubt_about(use, region);
      if (region.runs == Runs::any_number_of_times && use.reads_entry_value && !refusal_)
        refusal_ = use.now.doubt->location;
    }
    if (!regions_.empty()) hand_outward(use, region.runs);
  }
  closing_.clear();
}

void HandleWatch::hand_outward(const Use& inner, Runs runs) {
  Use& outer = use_of(inner.handle);
  outer.reads_entry_value |= inner.reads_entry_value && !outer.is_assigned;
  if (!inner.on_entry && !inner.is_local) return;
  if (!outer.on_entry && inner.is_local) outer.is_local = true;
  if (!outer.on_entry && !outer.is_local) outer.on_entry = outer.on_other_side = *inner.on_entry;
  outer.now = inner.now;
  outer.is_destroyed = inner.is_destroyed;
  outer.is_assigned |= inner.is_assigned && (inner.is_assigned_on_other_side || inner.is_local || runs == Runs::once);
}

std::optional<int> HandleWatch::refusal() const {
  if (has_lost_track_) throw std::bad_alloc();
  if (refusal_) return refusal_;
  const auto survivor = std::ranges::find_if(undecided_, [](const auto& each) { return !each.second.was_empty; });
  return survivor != undecided_.end() ? std::optional(survivor->second.location) : std::nullopt;
}

}  // namespace lacuna::detail
