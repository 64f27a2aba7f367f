// The code of docs/fast_kernels.md. Each function's parameters are the names that its block takes for granted.
#include <cmath>
#include <iostream>

#include <lacuna/lacuna.hpp>

namespace lc = lacuna;

void fast_kernels_1(lc::Context& context, lc::Array<Eigen::Vector3f> x) {
#include <fast_kernels_1.inc>
}

void fast_kernels_2(lc::Context& context) {
#include <fast_kernels_2.inc>
}
