#pragma once

#include <memory>
#include <string>

#include "core/array/array_shape.hpp"
#include "core/context_state.hpp"
#include "core/shared_slot.hpp"

namespace lacuna::detail {

struct KeptRaceNotes;

/// Which array this is: its context, its name, and the part that it plays for the library.
class LACUNA_EXPORT ArrayIdentity : public ArrayShape {
 public:
  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] SourceLocation origin() const { return origin_; }
  /// For messages: "array 'x' of 3 x 4 elements", or "an array of 3 elements (made at main.cpp:12)".
  [[nodiscard]] std::string describe() const;
  /// Throws UsageError, naming the array, if there is no such axis.
  [[nodiscard]] int extent(int axis) const;

  /// A token has no values. It stands for something else, such as a matrix, and holds that thing's derivatives.
  [[nodiscard]] bool is_token() const { return is_token_; }

  /// An internal array carries a value within one operation, and the user never sees it.
  void make_internal() { is_internal_ = true; }
  [[nodiscard]] bool is_internal() const { return is_internal_; }

  /// An intermediate array is one that the library computed and keeps, such as a solver's coefficients. Nobody can ask
  /// for its gradient, so only a recorder that saw it being computed can differentiate through it.
  void make_intermediate() { is_intermediate_ = true; }
  [[nodiscard]] bool is_intermediate() const { return is_intermediate_ || is_token_; }

  /// A placeholder is what the lambda of a graph has in place of an argument.
  void make_placeholder() { is_placeholder_ = true; }
  [[nodiscard]] bool is_placeholder() const { return is_placeholder_; }

  /// The notes that the race checks of loops that write this array keep from one launch to the next.
  SharedSlot<KeptRaceNotes> race_notes;

 protected:
  /// Throws UsageError if no array can have this shape and these options.
  ArrayIdentity(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                const ArrayOptions& options);
  void make_token() { is_token_ = true; }

 private:
  std::shared_ptr<ContextState> context_;
  std::string name_;
  SourceLocation origin_;
  std::uint64_t serial_;
  bool is_token_ = false;
  bool is_internal_ = false;
  bool is_intermediate_ = false;
  bool is_placeholder_ = false;
};

}  // namespace lacuna::detail
