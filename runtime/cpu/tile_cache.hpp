// One thread's tiles for one TilePlan, during one loop. Compiled code finds open tiles by itself, and comes here on a
// miss.
//
// A miss is served in one of two ways. Opening the whole tile is dear, and pays if more windows follow there. A *loose*
// window takes a tile's memory for its own cells alone, and is closed at the next miss. A tile is opened once its loose
// windows have cost about as much as it will, so whatever the order of the indices, the loop costs at most about twice
// what loose windows alone would. A crowded tile is opened sooner, if its share of the misses so far forecasts that it
// will pay.
//
// The cache starts small, and evicts its tiles in turn. It grows when evicted tiles are
// wanted again, as they are by unsorted particles, up to a limit that follows the size of the loop.
#pragma once

#include "runtime/cpu/tile_directory.hpp"
#include "runtime/cpu/tile_transfer.hpp"

namespace lacuna::detail {

inline bool adds_floats(const TilePlan& plan) {
  return plan.use == TilePlan::Use::sums && plan.combiner == Op::add && plan.type == ScalarType::f32;
}

class TileCache : public TileTable {
 public:
  struct Setting {
    const Resources& resources;
    ContextState& context;
    TileLocks* locks;  ///< null if one thread runs the loop
    int threads;       ///< that share the loop
    std::int64_t iterations;
  };

  TileCache() = default;
  TileCache(const TileCache&) = delete;
  TileCache& operator=(const TileCache&) = delete;

  /// Nothing but memory is kept from earlier loops. `own_array` is null, or the data of an array that no other thread
  /// uses. Throws MemoryError.
  void begin(const TilePlan& plan, int lanes, const Setting& setting, std::byte* own_array, LongSums& long_sums);
  /// Says that the thread is about to run this many iterations.
  void earn(std::int64_t iterations) { credit_ += iterations * plan_->windows; }

  /// Throws MemoryError.
  void serve_misses(int lanes);
  /// Answers the timer of the long sums, for the lanes that `is_missing` marks. Throws MemoryError.
  void drain_window(int lanes);
  /// After an error in `serve_misses`: sends these lanes, and all later ones, to the dummy tile.
  void give_up() noexcept;
  /// Closes every tile. Throws MemoryError.
  void finish();

  /// Whether `float`s go straight to the real array.
  [[nodiscard]] bool adds_in_place() const { return adds_in_place_; }
  [[nodiscard]] bool has_open_sums() const {
    return plan_->use == TilePlan::Use::sums &&
           (!listed_.empty() || !retired_.empty() || transfer_.backlog().is_used());
  }
  [[nodiscard]] std::int64_t bytes() const {
    return memory_.bytes() + directory_.bytes() + transfer_.backlog().bytes();
  }

 private:
  struct OpenTile {
    std::int32_t place;
    TileTransfer::Area area;
  };

  [[nodiscard]] Cell base_of(int lane) const {
    return {bases[0][lane], bases[1][lane], bases[2][lane], bases[3][lane]};
  }
  [[nodiscard]] std::int32_t place_for(const Cell& base);
  /// It is 0 if the base's tile is not open.
  [[nodiscard]] std::int32_t listed_place_of(const Cell& base) const;
  [[nodiscard]] Cell tile_of(Cell cell) const;
  /// These two give whether it was worth doing yet.
  [[nodiscard]] bool cover(const Cell& tile);
  [[nodiscard]] bool open_tile(const Cell& tile);
  [[nodiscard]] OpenTile open(const TileTransfer::Area& area);
  void look_at(const Cell& base);
  void try_to_grow();
  void reserve(std::int64_t tiles);
  void close_retired();
  [[nodiscard]] std::string_view purpose() const;

  const TilePlan* plan_ = nullptr;
  ContextState* context_ = nullptr;
  LongSums* long_sums_ = nullptr;
  bool adds_in_place_ = false;
  bool queues_windows_ = false;
  int lanes_ = 1;
  std::int64_t tile_bytes_ = 0;
  Cell tile_extents_{};
  Cell window_extents_{};
  TileTransfer transfer_;
  TileDirectory directory_{*this};

  Allocation memory_;
  std::int64_t used_bytes_ = 0;
  std::vector<std::int32_t> free_places_;
  std::vector<OpenTile> listed_;   // in the directory
  std::vector<OpenTile> retired_;  // not listed, but the lanes of the last miss may still use them
  std::size_t next_evicted_ = 0;

  std::int64_t capacity_ = 0;  // the most listed tiles for now
  std::int64_t most_bytes_ = 0;
  std::int64_t price_ = 1;      // of a tile, in loose windows
  std::int64_t credit_ = 0;     // the windows so far, less what the directory has cost
  std::int64_t windows_ = 0;    // this thread's share of the loop's
  std::int64_t misses_ = 0;     // within the directory
  std::int64_t evictions_ = 0;  // these two count from the last change of capacity
  std::int64_t reopenings_ = 0;
};

}  // namespace lacuna::detail
