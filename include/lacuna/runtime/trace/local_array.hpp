#pragma once

#include <array>

#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/runtime/trace/debug.hpp>

namespace lacuna {

/// A few local variables of a kernel, chosen by an index that may be known only at run time: a stack, or a list of
/// neighbours. They are numbers, vectors or matrices, and start at zero. An index out of range is a KernelError.
///
/// The elements live in registers, so the code for an access at a run-time index grows with `Size`.
template <class T, int Size>
  requires(Element<T> && !detail::UserStruct<T>)
class LocalArray {
  static_assert(Size > 0 && Size <= 1024, "it has 1 to 1024 elements; use an Array with a row for each iteration");
  using Local = typename detail::TracedElement<T>::Type;

 public:
  /// The value that an element had when it was indexed. Assigning to the indexing expression changes the element.
  class ElementReference : public Local {
   public:
    ElementReference(const ElementReference&) = default;

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
    void operator=(const ElementReference& value) const&& { array_.store(index_, value); }
    void operator=(const detail::Storable<T> auto& value) const&& {
      if constexpr (detail::Number<T>) {
        array_.store(index_, value);
      } else {
        array_.store(index_, lacuna::cast<typename T::Scalar>(value));
      }
    }

    // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define LACUNA_ASSIGNMENT(assignment, symbol)                           \
  void operator assignment(const auto& operand) const&& {               \
    std::move(*this) = static_cast<const Local&>(*this) symbol operand; \
  }
    // NOLINTEND(bugprone-macro-parentheses)

    // clang-format off
    LACUNA_ASSIGNMENT(+=, +) LACUNA_ASSIGNMENT(-=, -) LACUNA_ASSIGNMENT(*=, *) LACUNA_ASSIGNMENT(/=, /)
    LACUNA_ASSIGNMENT(%=, %) LACUNA_ASSIGNMENT(&=, &) LACUNA_ASSIGNMENT(|=, |) LACUNA_ASSIGNMENT(^=, ^)
    LACUNA_ASSIGNMENT(<<=, <<) LACUNA_ASSIGNMENT(>>=, >>)
    void operator++() const&& { std::move(*this) += 1; }
    void operator--() const&& { std::move(*this) -= 1; }
    void operator++(int) const&& { std::move(*this) += 1; }
    void operator--(int) const&& { std::move(*this) -= 1; }
    // clang-format on
#undef LACUNA_ASSIGNMENT

   private:
    friend LocalArray;
    ElementReference(LocalArray& array, const Int& index) : Local(array.load(index)), array_(array), index_(index) {}

    LocalArray& array_;
    Int index_;
  };

  explicit LocalArray(std::source_location where = std::source_location::current()) : where_(where) {}

  [[nodiscard]] static constexpr int size() { return Size; }

  // The const is what stops Eigen's own mutating members, whose writes would be lost, from compiling.
  decltype(auto) operator[](const detail::Integer auto& index) {
    return detail::lasting([&]() -> const ElementReference { return {*this, checked(index)}; });
  }

  decltype(auto) operator[](const detail::Integer auto& index) const {
    return detail::lasting([&]() -> const Local { return load(checked(index)); });
  }

 private:
  [[nodiscard]] Int checked(const detail::Integer auto& index) const {
    const Int position = detail::var_of<int>(detail::index_variable(index));
    assert_(cast<unsigned>(position) < unsigned{Size}, "the index of a LocalArray is in range", where_);
    return position;
  }

  [[nodiscard]] Local load(const Int& index) const {
    Local value;
    for (int position = 0; position < Size; ++position) value = select(index == position, elements_[position], value);
    return value;
  }

  void store(const Int& index, const Local& value) {
    for (int position = 0; position < Size; ++position)
      elements_[position] = select(index == position, value, elements_[position]);
  }

  std::array<Local, Size> elements_;
  std::source_location where_;
};

}  // namespace lacuna
