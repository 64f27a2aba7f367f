#include "core/array/array_storage.hpp"

#include <numeric>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

std::shared_ptr<Allocation> ArrayStorage::allocate(std::int64_t elements, Contents contents) const {
  return std::make_shared<Allocation>(context()->memory(), saturating_product(elements, element_bytes_), describe(),
                                      contents, context()->gpu());
}

void ArrayStorage::own(Storage storage, Contents contents) {
  const bool has_components = members_.size() > 1 || members_[0].type.components > 1;
  if (storage == Storage::separate && has_components && size_ < INT64_MAX / 2) stride_ = 0;
  owned_ = allocate(stride_ == 0 ? capacity() : size_, contents);
  data_ = owned_->data();
}

void ArrayStorage::evaluate(const ArrayHandle& self) {
  const auto compute = [&](const PendingValue& value) {
    const std::shared_ptr<Allocation> memory = allocate(size_, Contents::undefined);
    adopt({memory, memory->data(), stride_});
    value.evaluate(self);
  };
  resolve(compute, [&] { adopt({nullptr, nullptr, stride_}); });
}

std::byte* ArrayStorage::mutable_data() {
  if (!writable_) {
    fail(
        "cannot write {}: it borrows const memory, a read-only tensor, or memory in which elements overlap; write to "
        "a clone",
        describe());
  }
  if (derivative_) derivative_->prepare_write();
  if (is_pinned()) {
    std::shared_ptr<Allocation> copy = allocate(owned_->bytes() / element_bytes_, Contents::undefined);
    copy_bytes(*context(), copy->data(), data_, copy->bytes());
    adopt({copy, copy->data(), stride_});
  }
  return data_;
}

void ArrayStorage::write_zeros() {
  if (is_pinned()) {
    const std::shared_ptr<Allocation> zeros = allocate(owned_->bytes() / element_bytes_, Contents::zeros);
    adopt({zeros, zeros->data(), stride_});
  } else {
    zero_bytes(*context(), data_, owned_->bytes());
  }
}

std::shared_ptr<Allocation> ArrayStorage::packed_copy() const {
  std::shared_ptr<Allocation> copy = allocate(size_, Contents::undefined);
  copy_out(0, size_, copy->data());
  return copy;
}

ArrayStorage::Version ArrayStorage::version() const {
  if (!is_borrowed()) return place();
  const std::shared_ptr<Allocation> copy = packed_copy();
  return {copy, copy->data(), element_bytes_};
}

std::shared_ptr<const Allocation> ArrayStorage::pin() const {
  return is_packed() && !is_borrowed() ? owned_ : packed_copy();
}

void ArrayStorage::adopt(Version version) {
  owned_ = std::move(version.owned);
  data_ = version.data;
  stride_ = version.stride;
}

bool ArrayStorage::overlaps(const ArrayStorage& other) const {
  if (size_ == 0 || other.size_ == 0 || stride_ == 0 || other.stride_ == 0) return false;
  const std::int64_t distance = reinterpret_cast<std::intptr_t>(other.data_) - reinterpret_cast<std::intptr_t>(data_);
  if (distance < 0) return other.overlaps(*this);
  if (distance + other.reach().first >= reach().second) return false;
  // Views of different members of the same structs interleave without overlapping.
  std::int64_t period = 0;
  for (const ArrayStorage* array : {this, &other}) {
    for (int axis = 0; axis < array->axes_; ++axis) period = std::gcd(period, array->step(axis));
  }
  return period == 0 || distance % period < element_bytes_ || distance % period + other.element_bytes_ > period;
}

}  // namespace lacuna::detail
