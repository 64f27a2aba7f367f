#include "tests/codegen/random/element_kinds.hpp"

#include <lacuna/core/array.hpp>
#include <lacuna/runtime/trace/struct_reference.hpp>

namespace lacuna::testing {

/// It has padding inside and at its end.
struct MixedMembers {
  std::int8_t tag;
  Eigen::Vector3f position;
  double weight;
  std::uint16_t count;
};

}  // namespace lacuna::testing

LACUNA_STRUCT(lacuna::testing::MixedMembers, tag, position, weight, count);

namespace lacuna::testing {
namespace {

using detail::ArrayHandle;

template <class T>
const Reference<T> element_at(const ArrayHandle& array, std::span<const Int> i) {
  using detail::Internals;
  switch (i.size()) {
    case 1: return Internals::make<Array<T, 1>>(array)(i[0]);
    case 2: return Internals::make<Array<T, 2>>(array)(i[0], i[1]);
    case 3: return Internals::make<Array<T, 3>>(array)(i[0], i[1], i[2]);
    default: return Internals::make<Array<T, 4>>(array)(i[0], i[1], i[2], i[3]);
  }
}

template <class S>
Component component_of(const Var<S>& number) {
  if constexpr (std::floating_point<S>) {
    return {number > 0, number};
  } else {
    return {number, number};
  }
}

template <class S>
Var<S> number_from(const Written& value, int component) {
  if constexpr (std::same_as<S, bool>) {
    return (value.integer & 1) == 1;
  } else if constexpr (std::floating_point<S>) {
    return component == 0 ? value.real : value.real + component;
  } else if constexpr (sizeof(S) == 8) {
    return cast<S>(value.integer) * 1027;  // beyond 32 bits
  } else {
    return value.integer + component;
  }
}

template <class T>
void append_components(const Reference<T>& element, std::vector<Component>& components) {
  if constexpr (detail::Number<T>) {
    components.push_back(component_of<T>(element));
  } else if constexpr (detail::UserStruct<T>) {
    std::apply([&](const auto&... member) { (append_components(member, components), ...); },
               detail::ElementTraits<T>::tie(element));
  } else {
    for (int index = 0; index < element.size(); ++index) components.push_back(component_of(element.data()[index]));
  }
}

template <class T>
auto element_from(const Written& value) {
  if constexpr (detail::Number<T>) {
    return number_from<T>(value, 0);
  } else {
    Matrix<typename T::Scalar, T::RowsAtCompileTime, T::ColsAtCompileTime> matrix;
    for (int index = 0; index < matrix.size(); ++index)
      matrix.data()[index] = number_from<typename T::Scalar>(value, index);
    return matrix;
  }
}

template <class T>
void write_to(const Reference<T>&& place, Write how, const Written& value) {
  if constexpr (detail::UserStruct<T>) {
    int position = 0;
    const auto write_member = [&]<class M>(const Reference<M>& member) {
      if (value.member < 0 || value.member == position++) write_to(Reference<M>(member), how, value);
    };
    std::apply([&](const auto&... member) { (write_member(member), ...); }, detail::ElementTraits<T>::tie(place));
  } else {
    const auto element = element_from<T>(value);
    if (how == Write::store) return std::move(place) = element;
    if (how == Write::min) return atomic_min(std::move(place), element);
    if constexpr (!std::same_as<T, bool>) {
      if (how == Write::add) return std::move(place) += element;
      if (how == Write::subtract) return std::move(place) -= element;
    }
    atomic_max(std::move(place), element);
  }
}

template <class T>
ElementKind kind_of(std::string_view name) {
  const auto load = [](const ArrayHandle& array, std::span<const Int> index) {
    std::vector<Component> components;
    append_components(element_at<T>(array, index), components);
    return components;
  };
  const auto write = [](const ArrayHandle& array, std::span<const Int> index, Write how, const Written& value) {
    write_to(element_at<T>(array, index), how, value);
  };
  return {name, detail::layout_of<T>(), load, write};
}

}  // namespace

std::span<const ElementKind> element_kinds() {
  static const ElementKind kinds[] = {
      kind_of<float>("float"),
      kind_of<int>("int"),
      kind_of<double>("double"),
      kind_of<bool>("bool"),
      kind_of<std::int8_t>("int8"),
      kind_of<std::uint8_t>("uint8"),
      kind_of<std::int16_t>("int16"),
      kind_of<std::uint16_t>("uint16"),
      kind_of<std::uint32_t>("uint32"),
      kind_of<std::int64_t>("int64"),
      kind_of<Eigen::Vector3f>("Vector3f"),
      kind_of<Eigen::Vector2d>("Vector2d"),
      kind_of<Eigen::Vector4<std::uint8_t>>("Vector4<uint8>"),
      kind_of<Eigen::Matrix2f>("Matrix2f"),
      kind_of<Eigen::Matrix<int, 2, 3, Eigen::RowMajor>>("row-major Matrix<int, 2, 3>"),
      kind_of<MixedMembers>("struct"),
  };
  return kinds;
}

}  // namespace lacuna::testing
