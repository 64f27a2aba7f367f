#include <bit>

#include <lacuna/numerics/reorder.hpp>

#include "core/recorder.hpp"
#include "core/tracing.hpp"
#include "numerics/arrays/chunks.hpp"
#include "numerics/arrays/key_ranks.hpp"
#include "numerics/arrays/packed_data.hpp"
#include "numerics/arrays/radix_sort.hpp"
#include "numerics/arrays/reorder_on_gpu.hpp"

namespace lacuna::detail {
namespace {

/// Sorts by 32 bits of the ranks at a time, from the lowest. High bits in which all the ranks agree cost nothing.
Array<int> order_of_ranks(const std::shared_ptr<ContextState>& context, const KeyRanks& ranks, std::int64_t count) {
  Buffer<KeyedIndex> items(context->memory(), count, "the keys of a sort");
  for (int shift = 0; shift < ranks.bits(); shift += 32) {
    const auto key_of = [=](std::int64_t index) { return static_cast<std::uint32_t>(ranks[index] >> shift); };
    const auto set_keys = [&](std::int64_t begin, std::int64_t end) {
      const std::uint32_t first = key_of(0);
      std::uint32_t differences = 0;
      for (std::int64_t i = begin; i < end; ++i) {
        const int index = shift == 0 ? static_cast<int>(i) : items[i].index;
        items[i] = {key_of(index), index};
        differences |= items[i].key ^ first;
      }
      return differences;
    };
    std::uint32_t differences = 0;
    for (const std::uint32_t part : Chunks(*context, count).map(set_keys)) differences |= part;
    radix_sort(*context, items, static_cast<int>(std::bit_width(differences)));
  }
  return indices_of(context, items);
}

}  // namespace

Array<int> order_by_key(const ArrayHandle& keys) {
  require_host("order_by_key");
  if (const Recorder* recorder = active_differentiation()) recorder->require_unrepeated("order_by_key");
  const ArrayHandle whole = keys.whole();
  const ArrayState& array = whole.get();
  note_read({whole.shared()});
  const PackedData<std::byte> data(array);
  const KeyRanks ranks(data.get(), array.element().scalar);
  if (!array.context()->gpu()) return order_of_ranks(array.context(), ranks, array.size());
  const NewArray<int> order(array.context(), array.size(), "order");
  if (array.size() > 0) sort_ranks_on_gpu(*array.context(), ranks, array.size(), order.data());
  return order.array();
}

}  // namespace lacuna::detail
