#include "sparse/matrix_state.hpp"

#include "sparse/gpu/algebra.hpp"
#include "sparse/gpu/transfer.hpp"

namespace lacuna::detail {
namespace {

template <class Pointer>
bool holds(const Lazy<Pointer>& lazy, const Pointer& pointer) {
  return lazy.peek() != nullptr && *lazy.peek() == pointer;
}

template <class T>
std::span<const std::byte> bytes_of(const Csr<T>& a) {
  return std::as_bytes(std::span(a.values.get(), a.size()));
}

}  // namespace

template <class T>
MatrixState<T>::MatrixState(Csr<T> a, const MatrixState* origin)
    : context_(a.context), rows_(a.rows()), columns_(a.columns()), block_(a.block), size_(a.size()) {
  if (origin != nullptr && holds(origin->patterns_->host, a.pattern)) {
    patterns_ = origin->patterns_;
  } else {
    patterns_ = std::make_shared<Patterns>();
    patterns_->host.set(a.pattern);
  }
  host_.set(std::move(a));
}

template <class T>
MatrixState<T>::MatrixState(GpuCsr a, const MatrixState* origin)
    : context_(a.context), rows_(a.rows()), columns_(a.columns()), block_(a.block), size_(a.size()) {
  if (origin != nullptr && holds(origin->patterns_->device, a.pattern)) {
    patterns_ = origin->patterns_;
  } else {
    patterns_ = std::make_shared<Patterns>();
    patterns_->device.set(a.pattern);
  }
  device_.set(std::move(a));
}

template <class T>
MatrixState<T>::MatrixState(const MatrixState& like, const std::shared_ptr<const Allocation>& values)
    : context_(like.context_),
      rows_(like.rows_),
      columns_(like.columns_),
      block_(like.block_),
      size_(like.size_),
      patterns_(like.patterns_) {
  if (!values) return;
  if (has_gpu()) {
    require_fit_for_gpu(size_);
    device_.set({context_, device_pattern(), block_, scalar_type_of<T>(), {values, values->data()}});
  } else {
    host_.set({context_, host_pattern(), block_, {values, reinterpret_cast<T*>(values->data())}});
  }
}

template <class T>
const std::shared_ptr<const GpuPattern>& MatrixState<T>::device_pattern() const {
  return patterns_->device.get([&] { return upload_pattern(*context_, *host_pattern()); });
}

template <class T>
const std::shared_ptr<const Pattern>& MatrixState<T>::host_pattern() const {
  return patterns_->host.get([&] { return download_pattern(*context_, **patterns_->device.peek()); });
}

template <class T>
Csr<T> MatrixState<T>::download() const {
  auto a = Csr<T>::allocate(context_, host_pattern(), block_);
  context_->gpu()->download(a.values.get(), device().values.get(), size_ * sizeof(T));
  return a;
}

template <class T>
const Csr<T>& MatrixState<T>::host() const {
  if (!borrows_from_gpu()) return host_.get([&] { return download(); });
  // The old snapshot is kept while its values are still right, since the user may hold spans of it.
  const std::scoped_lock lock(snapshot_mutex_);
  Csr<T> fresh = download();
  if (!snapshot_.pattern || !std::ranges::equal(bytes_of(fresh), bytes_of(snapshot_))) snapshot_ = std::move(fresh);
  return snapshot_;
}

template <class T>
T MatrixState<T>::coeff(int row, int column) const {
  if (!borrows_from_gpu()) return host().coeff(row, column);
  const std::int64_t slot = host_pattern()->find(row / block_, column / block_);
  if (slot < 0) return 0;
  const std::int64_t number = (slot * block_ + column % block_) * block_ + row % block_;
  T value;
  context_->gpu()->download(&value, device().values.get() + number * sizeof(T), sizeof(T));
  return value;
}

template <class T>
const GpuCsr& MatrixState<T>::device() const {
  return device_.get([&] { return upload(host(), device_pattern()); });
}

template <class T>
GpuCsr MatrixState<T>::device(Side side) const {
  if (side == Side::plain) return device();
  if (borrows_from_gpu()) return transpose(device());
  return transposed_.get([&] { return transpose(device()); });
}

template <class T>
const Csr<T>& MatrixState<T>::edit() {
  const Csr<T>& a = host_.get([&] { return download(); });
  device_.reset();
  transposed_.reset();
  snapshot_ = {};
  return a;
}

template class MatrixState<float>;
template class MatrixState<double>;

}  // namespace lacuna::detail
