// The subcommands. Each is a struct of options and a function that prints its results and throws on failure.
#pragma once

#include <optional>
#include <string>

#include <lacuna/codegen/launch/launch.hpp>
#include <lacuna/core/context.hpp>

namespace lacuna::cli {

struct DiffuseOptions {
  std::string input;  ///< if empty, the built-in shape
  std::string grid;
  int steps = 10;
  double rate = 0.1;
  bool implicit = false;
  std::string output;
  std::string image;
  std::optional<Listing> emit;
};

void run(Context& context, const DiffuseOptions& options);

}  // namespace lacuna::cli
