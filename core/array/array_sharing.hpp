#pragma once

#include "core/array/array_storage.hpp"

namespace lacuna::detail {

/// Memory of another library.
struct ForeignMemory {
  std::byte* first;
  std::array<std::int64_t, max_axes> steps;  ///< in bytes, along each axis; they may be negative or zero
  std::shared_ptr<void> keeper;              ///< The memory lasts as long as this.
  bool writable = true;
};

/// Lets an array share memory with the host program, by borrowing the program's or by lending its own.
class LACUNA_EXPORT ArraySharing : public ArrayStorage {
 public:
  /// Lets others use the memory for as long as they keep the result. The array counts as borrowed from then on, unless
  /// it is a derivative, which moves to new memory when it is next written.
  [[nodiscard]] std::shared_ptr<void> lend();

 protected:
  using ArrayStorage::ArrayStorage;

  /// For a new array. Both throw UsageError if the context cannot use the memory.
  void borrow(BorrowedMemory memory, const ArrayOptions& options);
  void borrow(ForeignMemory memory, const ArrayOptions& options);

 private:
  void require_borrowable(const ArrayOptions& options) const;

  std::shared_ptr<void> keeper_;
};

}  // namespace lacuna::detail
