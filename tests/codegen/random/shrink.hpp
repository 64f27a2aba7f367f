#pragma once

#include <functional>

#include "tests/codegen/random/chooser.hpp"

namespace lacuna::testing {

/// Makes the choices of a failing case fewer and smaller, for as long as it `fails`. It drops parts, puts inner parts
/// in the place of outer ones, and lowers numbers, until nothing helps or it has made `most_attempts` attempts.
Choices shrink(Choices choices, const std::function<bool(const Choices&)>& fails, int most_attempts = 1500);

}  // namespace lacuna::testing
