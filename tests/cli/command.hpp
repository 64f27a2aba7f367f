// Runs the lacuna command as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "tests/support/device.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// Whether the command succeeded and printed nothing on stderr.
  [[nodiscard]] ::testing::AssertionResult succeeded() const { return verdict(status == 0 && err.empty()); }

  /// Whether it failed in good order, with one line on stderr that holds every one of `phrases`.
  template <class... Phrases>
  [[nodiscard]] ::testing::AssertionResult failed(const Phrases&... phrases) const {
    const bool one_line = err.starts_with("lacuna: error: ") && err.find('\n') == err.size() - 1;
    return verdict((status == 1 || status == 2) && one_line && (... && (err.find(phrases) != std::string::npos)));
  }

 private:
  [[nodiscard]] ::testing::AssertionResult verdict(bool holds) const {
    return ::testing::AssertionResult(holds) << "status " << status << "\nstdout: " << out << "\nstderr: " << err;
  }
};

class CommandFixture : public ::testing::Test {
 protected:
  /// Runs `lacuna ARGUMENTS` in `folder`. A shell reads the arguments, and `before` is put in front of the command.
  /// A subcommand runs on the device under test, unless the arguments name one.
  [[nodiscard]] Outcome lacuna(const std::string& arguments, const std::string& before = "") const {
    const bool adds_device = on_cuda() && !arguments.empty() && arguments.find("--device") == std::string::npos;
    const std::string device = adds_device ? " --device cuda" : "";
    const ScratchFolder streams;
    const std::string line = "cd " + quoted(folder / ".") + " && export XDG_CACHE_HOME=" + quoted(caches / ".") +
                             " && (" + before + " $LACUNA_TEST_EMULATOR " + quoted(command()) + " " + arguments +
                             device + ") >" + quoted(streams / "out") + " 2>" + quoted(streams / "err");
    const int status = std::system(line.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(streams / "out"), read_file(streams / "err")};
  }

  static std::filesystem::path command();

  /// One word for the shell.
  static std::string quoted(const std::filesystem::path& path) {
    std::string word = "'";
    for (const char letter : path.string()) word += letter == '\'' ? "'\\''" : std::string(1, letter);
    return word + "'";
  }

  ScratchFolder folder;
  ScratchFolder caches;  ///< stands in for the user's
};

}  // namespace lacuna::testing
