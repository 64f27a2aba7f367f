#pragma once

#include <cstdlib>
#include <string>

namespace lacuna::testing {

/// How many seeds a random test tries: `usual`, unless LACUNA_TEST_SEEDS says otherwise.
inline int seed_count(int usual) {
  const char* const wanted = std::getenv("LACUNA_TEST_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : usual;
}

}  // namespace lacuna::testing
