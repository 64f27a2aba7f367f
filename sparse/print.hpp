#pragma once

#include <string>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// The shape, then a small matrix as a grid and a large one as its first entries. No newline ends it.
template <class T>
std::string to_text(const Csr<T>& a);

}  // namespace lacuna::detail
