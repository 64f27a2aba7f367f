#include "runtime/cpu/scatter_memory.hpp"

namespace lacuna::detail {

std::unique_ptr<ScatterMemory::Piece> ScatterMemory::begin(const Task& task, const Resources& resources,
                                                           std::span<const Word> inputs) {
  std::unique_ptr<Piece> piece;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    piece = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!piece) piece = std::make_unique<Piece>();

  std::int64_t bytes = 0;
  for (const Scatter& scatter : task.scatters) bytes += scatter.plan.bytes();
  if (piece->zeros.bytes() < bytes) {
    piece->zeros = {};
    piece->zeros = Allocation(budget_, bytes, "a scatter", Contents::zeros);
  }
  std::byte* next = piece->zeros.data();
  for (const Scatter& scatter : task.scatters) {
    piece->runs.push_back({scatter, {scatter.plan, resources.tree(scatter.resource), next}});
    next += scatter.plan.bytes();
  }

  piece->inputs.assign(inputs.begin(), inputs.end());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Input& input = task.inputs[index];
    if (input.kind != Input::Kind::scatter && input.kind != Input::Kind::scatter_memory) continue;
    const ScatterRun& run = piece->runs[input.index];
    const void* address = input.kind == Input::Kind::scatter ? static_cast<const void*>(&run) : run.tiles.memory();
    piece->inputs[index] = reinterpret_cast<std::uintptr_t>(address);
  }
  return piece;
}

void ScatterMemory::finish(std::unique_ptr<Piece> piece, FaultSlot& faults) {
  for (ScatterRun& run : piece->runs) {
    for (int slot = 0; slot < run.scatter.plan.slot_count; ++slot) run.flush(faults, slot);
  }
  piece->runs.clear();
  if (faults.out_of_memory) return;  // a flush was cut short, so the piece is not all zero
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(piece));
}

}  // namespace lacuna::detail
