// Arrays whose memory is shared with the host program.
#include <algorithm>
#include <climits>
#include <numeric>

#include "core/array_state.hpp"
#include "core/fail.hpp"
#include "core/gpu/gpu.hpp"
#include "core/gpu/host_access.hpp"

namespace lacuna::detail {
namespace {

void require(const ArrayState& array, bool holds, const std::string& reason) {
  if (!holds) fail("cannot borrow {}: {}", array.describe(), reason);
}

/// Far beyond any memory, and low enough that no sum over the axes overflows.
constexpr std::int64_t farthest_reach = INT64_MAX / 8;

}  // namespace

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, BorrowedMemory memory)
    : ArrayState(std::move(context), element, extents, options) {
  require(*this, memory.stride >= element_bytes_,
          fmt::format("a stride of {} bytes is less than an element's {}", memory.stride, element_bytes_));
  require(*this, memory.stride <= INT_MAX && saturating_product(size_, memory.stride) < farthest_reach,
          "it is too large");
  data_ = const_cast<std::byte*>(static_cast<const std::byte*>(memory.first));
  stride_ = memory.stride;
  writable_ = memory.writable;
  require_borrowable(options);
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, ForeignMemory memory)
    : ArrayState(std::move(context), element, extents, options) {
  data_ = memory.first;
  keeper_ = std::move(memory.keeper);
  writable_ = memory.writable;
  // An axis with one index has no step to speak of. If the others agree on a stride, this is an ordinary array.
  bool has_stride = true;
  std::int64_t inner = 1;
  for (int axis = axes_ - 1; axis >= 0 && size_ > 0; inner *= extents_[axis--]) {
    if (extents_[axis] == 1) continue;
    const std::int64_t step = steps_[axis] = memory.steps[axis];
    require(*this, size_ < farthest_reach && std::abs(step) < farthest_reach / extents_[axis], "it is too large");
    if (inner == 1) stride_ = step;
    has_stride =
        has_stride && stride_ >= element_bytes_ && stride_ <= INT_MAX && step == saturating_product(stride_, inner);
  }
  if (!has_stride) {
    stride_ = steps_[axes_ - 1] == element_bytes_ ? packed_rows : any_steps;
    writable_ = writable_ && !overlaps_itself();
  }
  require_borrowable(options);
}

void ArrayState::require_borrowable(const ArrayOptions& options) const {
  require(*this, options.storage == Storage::interleaved, "borrowed memory is interleaved");
  require(*this, data_ != nullptr || size_ == 0, "the address is null");
  int alignment = 1;
  for (const Member& member : members_) alignment = std::max(alignment, size_of(member.type.scalar));
  const std::int64_t stride = step(axes_ - 1);
  require(*this, (reinterpret_cast<std::uintptr_t>(data_) | stride) % alignment == 0,
          fmt::format("its numbers need an alignment of {} bytes, which the address or the stride of {} breaks",
                      alignment, stride));
  if (size_ == 0) return;
  const auto [begin, end] = reach();
  const std::string objection =
      context_->gpu() ? context_->gpu()->objection_to(data_ + begin, end - begin) : objection_on_host(data_);
  require(*this, objection.empty(), objection);
}

std::int64_t ArrayState::step(int axis) const {
  if (stride_ < 0) return steps_[axis];
  std::int64_t step = stride_;
  for (const int extent : extents().subspan(axis + 1)) step *= extent;
  return step;
}

std::int64_t ArrayState::stepped_place_of(std::int64_t position) const {
  std::int64_t place = 0;
  for (int axis = axes_ - 1; axis >= 0; position /= extents_[axis--]) place += position % extents_[axis] * steps_[axis];
  return place;
}

std::pair<std::int64_t, std::int64_t> ArrayState::reach() const {
  std::pair<std::int64_t, std::int64_t> bytes(0, element_bytes_);
  for (int axis = 0; axis < axes_; ++axis)
    (step(axis) < 0 ? bytes.first : bytes.second) += (extents_[axis] - 1) * step(axis);
  return bytes;
}

/// False is certain: each step then clears all that the shorter ones span.
bool ArrayState::overlaps_itself() const {
  std::array<std::pair<std::int64_t, int>, max_axes> steps_and_extents{};
  for (int axis = 0; axis < axes_; ++axis) steps_and_extents[axis] = {std::abs(steps_[axis]), extents_[axis]};
  std::ranges::sort(steps_and_extents);
  std::int64_t span = element_bytes_;
  for (const auto& [step, extent] : steps_and_extents) {
    if (extent > 1 && step < span) return true;
    span += (extent - 1) * step;
  }
  return false;
}

bool ArrayState::overlaps(const ArrayState& other) const {
  if (size_ == 0 || other.size_ == 0 || stride_ == 0 || other.stride_ == 0) return false;
  const std::int64_t distance = reinterpret_cast<std::intptr_t>(other.data_) - reinterpret_cast<std::intptr_t>(data_);
  if (distance < 0) return other.overlaps(*this);
  if (distance + other.reach().first >= reach().second) return false;
  // Views of different members of the same structs take turns.
  std::int64_t period = 0;
  for (const ArrayState* array : {this, &other}) {
    for (int axis = 0; axis < array->axes_; ++axis) period = std::gcd(period, array->step(axis));
  }
  return period == 0 || distance % period < element_bytes_ || distance % period + other.element_bytes_ > period;
}

std::shared_ptr<void> ArrayState::lend() {
  if (stride_ == 0) fail("cannot share {}: its storage is separate, and must be interleaved", describe());
  if (writable_) (void)mutable_data();
  if (derivative_) return owned_;
  if (owned_) keeper_ = std::exchange(owned_, nullptr);
  return keeper_;
}

}  // namespace lacuna::detail
