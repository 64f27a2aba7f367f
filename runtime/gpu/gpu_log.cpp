#include "runtime/gpu/gpu_log.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/gpu/algorithms.hpp"
#include "runtime/execution/fault_names.hpp"
#include "runtime/execution/inputs.hpp"
#include "runtime/execution/requests.hpp"
#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_entries = "a list of entries";

int entry_bytes_of(int log, const Resources& resources) {
  if (log >= 0) return resources[log].log->entry_bytes();
  return log == Request::log ? sizeof(Request) : sizeof(Cell);
}

}  // namespace

GpuLog::GpuLog(const Task& task, int log, const Arguments& arguments, std::int64_t iterations, std::int64_t expected)
    : task_(*task.gpu),
      log_(log),
      arguments_(arguments),
      context_(arguments.context()),
      iterations_(iterations),
      entry_bytes_(entry_bytes_of(log, arguments.resources())) {
  allocate(choose_capacity(expected));
}

std::int64_t GpuLog::most_entries() const {
  const std::int64_t times = std::ranges::find(task_.effects.entries, log_, &GpuEffects::Use::resource)->times;
  return saturating_product(iterations_, times);
}

/// Room for every entry that the task could write, if memory allows. Otherwise a generous share of the memory, or as
/// much as the user or earlier runs call for.
std::int64_t GpuLog::choose_capacity(std::int64_t expected) const {
  const std::int64_t most = most_entries();
  const MemoryBudget& budget = *context_.memory();
  const std::int64_t bytes = entry_bytes_ + std::int64_t{sizeof(std::uint64_t)};
  const std::int64_t share = std::min(context_.gpu()->properties().memory / 64, budget.limit() / 16) / bytes;
  const std::int64_t reserved = log_ >= 0 ? arguments_.resources()[log_].log->reserved() : 0;
  if (most <= std::max(share, reserved)) return most;
  const std::int64_t affordable = std::min(context_.gpu()->free_memory(), budget.limit() - budget.held()) / 4 / bytes;
  return most <= affordable ? most : std::max(reserved, std::min(std::max(share, 2 * expected), affordable));
}

void GpuLog::allocate(std::int64_t capacity) {
  entries_ = {};
  order_ = {};
  capacity_ = capacity;
  entries_ = {context_, saturating_product(capacity, entry_bytes_), for_entries};
  if (task_.must_sort(log_)) order_ = {context_, capacity, for_entries};
  counter_ = {context_, 1, for_entries, Contents::zeros};
}

Word GpuLog::supply(Input::Kind kind) const {
  switch (kind) {
    case Input::Kind::log_entries: return address_word(entries_.data());
    case Input::Kind::log_order: return address_word(order_.data());
    case Input::Kind::log_capacity: return capacity_;
    default: return address_word(counter_.data());
  }
}

std::int64_t GpuLog::count() { return count_ = counter_.inspect(0); }

void GpuLog::fail_for_overflow() const {
  const std::string problem =
      fmt::format("{} had too little memory to be undone and run again, and room for only {} of its {}",
                  arguments_.describe(), capacity_, count_);
  if (log_ >= 0) {
    fail<NamedMemoryError>("{} entries for {}, so none was added; call MatrixBuilder::reserve({}) first", problem,
                           arguments_.resources().describe(log_), count_);
  }
  fail<NamedMemoryError>("{} deactivations and printed values, so none was carried out; launch it on fewer cells",
                         problem);
}

/// A copy of just the entries that were written.
Allocation GpuLog::in_order() {
  Allocation result(context_.memory(), count_ * entry_bytes_, for_entries, Contents::undefined, context_.gpu());
  if (task_.must_sort(log_)) {
    const auto bits = static_cast<int>(std::bit_width<std::uint64_t>(iterations_));
    const SortedKeys sorted = sort_on_gpu(context_, std::move(order_), count_, bits);
    gather_on_gpu(context_, entries_.data(), sorted.order, result.data(), entry_bytes_);
  } else {
    context_.gpu()->copy(result.data(), entries_.data(), result.bytes());
  }
  return result;
}

void GpuLog::commit() {
  if (count_ == 0) return;
  if (log_ < Request::log) return remove_cells();
  std::vector<EntrySegment> segments;
  segments.push_back({in_order(), count_});
  if (log_ >= 0) return arguments_.resources()[log_].log->append(std::move(segments));

  Allocation on_host(context_.memory(), count_ * entry_bytes_, for_entries, Contents::undefined);
  context_.gpu()->inspect(on_host.data(), segments[0].storage.data(), on_host.bytes());
  segments[0].storage = std::move(on_host);
  carry_out(segments, arguments_.resources());
}

void GpuLog::remove_cells() const {
  const auto [resource, removal] = task_.effects.removals[GpuEffects::Removals::log(0) - log_];
  const Resources& resources = arguments_.resources();
  const int owner = resources.structure(resource).owner_of(resources[resource].node);
  GpuTree& tree = *resources.tree(resource).gpu();
  tree.bring_to_gpu(/*will_change=*/true);
  if (removal == Removal::whole_list) return tree.clear_lists(owner, entries_.data(), entry_bytes_, count_);
  const Inactive fill = removal == Removal::to_interior ? Inactive::interior : Inactive::background;
  tree.deactivate(owner, entries_.data(), entry_bytes_, count_, fill);
}

}  // namespace lacuna::detail
