#include "core/array_state.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options)
    : context_(std::move(context)),
      members_(element.members.begin(), element.members.end()),
      element_bytes_(element.bytes),
      axes_(static_cast<int>(extents.size())),
      name_(options.name),
      stride_(element.bytes),
      serial_(context_->next_serial()),
      has_gradient_(options.differentiable),
      has_tangent_(options.differentiable) {
  std::ranges::copy(extents, extents_.begin());
  if (options.differentiable && !element.has_floats()) {
    fail("{} cannot be differentiable, as it holds no float or double", describe());
  }
  for (const int extent : extents) {
    if (extent < 0) fail("cannot make {}: an extent is negative", describe());
    size_ = saturating_product(size_, extent);
  }
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, Contents contents)
    : ArrayState(std::move(context), element, extents, options) {
  const bool has_components = members_.size() > 1 || members_[0].type.components > 1;
  if (options.storage == Storage::separate && has_components && size_ < INT64_MAX / 2) stride_ = 0;
  owned_ = allocate(stride_ == 0 ? capacity() : size_, contents);
  data_ = owned_->data();
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents,
                       std::string name, Contents contents)
    : ArrayState(std::move(context), {element.bytes(), std::array{Member{element}}}, extents, {.name = std::move(name)},
                 contents) {}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, std::shared_ptr<const PendingValue> value)
    : ArrayState(std::move(context), element, extents, options) {
  pending_ = std::move(value);
  is_pending_ = true;
}

std::shared_ptr<ArrayState> ArrayState::token(std::shared_ptr<ContextState> context, ElementType element,
                                              std::span<const int> extents, std::string description) {
  const std::shared_ptr<ArrayState> result(new ArrayState(std::move(context),
                                                          {element.bytes(), std::array{Member{element}}}, extents,
                                                          ArrayOptions{.name = std::move(description)}));
  result->is_token_ = true;
  return result;
}

std::shared_ptr<const PendingValue> ArrayState::pending() const {
  if (!is_pending_) return nullptr;
  const std::scoped_lock lock(pending_mutex_);
  return pending_;
}

// Other threads wait at the lock. This one comes back here when the kernel binds the array, and finds nothing to do.
void ArrayState::evaluate(const ArrayHandle& self) {
  const std::scoped_lock lock(pending_mutex_);
  const std::shared_ptr<const PendingValue> value = std::exchange(pending_, nullptr);
  if (!value) return;
  try {
    const std::shared_ptr<Allocation> memory = allocate(size_, Contents::undefined);
    adopt({memory, memory->data(), stride_});
    value->evaluate(self);
  } catch (...) {
    adopt({nullptr, nullptr, stride_});
    pending_ = value;
    throw;
  }
  is_pending_ = false;
}

std::shared_ptr<Allocation> ArrayState::allocate(std::int64_t elements, Contents contents) const {
  return std::make_shared<Allocation>(context_->memory(), saturating_product(elements, element_bytes_), describe(),
                                      contents, context_->gpu());
}

int ArrayState::extent(int axis) const {
  if (axis < 0 || axis >= axes_) fail("{} has no axis {}", describe(), axis);
  return extents_[axis];
}

std::string ArrayState::describe() const {
  if (is_stand_in_) return fmt::format("argument '{}' of a graph", name_);
  if (is_token_) return name_;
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
  if (!writable_) {
    fail(
        "cannot write {}: it borrows const memory, a read-only tensor, or memory in which elements overlap; write to "
        "a clone",
        describe());
  }
  if (derivative_) derivative_->prepare_write();
  if (is_pinned()) {
    std::shared_ptr<Allocation> copy = allocate(owned_->bytes() / element_bytes_, Contents::undefined);
    copy_bytes(*context_, copy->data(), data_, copy->bytes());
    adopt({copy, copy->data(), stride_});
  }
  return data_;
}

void ArrayState::write_zeros() {
  if (is_pinned()) {
    const std::shared_ptr<Allocation> zeros = allocate(owned_->bytes() / element_bytes_, Contents::zeros);
    adopt({zeros, zeros->data(), stride_});
  } else {
    zero_bytes(*context_, data_, owned_->bytes());
  }
  if (tangent_) tangent_->derivative_->clear();
}

ArrayState::Version ArrayState::version() const {
  if (!is_borrowed()) return place();
  const std::shared_ptr<Allocation> copy = allocate(size_, Contents::undefined);
  copy_out(0, size_, copy->data());
  return {copy, copy->data(), element_bytes_};
}

void ArrayState::adopt(Version version) {
  owned_ = std::move(version.owned);
  data_ = version.data;
  stride_ = version.stride;
}

std::shared_ptr<ArrayState> ArrayState::view(Version version, std::shared_ptr<ArrayState> tangent) const {
  const std::shared_ptr<ArrayState> result(new ArrayState(context_, layout(), extents(), ArrayOptions{.name = name_}));
  result->adopt(std::move(version));
  result->has_tangent_ = tangent != nullptr;
  result->tangent_ = std::move(tangent);
  return result;
}

ArrayOptions ArrayState::options() const {
  return {name_, stride_ == 0 ? Storage::separate : Storage::interleaved, has_tangent_};
}

std::shared_ptr<ArrayState> ArrayState::make_derivative(Role role) const {
  const std::string name = (name_.empty() ? "" : name_ + ".") + (role == Role::gradient ? "grad" : "tangent");
  auto result = std::make_shared<ArrayState>(context_, layout(), extents(), ArrayOptions{name, options().storage},
                                             Contents::zeros);
  result->has_tangent_ = role == Role::gradient;
  Derivative& derivative = result->derivative_.emplace(role, [array = result.get()] { array->write_zeros(); });
  context_->service<Derivatives>().add({result, &derivative});
  return result;
}

const std::shared_ptr<ArrayState>& ArrayState::gradient() {
  if (!has_gradient_) fail("{} has no gradient; make it with {{.differentiable = true}}", describe());
  const std::scoped_lock lock(derivatives_mutex_);
  if (!gradient_) gradient_ = make_derivative(Role::gradient);
  return gradient_;
}

const std::shared_ptr<ArrayState>& ArrayState::tangent() {
  if (!has_tangent_) fail("{} has no tangent; make it with {{.differentiable = true}}", describe());
  const std::scoped_lock lock(derivatives_mutex_);
  if (!tangent_) tangent_ = make_derivative(Role::tangent);
  return tangent_;
}

std::shared_ptr<ArrayState> ArrayState::existing(Role role) const {
  const std::scoped_lock lock(derivatives_mutex_);
  return role == Role::gradient ? gradient_ : tangent_;
}

std::shared_ptr<const Allocation> ArrayState::pin() const {
  if (is_packed() || is_borrowed()) return version().owned;
  std::shared_ptr<Allocation> copy = allocate(size_, Contents::undefined);
  copy_out(0, size_, copy->data());
  return copy;
}

}  // namespace lacuna::detail
