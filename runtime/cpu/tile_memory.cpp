#include "runtime/cpu/tile_memory.hpp"

#include "runtime/execution/inputs.hpp"

namespace lacuna::detail {

std::unique_ptr<TileWorker> TileMemory::take() {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) return std::make_unique<TileWorker>();
  std::unique_ptr<TileWorker> worker = std::move(spare_.back());
  spare_.pop_back();
  return worker;
}

void TileMemory::give_back(std::unique_ptr<TileWorker> worker) {
  std::int64_t bytes = worker->long_sums.bytes();
  for (const TileWorker::Part& part : worker->parts) bytes += part.cache.bytes() + part.copy.bytes();
  const std::int64_t most_kept =
      std::min<std::int64_t>(context_.memory()->limit() / 16, 128 << 20) / context_.threads();
  if (bytes > most_kept) return;
  const std::scoped_lock lock(mutex_);
  spare_.push_back(std::move(worker));
}

TiledRun::TiledRun(const Task& task, std::span<const Word> inputs, const TileCache::Setting& setting,
                   std::vector<std::unique_ptr<TileWorker>>& workers)
    : task_(task),
      inputs_(inputs),
      setting_(setting),
      memory_(setting.context.service<TileMemory>()),
      workers_(workers) {
  if (setting.threads > 1) setting_.locks = &memory_.locks();
  for (std::size_t plan = 0; plan < std::min<std::size_t>(task.tiles.size(), Bits::word_bits); ++plan)
    has_own_arrays_ |= std::uint64_t{affords_own_arrays(task.tiles[plan], setting)} << plan;
}

TiledRun::~TiledRun() {
  for (const auto& worker : workers_) {
    if (worker) worker->long_sums.restore();
  }
  workers_.clear();
}

TileWorker& TiledRun::claim_worker() {
  std::unique_lock lock(mutex_);
  for (const auto& worker : workers_) {
    if (!std::exchange(worker->is_busy, true)) return *worker;
  }
  const bool is_first = workers_.empty();
  TileWorker& worker = *workers_.emplace_back(memory_.take());
  worker.is_busy = true;
  lock.unlock();
  prepare(worker, is_first);
  return worker;
}

void TiledRun::prepare(TileWorker& worker, bool is_first) {
  while (worker.parts.size() < task_.tiles.size()) worker.parts.emplace_back();
  bool adds_in_place = false;
  std::int64_t windows = 0;
  for (std::size_t index = 0; const TilePlan& plan : task_.tiles) {
    TileWorker::Part& part = worker.parts[index];
    part.own_array = nullptr;
    if (index < Bits::word_bits && (has_own_arrays_ >> index & 1) != 0) {
      const bool takes_copy = !is_first || affords_first_copy(plan, setting_);
      part.own_array = takes_copy ? part.copy.begin(plan, setting_) : real_array(plan);
    }
    part.cache.begin(plan, task_.most_lanes, setting_, part.own_array, worker.long_sums);
    adds_in_place |= part.cache.adds_in_place();
    if (adds_floats(plan)) windows += plan.windows;
    ++index;
  }
  worker.long_sums.begin(setting_.context.memory(), setting_.iterations, std::max<std::int64_t>(windows, 1),
                         adds_in_place);
  worker.inputs.assign(inputs_.begin(), inputs_.end());
  for (std::size_t index = 0; const Input& input : task_.inputs) {
    Word& word = worker.inputs[index++];
    if (input.kind == Input::Kind::tile_table)
      word = address_word(static_cast<TileTable*>(&worker.parts[input.index].cache));
    if (input.kind == Input::Kind::own_array) word = address_word(worker.parts[input.index].own_array);
    if (input.kind == Input::Kind::long_sums) word = address_word(static_cast<DrainTimer*>(&worker.long_sums));
  }
}

/// The launch has prepared it for writing.
std::byte* TiledRun::real_array(const TilePlan& plan) const {
  return const_cast<std::byte*>(setting_.resources[plan.components[0].resource].array->data());
}

/// If the first worker has a copy, the others are merged into that, so that the real cells are rounded only once.
void TiledRun::merge_copies(std::size_t index) {
  if (workers_.empty() || workers_[0]->parts[index].own_array == nullptr) return;
  const TilePlan& plan = task_.tiles[index];
  const Resource& resource = setting_.resources[plan.components[0].resource];
  const TileWorker::Part& leader = workers_[0]->parts[index];
  const bool has_copy = leader.own_array != real_array(plan);
  if (workers_.size() == 1 && !has_copy) return;
  const auto merge = [&](std::int64_t first, std::int64_t last) {
    for (const auto& worker : std::span(workers_).subspan(1))
      worker->parts[index].copy.merge(plan, resource, leader.own_array, first, last);
    if (has_copy) leader.copy.merge(plan, resource, real_array(plan), first, last);
  };
  constexpr std::int64_t elements_a_thread = 1 << 14;
  setting_.context.parallel_for(resource.array->size(), elements_a_thread, std::ref(merge));
}

void TiledRun::run_piece(std::int64_t iterations, const std::function<void(std::span<const Word>)>& run) {
  TileWorker& worker = claim_worker();
  for (std::size_t plan = 0; plan < task_.tiles.size(); ++plan) worker.parts[plan].cache.earn(iterations);
  run(worker.inputs);
  const std::scoped_lock lock(mutex_);
  worker.is_busy = false;
}

void TiledRun::finish() {
  const auto close_tiles = [&](std::int64_t first, std::int64_t last) {
    for (const auto& worker : std::span(workers_).subspan(first, last - first)) {
      for (std::size_t plan = 0; plan < task_.tiles.size(); ++plan) worker->parts[plan].cache.finish();
    }
  };
  const auto has_open_sums = [&](const auto& worker) {
    return std::any_of(worker->parts.begin(), worker->parts.begin() + std::ssize(task_.tiles),
                       [](const TileWorker::Part& part) { return part.cache.has_open_sums(); });
  };
  if (std::ranges::any_of(workers_, has_open_sums))
    setting_.context.parallel_for(std::ssize(workers_), 1, std::ref(close_tiles));
  for (const auto& worker : workers_) worker->long_sums.restore();
  for (std::size_t plan = 0; plan < task_.tiles.size(); ++plan) merge_copies(plan);
  for (auto& worker : workers_) memory_.give_back(std::move(worker));
}

}  // namespace lacuna::detail
