// The path of the command differs from one checkout to the next, so only this small file holds it.
#include "tests/cli/command.hpp"

namespace lacuna::testing {

std::filesystem::path CommandFixture::command() {
  const char* moved = std::getenv("LACUNA_TEST_COMMAND");
  return moved != nullptr ? moved : LACUNA_COMMAND;
}

}  // namespace lacuna::testing
