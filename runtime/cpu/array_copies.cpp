#include "runtime/cpu/array_copies.hpp"

#include <cmath>
#include <cstring>

#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {
namespace {

std::int64_t bytes_of(const ArrayState& array) {
  return array.stride() == 0 ? array.capacity() * array.layout().bytes : array.size() * array.stride();
}

/// Of foreign memory with steps of its own.
std::int64_t span_of(const ArrayState& array) {
  std::int64_t bytes = array.layout().bytes;
  for (int axis = 0; axis < std::ssize(array.extents()); ++axis)
    bytes += array.extents()[axis] * std::abs(array.step(axis));
  return bytes;
}

template <class Visit>
void with_type(ScalarType type, Visit visit) {
  switch (type) {
    case ScalarType::f32: return visit(float{});
    case ScalarType::f64: return visit(double{});
    case ScalarType::i8: return visit(std::int8_t{});
    case ScalarType::i16: return visit(std::int16_t{});
    case ScalarType::i32: return visit(std::int32_t{});
    case ScalarType::i64: return visit(std::int64_t{});
    case ScalarType::u16: return visit(std::uint16_t{});
    case ScalarType::u32: return visit(std::uint32_t{});
    case ScalarType::u64: return visit(std::uint64_t{});
    default: return visit(std::uint8_t{});
  }
}

template <class Number>
Number wrapping_sum(Number a, Number b) {
  if constexpr (std::is_integral_v<Number>) {
    return static_cast<Number>(static_cast<std::make_unsigned_t<Number>>(a) +
                               static_cast<std::make_unsigned_t<Number>>(b));
  } else {
    return a + b;
  }
}

/// As in kernels, a NaN wins, and -0 is below +0.
template <class Number>
Number extremum(Op op, Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isunordered(a, b)) return a + b;
    if (a == b) return std::signbit(a) == (op == Op::min) ? a : b;
  }
  return op == Op::min ? std::min(a, b) : std::max(a, b);
}

/// Calls `visit(the place of a first number, the step to the next, their count)` so as to cover the plan's components
/// of the elements from `first` to `last`.
template <class Visit>
void for_each_series(const TilePlan& plan, const Resource& resource, std::int64_t first, std::int64_t last,
                     Visit visit) {
  const ArrayState& array = *resource.array;
  const int bytes = size_of(plan.type);
  const int components = resource.element.components;
  if (array.stride() == components * bytes) return visit(first * array.stride(), bytes, (last - first) * components);
  for (int component = 0; component < components; ++component) {
    visit(array.place_of(first, resource.member_offset + component * bytes, bytes),
          array.stride() == 0 ? bytes : array.stride(), last - first);
  }
}

}  // namespace

bool affords_own_arrays(const TilePlan& plan, const TileCache::Setting& setting) {
  if (!plan.has_whole_path) return false;
  const ArrayState& array = *setting.resources[plan.components[0].resource].array;
  if (array.size() == 0 || (array.stride() < 0 ? span_of(array) : bytes_of(array)) > INT32_MAX) return false;
  if (setting.threads == 1) return true;
  constexpr std::int64_t elements_a_window = 2;
  constexpr std::int64_t always_affordable = 64 << 10;
  const std::int64_t copies = setting.threads - 1;
  const MemoryBudget& budget = *setting.context.memory();
  const std::int64_t windows = plan.is_rare ? 0 : saturating_product(setting.iterations, plan.windows);
  const bool pays = copies * array.size() / elements_a_window <= windows || bytes_of(array) <= always_affordable;
  return array.stride() >= 0 && pays && copies * bytes_of(array) <= (budget.limit() - budget.held()) / 8;
}

bool is_quicker_in_place(const TilePlan& plan, const TileCache::Setting& setting, std::int64_t cost) {
  // Between that of sorted indices, which is about 100, and that of random ones, which is about 1000.
  constexpr std::int64_t cost_of_a_tiled_window = 250;
  if (plan.combiner != Op::add || plan.is_rare || cost * (setting.threads - 1) > plan.windows * cost_of_a_tiled_window)
    return false;
  TileCache::Setting alone = setting;
  alone.threads = 1;
  return affords_own_arrays(plan, alone) && !affords_own_arrays(plan, setting);
}

/// The choice changes the bits of the sums, so in a deterministic context it must not follow from free memory.
bool affords_first_copy(const TilePlan& plan, const TileCache::Setting& setting) {
  const ArrayState& array = *setting.resources[plan.components[0].resource].array;
  if (!adds_floats(plan) || array.stride() < 0) return false;
  constexpr std::int64_t windows_an_element = 8;
  constexpr std::int64_t always_affordable = 2 << 10;
  const MemoryBudget& budget = *setting.context.memory();
  const std::int64_t windows = plan.is_rare ? 0 : saturating_product(setting.iterations, plan.windows);
  const bool is_cheap =
      bytes_of(array) <= always_affordable || bytes_of(array) / plan.cell_bytes() <= windows / windows_an_element;
  const std::int64_t room = budget.limit() - (setting.context.options().deterministic ? 0 : budget.held());
  return is_cheap && setting.threads * bytes_of(array) <= room / 8;
}

std::byte* ArrayCopy::begin(const TilePlan& plan, const TileCache::Setting& setting) {
  const Resource& resource = setting.resources[plan.components[0].resource];
  const std::int64_t bytes = bytes_of(*resource.array);
  if (memory_.bytes() < bytes) {
    memory_ = {};
    memory_ = Allocation(setting.context.memory(), bytes, "a scatter", Contents::undefined);
  }
  const Word identity = identity_of(plan.combiner, to_type(plan.type));
  with_type(plan.type, [&]<class Number>(Number number) {
    std::memcpy(&number, &identity, sizeof(number));
    std::fill_n(reinterpret_cast<Number*>(memory_.data()), bytes / sizeof(Number), number);
  });
  return memory_.data();
}

void ArrayCopy::merge(const TilePlan& plan, const Resource& resource, std::byte* data, std::int64_t first,
                      std::int64_t last) const {
  with_type(plan.type, [&]<class Number>(Number) {
    for_each_series(plan, resource, first, last, [&](std::int64_t place, std::int64_t step, std::int64_t count) {
      auto* const total = reinterpret_cast<Number*>(data + place);
      const auto* const own = reinterpret_cast<const Number*>(memory_.data() + place);
      const std::int64_t stride = step / std::int64_t{sizeof(Number)};
      if (plan.combiner == Op::add && stride == 1) {
        for (std::int64_t index = 0; index < count; ++index) total[index] = wrapping_sum(total[index], own[index]);
        return;
      }
      for (std::int64_t index = 0; index < count * stride; index += stride) {
        total[index] = plan.combiner == Op::add ? wrapping_sum(total[index], own[index])
                                                : extremum(plan.combiner, total[index], own[index]);
      }
    });
  });
}

}  // namespace lacuna::detail
