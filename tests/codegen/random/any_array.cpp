#include "tests/codegen/random/any_array.hpp"

#include <unistd.h>

#include <cstring>

#include "core/array/array_state.hpp"

namespace lacuna::testing {
namespace {

using detail::ScalarType;

/// What borrowed memory holds where there is no element.
constexpr std::byte filler{0xA5};

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
void with_type(ScalarType type, const Visit& visit) {
  const auto visit_if_same = [&](auto zero) {
    if (detail::scalar_type_of<decltype(zero)>() == type) visit(zero);
  };
  std::apply([&](auto... zero) { (visit_if_same(zero), ...); },
             std::tuple<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t,
                        std::uint64_t, float, double>());
}

/// Calls `visit(a zero of its type, its place)` for each number of packed elements: all of the first component, then
/// all of the second, and so on.
template <class Visit>
void for_each_number(const detail::ElementLayout& layout, std::vector<std::byte>& elements, const Visit& visit) {
  for (const detail::Member& member : layout.members) {
    with_type(member.type.scalar, [&](auto zero) {
      for (int component = 0; component < member.type.components; ++component) {
        for (std::size_t at = member.offset + component * sizeof(zero); at < elements.size(); at += layout.bytes)
          visit(zero, &elements[at]);
      }
    });
  }
}

int alignment_of(const detail::ElementLayout& layout) {
  int alignment = 1;
  for (const detail::Member& member : layout.members) alignment = std::max(alignment, size_of(member.type.scalar));
  return alignment;
}

const ElementKind& any_kind(Chooser& choose) {
  const std::span<const ElementKind> kinds = element_kinds();
  return choose.below(5) == 0 ? kinds.front() : choose.any_of(kinds);
}

}  // namespace

AnyArray::AnyArray(Trial& trial, const std::string& role, std::vector<int> extents)
    : kind_(any_kind(trial.choose)), extents_(std::move(extents)) {
  using enum Arrangement;
  constexpr const char* words[] = {"interleaved",      "separate",   "borrowed", "strided",
                                   "with padded rows", "transposed", "reversed"};
  const Arrangement arrangement = trial.choose.pick(
      {interleaved, interleaved, separate, separate, borrowed, borrowed, strided, padded_rows, transposed, reversed});
  name_ = fmt::format("{}: {}, {}", role, kind_.name, words[static_cast<int>(arrangement)]);
  if (arrangement == interleaved || arrangement == separate) {
    const Storage storage = arrangement == separate ? Storage::separate : Storage::interleaved;
    array_ = {trial.context, kind_.layout, extents_, {.name = name_, .storage = storage}};
  } else {
    const int gap = alignment_of(kind_.layout) * trial.choose.between(1, 3);
    borrow(trial, steps_for(arrangement, gap), arrangement == borrowed || arrangement == strided);
  }
  fill(trial.choose.dice());
}

AnyArray::Steps AnyArray::steps_for(Arrangement arrangement, int gap) const {
  const int last = static_cast<int>(extents_.size()) - 1;
  Steps steps{};
  std::int64_t step = kind_.layout.bytes + (arrangement == Arrangement::strided ? gap : 0);
  for (int place = last; place >= 0; --place) {
    const int axis = arrangement == Arrangement::transposed ? last - place : place;
    steps[axis] = step;
    step = step * extents_[axis] + (arrangement == Arrangement::padded_rows ? gap : 0);
  }
  if (arrangement == Arrangement::reversed) steps[last] = -steps[last];
  return steps;
}

void AnyArray::borrow(Trial& trial, const Steps& steps, bool has_one_stride) {
  std::int64_t before_first = 0;
  std::int64_t span = kind_.layout.bytes;
  for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
    const std::int64_t reach = std::max(extents_[axis] - 1, 0) * std::abs(steps[axis]);
    span += reach;
    if (steps[axis] < 0) before_first += reach;
  }
  const std::int64_t whole_pages = detail::round_up(span, sysconf(_SC_PAGESIZE));
  borrowed_.emplace(trial.context, std::vector(whole_pages, filler));
  const bool starts_at_guard = trial.choose.one_in(3);
  std::byte* const first = borrowed_->data() + before_first + (starts_at_guard ? 0 : whole_pages - span);

  const ArrayOptions options{.name = name_};
  if (has_one_stride) {
    array_ = {trial.context, kind_.layout, extents_, options, {first, steps[extents_.size() - 1], true}};
  } else {  // as `from_dlpack` does, which takes no structs
    array_ = detail::ArrayHandle(std::make_shared<detail::ArrayState>(detail::Internals::of(trial.context),
                                                                      kind_.layout, extents_, options,
                                                                      detail::ForeignMemory{first, steps, {}}));
  }
}

/// Floats are small multiples of a half, so that sums of them are exact in any order.
void AnyArray::fill(Dice dice) const {
  std::vector<std::byte> elements(array_.size() * kind_.layout.bytes, filler);
  for_each_number(kind_.layout, elements, [&]<class T>(T number, std::byte* place) {
    const int drawn = dice.between(-300, 300);
    if constexpr (std::floating_point<T>) {
      number = static_cast<T>(drawn) / 2;
    } else {
      number = static_cast<T>(std::same_as<T, bool> ? drawn & 1 : drawn);
    }
    std::memcpy(place, &number, sizeof(T));
  });
  array_.write_all(elements.data(), array_.size());
}

Int AnyArray::extent(int axis) const { return detail::var_of<int>(detail::record_extent(array_, axis)); }

void AnyArray::observe(Trial& trial) const {
  std::vector<std::byte> elements(array_.size() * kind_.layout.bytes);
  array_.read_all(elements.data(), array_.size());
  std::vector<double> numbers;
  for_each_number(kind_.layout, elements, [&](auto number, const std::byte* place) {
    std::memcpy(&number, place, sizeof(number));
    numbers.push_back(static_cast<double>(number));
  });
  trial.observe(fmt::format("'{}', component by component", name_), std::move(numbers));
  if (!borrowed_) return;

  std::ranges::fill(elements, filler);
  array_.write_all(elements.data(), array_.size());
  const bool is_clean = borrowed_->to_vector() == std::vector(borrowed_->size(), filler);
  trial.observe(fmt::format("whether the memory around '{}' is untouched", name_), {is_clean ? 1.0 : 0.0});
}

}  // namespace lacuna::testing
