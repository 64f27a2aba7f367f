#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lacuna/core/array_handle.hpp>

#include "core/context_state.hpp"
#include "core/derivative.hpp"

namespace lacuna::detail {

struct KeptRaceNotes;

/// The value of an array that has yet to be computed.
class PendingValue {
 public:
  virtual ~PendingValue() = default;

  /// Computes it into the array that it is the value of. That may happen in the middle of any call.
  virtual void evaluate(const ArrayHandle& array) const = 0;
  /// Computes it into another array of the same type and extents, if doing so now would be the same as copying it.
  [[nodiscard]] virtual bool try_to_store(const ArrayHandle& target) const = 0;
};

/// Memory of another library.
struct ForeignMemory {
  std::byte* first;
  std::array<std::int64_t, max_axes> steps;  ///< in bytes, along each axis; they may be negative or zero
  std::shared_ptr<void> keeper;              ///< The memory lasts as long as this.
  bool writable = true;
};

/// The data behind every alias of one Array or Scalar. An element's position counts with the last axis running fastest.
///
/// The number at byte `offset` of the element at `position` is at `position * stride + offset` if the storage is
/// interleaved, and at `offset * capacity + position * (the number's size)` if it is separate. Foreign memory may
/// instead have a step for each axis. In a CUDA context every address here is one on the card, except those given to
/// `read` and `write`.
class LACUNA_EXPORT ArrayState {
 public:
  /// Where the data is. Unless it is borrowed, it keeps its values for as long as this lives.
  struct Version {
    std::shared_ptr<Allocation> owned;
    std::byte* data = nullptr;
    std::int64_t stride = 0;
  };

  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, Contents contents);
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, BorrowedMemory memory);
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, ForeignMemory memory);
  /// It takes no memory until it is evaluated.
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, std::shared_ptr<const PendingValue> value);
  /// A packed array of numbers, vectors or matrices.
  ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents, std::string name,
             Contents contents = Contents::zeros);

  /// A token has no values. It stands for something else, such as a matrix, and holds the derivatives of that.
  static std::shared_ptr<ArrayState> token(std::shared_ptr<ContextState> context, ElementType element,
                                           std::span<const int> extents, std::string description);
  [[nodiscard]] bool is_token() const { return is_token_; }

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] ElementLayout layout() const { return {element_bytes_, members_}; }
  /// Of an array whose elements are not structs.
  [[nodiscard]] ElementType element() const { return members_.front().type; }
  [[nodiscard]] std::span<const int> extents() const { return std::span(extents_).first(axes_); }
  /// Throws UsageError if there is no such axis.
  [[nodiscard]] int extent(int axis) const;
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] bool is_pending() const { return is_pending_; }
  /// Null once it has been evaluated.
  [[nodiscard]] std::shared_ptr<const PendingValue> pending() const;
  /// If that throws, the array is still pending.
  void evaluate(const ArrayHandle& self);

  /// The strides of arrays that have a step for each axis. In the first, that of the last axis is an element's size.
  static constexpr std::int64_t packed_rows = -1;
  static constexpr std::int64_t any_steps = -2;

  /// The bytes from one position to the next; or 0 if the storage is separate; or one of those two.
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  /// The bytes from one index to the next along an axis, unless the storage is separate.
  [[nodiscard]] std::int64_t step(int axis) const;
  /// The spare elements align separate components, and keep them from competing for the same cache sets.
  [[nodiscard]] std::int64_t capacity() const { return round_up(size_, cache_line_bytes) + cache_line_bytes; }
  [[nodiscard]] bool is_packed() const { return stride_ == element_bytes_; }
  /// Whether others can change its memory unseen.
  [[nodiscard]] bool is_borrowed() const { return owned_ == nullptr && !is_pending_ && !is_token_; }
  [[nodiscard]] bool is_writable() const { return writable_; }
  /// Lets others use its memory for as long as they keep the result. It counts as borrowed from then on, unless it is a
  /// derivative, which moves to new memory when it is next written.
  [[nodiscard]] std::shared_ptr<void> lend();

  /// For messages: "array 'x' of 3 x 4 elements".
  [[nodiscard]] std::string describe() const;

  /// The position of an element, or -1 if `index` is out of range.
  [[nodiscard]] std::int64_t position(std::span<const int> index) const;

  /// These are a C array of elements only if `is_packed`; ArrayHandle::packed gives an array that is.
  [[nodiscard]] const std::byte* data() const { return data_; }
  /// Copies the data first if this version is pinned. Throws UsageError if the memory is const.
  [[nodiscard]] std::byte* mutable_data();

  /// Where the number at byte `offset` of an element is, in bytes from `data`.
  [[nodiscard]] std::int64_t place_of(std::int64_t position, int offset, int bytes) const {
    if (stride_ < 0) return stepped_place_of(position) + offset;
    return stride_ != 0 ? position * stride_ + offset : offset * capacity() + position * bytes;
  }

  /// Both copy a run of elements. The caller's are packed, or `stride` bytes apart.
  void copy_out(std::int64_t first, std::int64_t count, void* elements) const;
  void copy_in(std::int64_t first, std::int64_t count, const void* elements, std::int64_t stride);

  /// The same two for memory of the host. The stride is 0 or an element's size.
  void read(std::int64_t first, std::int64_t count, void* elements) const;
  void write(std::int64_t first, std::int64_t count, const void* elements, std::int64_t stride);
  /// Whether the two have bytes in common.
  [[nodiscard]] bool overlaps(const ArrayState& other) const;

  /// This version of the data, packed. It keeps its values whatever is written to the array later.
  [[nodiscard]] std::shared_ptr<const Allocation> pin() const;

  /// Whether a write would have to copy the data first.
  [[nodiscard]] bool is_pinned() const { return owned_.use_count() > 1; }
  [[nodiscard]] Version place() const { return {owned_, data_, stride_}; }
  /// The same, or a copy if the data is borrowed.
  [[nodiscard]] Version version() const;
  /// Makes that the data, with no copy until the next write.
  void adopt(Version version);
  /// Another array like this one, with that data. It has a tangent only if one is given.
  [[nodiscard]] std::shared_ptr<ArrayState> view(Version version, std::shared_ptr<ArrayState> tangent = {}) const;
  /// A view of the data as it is now, which is not differentiable.
  [[nodiscard]] ArrayHandle constant() const { return ArrayHandle(view(version())); }
  /// Those that make another array like this one.
  [[nodiscard]] ArrayOptions options() const;

  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] bool has_gradient() const { return has_gradient_; }
  [[nodiscard]] bool has_tangent() const { return has_tangent_; }
  /// For a token, or an array that the user has yet to see.
  void make_differentiable() { has_gradient_ = has_tangent_ = true; }
  /// Each is made on first use. They throw UsageError if there is none, and MemoryError.
  [[nodiscard]] const std::shared_ptr<ArrayState>& gradient();
  [[nodiscard]] const std::shared_ptr<ArrayState>& tangent();
  /// Null until then.
  [[nodiscard]] std::shared_ptr<ArrayState> existing(Role role) const;
  /// Null unless this is a gradient or a tangent.
  [[nodiscard]] Derivative* derivative() { return derivative_ ? &*derivative_ : nullptr; }

  /// An internal array carries a value within one operation, and the user never sees it.
  void make_internal() { is_internal_ = true; }
  [[nodiscard]] bool is_internal() const { return is_internal_; }

  /// An intermediate array, like a token, is something that the library computed and keeps, such as a solver's
  /// coefficients. Nobody can ask for its gradient, so only what saw it being computed can differentiate through it.
  void make_intermediate() { is_intermediate_ = true; }
  [[nodiscard]] bool is_intermediate() const { return is_intermediate_ || is_token_; }

  /// A stand-in is what the lambda of a graph has in place of an argument.
  void make_stand_in() { is_stand_in_ = true; }
  [[nodiscard]] bool is_stand_in() const { return is_stand_in_; }

  /// What loops that write this array, and are checked for races, keep from launch to launch.
  std::atomic<std::shared_ptr<KeptRaceNotes>> race_notes;

 private:
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options);
  [[nodiscard]] std::shared_ptr<ArrayState> make_derivative(Role role) const;
  void write_zeros();
  [[nodiscard]] std::shared_ptr<Allocation> allocate(std::int64_t elements, Contents contents) const;
  template <class Copy>
  void for_each_run(std::int64_t first, std::int64_t count, Copy copy) const;
  [[nodiscard]] std::int64_t stepped_place_of(std::int64_t position) const;
  /// The bytes that it spans, from `data`.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> reach() const;
  [[nodiscard]] bool overlaps_itself() const;
  void require_borrowable(const ArrayOptions& options) const;

  std::shared_ptr<ContextState> context_;
  std::vector<Member> members_;
  int element_bytes_;
  int axes_;
  std::array<int, max_axes> extents_{};
  std::int64_t size_ = 1;
  std::string name_;
  std::int64_t stride_;
  std::shared_ptr<Allocation> owned_;
  std::byte* data_ = nullptr;
  std::array<std::int64_t, max_axes> steps_{};
  std::shared_ptr<void> keeper_;
  bool writable_ = true;
  bool is_stand_in_ = false;
  bool is_internal_ = false;
  bool is_intermediate_ = false;
  bool is_token_ = false;

  std::uint64_t serial_;
  bool has_gradient_;
  bool has_tangent_;
  mutable std::mutex derivatives_mutex_;
  std::shared_ptr<ArrayState> gradient_;
  std::shared_ptr<ArrayState> tangent_;
  std::optional<Derivative> derivative_;

  std::atomic<bool> is_pending_ = false;
  mutable std::recursive_mutex pending_mutex_;
  std::shared_ptr<const PendingValue> pending_;  // null while it is being evaluated
};

}  // namespace lacuna::detail
