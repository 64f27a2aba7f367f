#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include <lacuna/core/array_handle.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// The data behind every alias of one Array or Scalar: whole elements, with the last axis running fastest.
class LACUNA_EXPORT ArrayState {
 public:
  ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents, std::string name,
             Contents contents = Contents::zeros);

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] ElementType element() const { return element_; }
  [[nodiscard]] std::span<const int> extents() const { return std::span(extents_).first(axes_); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// For messages: "array 'x' of 3 x 4 elements".
  [[nodiscard]] std::string describe() const;

  /// The position of an element in the data, or -1 if `index` is out of range.
  [[nodiscard]] std::int64_t position(std::span<const int> index) const;

  [[nodiscard]] const std::byte* data() const { return data_->data(); }

  /// The data, for writing. Copies it first if this version is pinned.
  [[nodiscard]] std::byte* mutable_data();

  /// This version of the data. It keeps its values whatever is written to the array later.
  [[nodiscard]] std::shared_ptr<const Allocation> pin() const { return data_; }

 private:
  [[nodiscard]] std::shared_ptr<Allocation> allocate(Contents contents) const;

  std::shared_ptr<ContextState> context_;
  ElementType element_;
  int axes_;
  std::array<int, max_axes> extents_{};
  std::int64_t size_ = 1;
  std::string name_;
  std::shared_ptr<Allocation> data_;
};

}  // namespace lacuna::detail
