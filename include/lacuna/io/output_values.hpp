// What the writers of meshes, grids and pictures take as their data.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <lacuna/core/array.hpp>
#include <lacuna/io/image.hpp>

namespace lacuna {

namespace detail {

/// A dense array of numbers, vectors or matrices in host memory, with its type erased. The last axis runs fastest.
struct HostTable {
  ElementType element;
  std::vector<int> extents;
  std::vector<std::byte> bytes;

  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes) / element.bytes(); }
};

/// An Element that is not a struct.
template <class T>
concept NumericElement = requires { ElementTraits<T>::type; };

template <NumericElement T>
constexpr ElementType output_type(const T* /*element*/) {
  return ElementTraits<T>::type;
}

template <Number S, std::size_t Size>
  requires(Size > 0)
constexpr ElementType output_type(const std::array<S, Size>* /*element*/) {
  return {scalar_type_of<S>(), Size};
}

constexpr ElementType output_type(const Color* /*element*/) { return {ScalarType::u8, 3}; }

template <class Range>
concept OutputRange = std::ranges::sized_range<const Range> && !std::derived_from<Range, Eigen::EigenBase<Range>> &&
                      requires(const std::ranges::range_value_t<const Range>* element) { output_type(element); };

template <class T, class Range>
std::shared_ptr<const HostTable> copy_to_table(const Range& elements, std::vector<int> extents, std::size_t count) {
  constexpr ElementType type = output_type(static_cast<const T*>(nullptr));
  static_assert(type.bytes() == sizeof(T));
  std::vector<std::byte> bytes(count * sizeof(T));
  for (std::byte* next = bytes.data(); const T& element : elements)
    next = std::ranges::copy(std::as_bytes(std::span(&element, 1)), next).out;
  return std::make_shared<const HostTable>(HostTable{type, std::move(extents), std::move(bytes)});
}

}  // namespace detail

/// Numbers, vectors or matrices to be written. An Array, on either device, is read when the file is written. Data of
/// the host is copied at once.
class OutputValues {
 public:
  template <detail::NumericElement T, int Axes>
  OutputValues(const Array<T, Axes>& array) : state_(detail::Internals::of(array)) {}

  /// A `std::vector` or the like, of numbers, fixed-size Eigen vectors or matrices, `std::array`s or Colors.
  template <detail::OutputRange Range>
  OutputValues(const Range& elements) {
    const std::size_t count = std::ranges::size(elements);
    state_ = detail::copy_to_table<std::ranges::range_value_t<const Range>>(elements, {detail::to_int(count)}, count);
  }

  /// An Eigen vector has one axis. A matrix has two, of which the first counts its rows.
  template <class Derived>
  OutputValues(const Eigen::DenseBase<Derived>& numbers) {
    using Scalar = typename Derived::Scalar;
    const Eigen::Array<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows = numbers;
    std::vector<int> extents{detail::to_int(rows.rows()), detail::to_int(rows.cols())};
    if (Derived::IsVectorAtCompileTime) extents = {detail::to_int(rows.size())};
    state_ = detail::copy_to_table<Scalar>(std::span(rows.data(), rows.size()), std::move(extents), rows.size());
  }

 private:
  friend detail::Internals;
  std::variant<detail::ArrayHandle, std::shared_ptr<const detail::HostTable>> state_;
};

/// Values with the name under which a viewer lists them, as in `{"pressure", p}`. The name is in UTF-8.
struct NamedValues {
  std::string name;
  OutputValues values;
};

}  // namespace lacuna
