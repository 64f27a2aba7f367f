// What the command calls the methods and orderings.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <lacuna/solvers/direct_options.hpp>

namespace lacuna::cli {

template <class T>
using Names = std::vector<std::pair<std::string, T>>;

inline Names<std::optional<Factorization>> method_names() {
  return {
      {"auto", std::nullopt}, {"llt", Factorization::llt}, {"ldlt", Factorization::ldlt}, {"lu", Factorization::lu}};
}

inline Names<Ordering> ordering_names() {
  return {{"auto", Ordering::automatic},
          {"amd", Ordering::amd},
          {"colamd", Ordering::colamd},
          {"metis", Ordering::metis},
          {"natural", Ordering::natural}};
}

template <class T>
std::string name_in(const Names<T>& names, const std::type_identity_t<T>& value) {
  return std::ranges::find(names, value, &Names<T>::value_type::second)->first;
}

}  // namespace lacuna::cli
