#include <fmt/ranges.h>

#include <algorithm>

#include "core/array_state.hpp"
#include "core/fail.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {
namespace {

std::int64_t byte_offset(const ArrayState& array, std::span<const int> index) {
  const std::int64_t position = array.position(index);
  if (position < 0) fail("index ({}) is outside {}", fmt::join(index, ", "), array.describe());
  return position * array.element().bytes();
}

std::int64_t bytes_of_all(const ArrayState& array, std::int64_t count) {
  if (count != array.size()) fail("{} values do not match {}", count, array.describe());
  return count * array.element().bytes();
}

void copy_bytes(const void* source, std::int64_t bytes, void* target) {
  std::copy_n(static_cast<const std::byte*>(source), bytes, static_cast<std::byte*>(target));
}

}  // namespace

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents,
                       std::string name, Contents contents)
    : context_(std::move(context)), element_(element), axes_(static_cast<int>(extents.size())), name_(std::move(name)) {
  std::ranges::copy(extents, extents_.begin());
  for (const int extent : extents) {
    if (extent < 0) fail("cannot make {}: an extent is negative", describe());
    size_ = saturating_product(size_, extent);
  }
  data_ = allocate(contents);
}

std::shared_ptr<Allocation> ArrayState::allocate(Contents contents) const {
  const std::int64_t bytes = saturating_product(size_, element_.bytes());
  return std::make_shared<Allocation>(context_->memory(), bytes, describe(), contents);
}

std::string ArrayState::describe() const {
  if (axes_ == 0) return name_.empty() ? "a scalar" : fmt::format("scalar '{}'", name_);
  const std::string subject = name_.empty() ? "an array" : fmt::format("array '{}'", name_);
  return fmt::format("{} of {} elements", subject, fmt::join(extents(), " x "));
}

std::int64_t ArrayState::position(std::span<const int> index) const {
  std::int64_t position = 0;
  for (int axis = 0; axis < axes_; ++axis) {
    if (index[axis] < 0 || index[axis] >= extents_[axis]) return -1;
    position = position * extents_[axis] + index[axis];
  }
  return position;
}

std::byte* ArrayState::mutable_data() {
  if (data_.use_count() > 1) {
    std::shared_ptr<Allocation> copy = allocate(Contents::undefined);
    copy_bytes(data_->data(), data_->bytes(), copy->data());
    data_ = std::move(copy);
  }
  return data_->data();
}

ArrayHandle::ArrayHandle(Context& context, ElementType element, std::span<const int> extents,
                         const ArrayOptions& options)
    : state_(std::make_shared<ArrayState>(Internals::of(context), element, extents, options.name)) {}

const std::shared_ptr<ArrayState>& ArrayHandle::shared() const {
  if (!state_) fail("an empty Array or Scalar handle was used; construct it with a context first");
  if (!state_->context()->is_alive()) state_->context()->require_alive(state_->describe());
  return state_;
}

std::int64_t ArrayHandle::size() const { return get().size(); }

int ArrayHandle::size(int axis) const {
  const ArrayState& array = get();
  if (axis < 0 || axis >= std::ssize(array.extents())) fail("{} has no axis {}", array.describe(), axis);
  return array.extents()[axis];
}

void ArrayHandle::read(std::span<const int> index, void* value) const {
  require_host("read");
  const ArrayState& array = get();
  copy_bytes(array.data() + byte_offset(array, index), array.element().bytes(), value);
}

void ArrayHandle::write(std::span<const int> index, const void* value) const {
  require_host("write");
  ArrayState& array = get();
  const std::int64_t offset = byte_offset(array, index);
  copy_bytes(value, array.element().bytes(), array.mutable_data() + offset);
}

void ArrayHandle::read_all(void* values, std::int64_t count) const {
  require_host("copying an array");
  const ArrayState& array = get();
  copy_bytes(array.data(), bytes_of_all(array, count), values);
}

void ArrayHandle::write_all(const void* values, std::int64_t count) const {
  require_host("assign");
  ArrayState& array = get();
  const std::int64_t bytes = bytes_of_all(array, count);
  copy_bytes(values, bytes, array.mutable_data());
}

void ArrayHandle::fill(const void* value) const {
  require_host("fill");
  ArrayState& array = get();
  const std::int64_t total = bytes_of_all(array, array.size());
  if (total == 0) return;
  std::byte* data = array.mutable_data();
  std::int64_t filled = array.element().bytes();
  copy_bytes(value, filled, data);
  for (; filled < total; filled *= 2) copy_bytes(data, std::min(filled, total - filled), data + filled);
}

void ArrayHandle::assign(const ArrayHandle& source) const {
  const ArrayState& from = source.get();
  const ArrayState& to = get();
  require_same_context(*from.context(), *to.context(), "the two sides of assign");
  if (!std::ranges::equal(from.extents(), to.extents())) fail("cannot assign {} to {}", from.describe(), to.describe());
  if (&from != &to) write_all(from.data(), from.size());
}

ArrayHandle ArrayHandle::clone() const {
  require_host("clone");
  const ArrayState& array = get();
  ArrayHandle copy(std::make_shared<ArrayState>(array.context(), array.element(), array.extents(), array.name(),
                                                Contents::undefined));
  copy.assign(*this);
  return copy;
}

}  // namespace lacuna::detail
