#include "snode/gpu/residency.hpp"

#include <lacuna/core/error.hpp>

#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {
namespace {

/// What crosses the bus in the time of one launch and one wait: about 20 microseconds at 10 GB/s.
constexpr std::int64_t latency_bytes = 200'000;

std::int64_t cost_of_moving(const GpuTree& tree) {
  std::int64_t cost = 0;
  for (int pool = 0; pool < std::ssize(tree.structure().pools); ++pool) {
    cost += 2 * latency_bytes + tree.pool(pool).bytes_to_move();
  }
  return cost;
}

}  // namespace

void Residency::bring_to_gpu(Use use) {
  if (use == Use::write || was_written_ || !is_on_gpu_) spent_ = 0;
  was_written_ = false;
  if (is_on_gpu_ && (use == Use::read || !is_on_host_)) return;
  const std::scoped_lock lock(mutex_);
  if (!is_on_gpu_) upload();
  free_host();
}

void Residency::forget_host() {
  const std::scoped_lock lock(mutex_);
  spent_ = 0;
  free_host();
}

std::shared_lock<std::shared_mutex> Residency::visit_host(Use use) const {
  std::shared_lock lock(mutex_);
  if (!host_serves(use)) lock.unlock();
  return lock;
}

bool Residency::choose_gpu(Use use, std::int64_t bytes) {
  if (host_serves(use)) return false;
  const std::int64_t price = cost_of_moving(device_);
  spent_ += latency_bytes + std::min(bytes, price);
  const bool should_move = spent_ >= price;
  // A kernel's fault can be a MemoryError too, and must not be mistaken for a failure to move the tree.
  if (should_move && !is_on_host_) device_.gpu().finish();
  const std::scoped_lock lock(mutex_);
  if (should_move) {
    try {
      if (!is_on_host_) download();
      is_on_gpu_ = use == Use::read;
      return false;
    } catch (const MemoryError&) {
      if (bytes == TreeAccess::host_only) throw;
      spent_ = 0;
    }
  }
  if (use == Use::write) {
    was_written_ = true;
    free_host();
  }
  return true;
}

HashTable* Residency::table_of(int pool) const {
  const auto found = host_.tables_.find(host_.structure().pools[pool].owner);
  return found != host_.tables_.end() ? &found->second : nullptr;
}

/// Blocks keep their numbers, so the GPU's block lists outlast a visit that changes only values.
void Residency::upload() {
  if (host_.topology_changed()) device_.lists().make_stale();
  for (int pool = 0; pool < std::ssize(host_.pools_); ++pool)
    device_.pool(pool).upload(host_.pools_[pool], table_of(pool));
}

void Residency::download() {
  try {
    host_.add_pools();
    for (int pool = 0; pool < std::ssize(host_.pools_); ++pool) {
      device_.pool(pool).download(host_.pools_[pool], table_of(pool));
    }
  } catch (...) {
    free_host();
    throw;
  }
  host_.topology_changed() = false;
  is_on_host_ = true;
}

void Residency::free_host() {
  host_.lists().clear();
  host_.pools_.clear();
  host_.tables_.clear();
  is_on_host_ = false;
  is_on_gpu_ = true;
}

void TreeAccess::enter(GpuTree& tree, Use use, std::int64_t bytes) {
  // Another thread can take the tree away again between the two steps.
  for (;; gpu_lock_.reset()) {
    visit_ = tree.residency().visit_host(use);
    if (visit_.owns_lock()) return;
    gpu_lock_.emplace(tree.gpu());
    if (tree.residency().choose_gpu(use, bytes)) break;
  }
  gpu_tree_ = &tree;
}

OnGpu::OnGpu(const TreeStorage& tree, Use use) : gpu_lock_(tree.gpu()->gpu()), tree_(*tree.gpu()) {
  tree_.residency().bring_to_gpu(use);
}

}  // namespace lacuna::detail
