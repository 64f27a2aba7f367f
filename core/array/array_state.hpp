#pragma once

#include "core/array/array_derivatives.hpp"

namespace lacuna::detail {

/// The data behind every alias of one Array or Scalar. This class only makes each kind of array. The rest is in its
/// bases, each of which adds one job to the one before:
///
///   ArrayShape        the element type, the extents and addressing
///   ArrayIdentity     the context, the name and the array's role
///   ArrayStorage      memory and its versions; its PendingSlot holds a value that has yet to be computed
///   ArraySharing      memory that is borrowed from the host program, or lent to it
///   ArrayDerivatives  the gradient and the tangent
class LACUNA_EXPORT ArrayState : public ArrayDerivatives {
 public:
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, Contents contents);
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, BorrowedMemory memory);
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, ForeignMemory memory);
  /// The array takes no memory until the value is evaluated.
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options, std::shared_ptr<const PendingValue> value);
  /// A packed array of numbers, vectors or matrices.
  ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents, std::string name,
             Contents contents = Contents::zeros);

  /// See `is_token`.
  static std::shared_ptr<ArrayState> token(std::shared_ptr<ContextState> context, ElementType element,
                                           std::span<const int> extents, std::string description);

  /// Another array like this one, whose data is `version`. It has a tangent only if one is given.
  [[nodiscard]] std::shared_ptr<ArrayState> view(Version version, std::shared_ptr<ArrayState> tangent = {}) const;
  /// A view of the data as it is now, which is not differentiable.
  [[nodiscard]] ArrayHandle constant() const { return ArrayHandle(view(version())); }

 private:
  /// An array with no memory.
  ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
             const ArrayOptions& options)
      : ArrayDerivatives(std::move(context), element, extents, options) {}
};

}  // namespace lacuna::detail
