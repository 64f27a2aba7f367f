#pragma once

#include <optional>

#include "core/array/array_identity.hpp"
#include "core/array/pending_value.hpp"
#include "core/derivative.hpp"

namespace lacuna::detail {

/// An array's memory, which is copied on write. Whoever holds a Version pins it, and the array's next write then goes
/// to a copy. In a CUDA context every address is one on the GPU, except those given to `read` and `write`.
class LACUNA_EXPORT ArrayStorage : public ArrayIdentity, public PendingSlot {
 public:
  /// Where the data is. Unless the data is borrowed, it keeps its values for as long as the Version lives.
  struct Version {
    std::shared_ptr<Allocation> owned;
    std::byte* data = nullptr;
    std::int64_t stride = 0;
  };

  /// The data is a C array of elements only if `is_packed`; ArrayHandle::packed gives an array that is.
  [[nodiscard]] const std::byte* data() const { return data_; }
  /// Copies the data first if this version is pinned. Throws UsageError if the memory is const.
  [[nodiscard]] std::byte* mutable_data();
  [[nodiscard]] bool is_writable() const { return writable_; }
  /// Whether others can change the memory unseen.
  [[nodiscard]] bool is_borrowed() const { return owned_ == nullptr && !is_pending() && !is_token(); }
  /// Whether the two arrays have bytes in common.
  [[nodiscard]] bool overlaps(const ArrayStorage& other) const;
  /// Allocates the memory and computes the pending value into it. If that throws, the array is still pending.
  void evaluate(const ArrayHandle& self);

  /// Both copy a run of elements. The caller's elements are packed, or `stride` bytes apart.
  void copy_out(std::int64_t first, std::int64_t count, void* elements) const;
  void copy_in(std::int64_t first, std::int64_t count, const void* elements, std::int64_t stride);
  /// Like `copy_out` and `copy_in`, for memory of the host. The stride is 0 or an element's size.
  void read(std::int64_t first, std::int64_t count, void* elements) const;
  void write(std::int64_t first, std::int64_t count, const void* elements, std::int64_t stride);

  /// Whether a write would have to copy the data first.
  [[nodiscard]] bool is_pinned() const { return owned_.use_count() > 1; }
  /// The current version where it lies, even if it is borrowed.
  [[nodiscard]] Version place() const { return {owned_, data_, stride_}; }
  /// The current version, which is copied if it is borrowed.
  [[nodiscard]] Version version() const;
  /// The current version, packed. It keeps its values whatever is written to the array later.
  [[nodiscard]] std::shared_ptr<const Allocation> pin() const;
  /// Makes `version` the array's data, with no copy until the next write.
  void adopt(Version version);

  /// What is known of the contents. Null unless the array is a gradient or a tangent.
  [[nodiscard]] Derivative* derivative() { return derivative_ ? &*derivative_ : nullptr; }

 protected:
  using ArrayIdentity::ArrayIdentity;

  /// Gives a new array memory of its own.
  void own(Storage storage, Contents contents);
  void write_zeros();

  std::shared_ptr<Allocation> owned_;
  std::byte* data_ = nullptr;
  bool writable_ = true;
  std::optional<Derivative> derivative_;

 private:
  [[nodiscard]] std::shared_ptr<Allocation> allocate(std::int64_t elements, Contents contents) const;
  [[nodiscard]] std::shared_ptr<Allocation> packed_copy() const;
  template <class Copy>
  void for_each_run(std::int64_t first, std::int64_t count, Copy copy) const;
};

}  // namespace lacuna::detail
