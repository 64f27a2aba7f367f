// What the command calls the methods, orderings and preconditioners.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace lacuna::cli {

template <class T>
using Names = std::vector<std::pair<std::string, T>>;

inline Names<Method> method_names() {
  return {{"auto", std::monostate()},
          {"llt", Factorization::llt},
          {"ldlt", Factorization::ldlt},
          {"lu", Factorization::lu},
          {"cg", KrylovMethod::cg},
          {"minres", KrylovMethod::minres},
          {"bicgstab", KrylovMethod::bicgstab},
          {"gmres", KrylovMethod::gmres},
          {"least-squares", LeastSquares()}};
}

inline Names<Preconditioner> preconditioner_names() {
  return {{"none", Preconditioner::none},
          {"jacobi", Preconditioner::jacobi},
          {"block-jacobi", Preconditioner::block_jacobi},
          {"ic", Preconditioner::incomplete_cholesky},
          {"ilu", Preconditioner::incomplete_lu},
          {"multigrid", Preconditioner::multigrid}};
}

inline Names<Ordering> ordering_names() {
  return {{"auto", Ordering::automatic},        {"amd", Ordering::amd},     {"colamd", Ordering::colamd},
          {"dissection", Ordering::dissection}, {"metis", Ordering::metis}, {"natural", Ordering::natural}};
}

template <class T>
std::string name_in(const Names<T>& names, const std::type_identity_t<T>& value) {
  return std::ranges::find(names, value, &Names<T>::value_type::second)->first;
}

}  // namespace lacuna::cli
