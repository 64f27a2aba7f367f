// The types of element that random kernels use, behind one interface.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <lacuna/runtime/trace/var.hpp>

namespace lacuna::testing {

/// One number of an element, in the two forms that RandomCode computes with.
struct Component {
  Int integer;
  Float real;
};

enum class Write { store, add, subtract, min, max };

/// What to write. Integers are made from the first and floats from the second, and each component gets another value.
struct Written {
  Int integer;
  Double real;
  int member = -1;  ///< of a struct, or -1 for all of them
};

struct ElementKind {
  std::string_view name;
  detail::ElementLayout layout;
  std::vector<Component> (*load)(const detail::ArrayHandle& array, std::span<const Int> index);
  /// A sum of booleans is their maximum.
  void (*write)(const detail::ArrayHandle& array, std::span<const Int> index, Write how, const Written& value);
};

/// Numbers of every width, vectors, matrices and a struct.
std::span<const ElementKind> element_kinds();

}  // namespace lacuna::testing
