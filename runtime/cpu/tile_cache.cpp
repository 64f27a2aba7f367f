#include "runtime/cpu/tile_cache.hpp"

#include <cstring>

#include <lacuna/core/error.hpp>

namespace lacuna::detail {
namespace {

constexpr std::int64_t smallest_cache_bytes = 256 << 10;
constexpr std::int64_t largest_first_cache_bytes = 2 << 20;
constexpr std::int64_t largest_cache_bytes = 128 << 20;
constexpr std::int64_t cache_bytes_a_window = 16;
constexpr std::int64_t fewest_tiles = 4;

/// A loose window costs as much as this many cells of a tile, beside its own cells.
constexpr std::int64_t cells_a_loose_window = 32;
/// One that goes to the backlog costs as much as this many in all.
constexpr std::int64_t cells_a_queued_window = 16;
constexpr std::int64_t directory_entries_a_loose_window = 256;

/// A tile that is opened on a forecast may never be wanted again, and its cells are seldom in the processor's cache.
constexpr std::int64_t dearer_on_a_forecast = 8;
/// Where the cache cannot hold what the loop keeps coming back to, a tile is evicted before it has paid.
constexpr std::int64_t dearer_when_thrashing = 4;

/// The directory's entry for a tile that is not open, which is never above 0.
struct ClosedTile {
  std::int32_t misses = 0;  ///< since it was last open
  bool was_evicted = false;

  static ClosedTile of(std::int32_t entry) { return {-entry / 2, entry % 2 != 0}; }
  [[nodiscard]] std::int32_t entry() const { return -(2 * misses + (was_evicted ? 1 : 0)); }
};

}  // namespace

void TileCache::begin(const TilePlan& plan, int lanes, const Setting& setting, std::byte* own_array,
                      LongSums& long_sums) {
  plan_ = &plan;
  long_sums_ = &long_sums;
  context_ = &setting.context;
  adds_in_place_ = adds_floats(plan) && own_array != nullptr &&
                   own_array == setting.resources[plan.components[0].resource].array->data();
  lanes_ = lanes;
  tile_bytes_ = plan.tile_bytes();
  std::int64_t tile_cells = 1;
  std::int64_t window_cells = 1;
  for (int axis = 0; axis < plan.axes; ++axis) {
    tile_cells *= tile_extents_[axis] = plan.extent(axis);
    window_cells *= window_extents_[axis] = plan.span[axis] + 1;
  }
  transfer_.begin(plan, setting.resources, own_array != nullptr ? nullptr : setting.locks, own_array,
                  context_->memory());
  queues_windows_ = window_cells == 1 && transfer_.queues_cells();
  price_ = divide_up(tile_cells, queues_windows_ ? cells_a_queued_window : cells_a_loose_window + window_cells);
  const std::int64_t for_the_work = saturating_product(setting.iterations, plan.windows * cache_bytes_a_window);
  const std::int64_t for_all_threads = std::min(for_the_work, context_->memory()->limit() / 8);
  most_bytes_ = std::clamp(for_all_threads / setting.threads, smallest_cache_bytes, largest_cache_bytes);

  directory_.begin(plan.axes);
  is_missing = {};
  free_places_.clear();
  listed_.clear();
  retired_.clear();
  next_evicted_ = 0;
  windows_ = saturating_product(setting.iterations, plan.windows) / setting.threads;
  used_bytes_ = credit_ = misses_ = evictions_ = reopenings_ = 0;
  const std::int64_t first_bytes =
      own_array != nullptr || plan.combiner != Op::add ? 0 : std::min(most_bytes_, largest_first_cache_bytes);
  reserve(std::max(first_bytes / tile_bytes_, fewest_tiles));
  used_bytes_ = tile_bytes_;  // the dummy
}

/// Each lane of a miss may take a tile, while those that it evicts are still in use.
void TileCache::reserve(std::int64_t tiles) {
  const std::int64_t bytes = (1 + tiles + lanes_) * tile_bytes_;
  if (memory_.bytes() < bytes) {
    Allocation larger(context_->memory(), bytes, purpose(), Contents::undefined);
    if (used_bytes_ > 0) std::memcpy(larger.data(), memory_.data(), used_bytes_);
    memory_ = std::move(larger);
  }
  cells = memory_.data();
  capacity_ = tiles;
}

std::string_view TileCache::purpose() const {
  return plan_->use == TilePlan::Use::sums ? "a scatter" : "a copy of the cells that it samples";
}

void TileCache::serve_misses(int lanes) {
  // Loose windows come in crowds, and would otherwise wait for memory one after another.
  const bool expects_loose_windows = retired_.size() > 1 && !queues_windows_;
  close_retired();
  for (int lane = 0; expects_loose_windows && lane < lanes; ++lane) {
    if (is_missing[lane] != 0) transfer_.prefetch({base_of(lane), window_extents_});
  }
  for (int lane = 0; lane < lanes; ++lane)
    places[lane] = std::exchange(is_missing[lane], 0) != 0 ? place_for(base_of(lane)) : 0;
}

void TileCache::drain_window(int lanes) {
  Lanes asking{};
  int count = 0;
  for (int lane = 0; lane < lanes; ++lane) {
    if (std::exchange(is_missing[lane], 0) != 0) asking[count++] = lane;
  }
  if (count == 0) return;
  if (!long_sums_->restart_timer(count)) return look_at(base_of(asking[long_sums_->choose(count)]));
  for (int index = 0; adds_in_place_ && index < count; ++index) look_at(base_of(asking[index]));
}

/// A drain empties the real cells, and then moves the window's sums there from its tile, if it has one.
void TileCache::look_at(const Cell& base) {
  std::uint64_t key = plan_->components[0].resource;
  for (int axis = 0; axis < plan_->axes; ++axis) key = LongSum::hash(key) + static_cast<std::uint64_t>(base[axis]);
  if (!long_sums_->is_worth_draining(key)) return;

  const TileTransfer::Area window{base, window_extents_};
  transfer_.drain(cells, window, *long_sums_);
  if (const std::int32_t place = listed_place_of(base); place > 0) transfer_.flush(cells + place, window);
}

void TileCache::give_up() noexcept {
  directory_.begin(plan_->axes);
  places = {};
}

void TileCache::finish() {
  close_retired();
  for (const OpenTile& tile : listed_) transfer_.close(cells + tile.place, tile.area);
  transfer_.finish();
}

void TileCache::close_retired() {
  if (adds_floats(*plan_)) long_sums_->count_closings(std::ssize(retired_));
  for (const OpenTile& tile : retired_) {
    const bool is_queued = queues_windows_ && tile.area.extents == window_extents_;
    is_queued ? transfer_.close_cell(cells + tile.place, tile.area.corner)
              : transfer_.close(cells + tile.place, tile.area);
    free_places_.push_back(tile.place);
  }
  retired_.clear();
}

Cell TileCache::tile_of(Cell cell) const {
  for (int& coordinate : cell) coordinate >>= plan_->box_shift();
  return cell;
}

std::int32_t TileCache::listed_place_of(const Cell& base) const {
  const std::int32_t* const entry = directory_.find(tile_of(base));
  if (entry == nullptr || *entry < 1) return 0;
  Cell within = base;
  for (int& coordinate : within) coordinate &= plan_->box() - 1;
  return *entry + plan_->place_of(within);
}

std::int32_t TileCache::place_for(const Cell& base) {
  const Cell tile = tile_of(base);
  const std::int32_t* const entry = directory_.find(tile);
  if ((entry != nullptr && *entry > 0) || ((entry != nullptr || cover(tile)) && open_tile(tile)))
    return listed_place_of(base);
  ++credit_;
  return retired_.emplace_back(open({base, window_extents_})).place;
}

/// If the directory would grow too large, the loop has moved far away, and the cache starts afresh there.
bool TileCache::cover(const Cell& tile) {
  TileDirectory::Box box = directory_.box_with(tile);
  const bool starts_afresh = box.entries > most_bytes_ / 16;
  if (starts_afresh) box = directory_.box_around(tile);
  const std::int64_t cost =
      box.entries / directory_entries_a_loose_window + (starts_afresh ? std::ssize(listed_) * price_ : 0);
  if (credit_ < cost + price_) return false;
  credit_ -= cost;
  directory_.reset(box, context_->memory(), purpose());
  if (starts_afresh) {
    retired_.insert(retired_.end(), listed_.begin(), listed_.end());
    listed_.clear();
    next_evicted_ = 0;
  }
  for (const OpenTile& listed : listed_) *directory_.find(tile_of(listed.area.corner)) = listed.place;
  return true;
}

bool TileCache::open_tile(const Cell& tile) {
  std::int32_t& entry = *directory_.find(tile);
  const auto is_full = [&] { return std::ssize(listed_) == capacity_; };
  const auto is_thrashing = [&] { return is_full() && reopenings_ >= fewest_tiles && 4 * reopenings_ > evictions_; };
  ClosedTile closed = ClosedTile::of(entry);
  ++closed.misses;
  ++misses_;
  const auto is_worth = [&](std::int64_t price) {
    const std::int64_t forecast = saturating_product(closed.misses, windows_) / misses_;
    return closed.misses >= 2 * price || forecast >= dearer_on_a_forecast * price;
  };
  if (is_thrashing() && is_worth(price_)) try_to_grow();
  if (!is_worth(is_thrashing() ? dearer_when_thrashing * price_ : price_)) {
    entry = closed.entry();
    return false;
  }
  if (closed.was_evicted) ++reopenings_;

  Cell corner = tile;
  for (int& coordinate : corner) coordinate *= plan_->box();
  const OpenTile opened = open({corner, tile_extents_});
  entry = opened.place;
  if (!is_full()) {
    listed_.push_back(opened);
    return true;
  }
  next_evicted_ %= listed_.size();
  retired_.push_back(std::exchange(listed_[next_evicted_++], opened));
  *directory_.find(tile_of(retired_.back().area.corner)) = ClosedTile{.was_evicted = true}.entry();
  ++evictions_;
  return true;
}

/// The order of the sums follows from the capacity, so in a deterministic context that must not follow from free
/// memory.
void TileCache::try_to_grow() {
  const std::int64_t tiles = std::min(2 * capacity_, most_bytes_ / tile_bytes_);
  if (tiles <= capacity_) return;
  try {
    reserve(tiles);
    evictions_ = reopenings_ = 0;
  } catch (const MemoryError&) {
    if (context_->options().deterministic) throw;
    most_bytes_ = capacity_ * tile_bytes_;
  }
}

TileCache::OpenTile TileCache::open(const TileTransfer::Area& area) {
  if (free_places_.empty()) {
    free_places_.push_back(static_cast<std::int32_t>(used_bytes_));
    used_bytes_ += tile_bytes_;
  }
  const OpenTile tile{free_places_.back(), area};
  free_places_.pop_back();
  transfer_.open(cells + tile.place, area);
  return tile;
}

}  // namespace lacuna::detail
