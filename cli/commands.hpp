// The subcommands. Each is a struct of options and a function that prints its results and throws on failure.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include <lacuna/core/context.hpp>
#include <lacuna/io/volume.hpp>
#include <lacuna/runtime/launch/launch.hpp>
#include <lacuna/solvers/direct_options.hpp>
#include <lacuna/solvers/krylov_options.hpp>

namespace lacuna::cli {

struct VolumeInput {
  std::string path;  ///< if empty, the built-in shape is used
  std::string grid;
  std::optional<double> voxel_size;
  bool allow_holes = false;
  OtherInactive other_inactive = OtherInactive::refuse;
};

struct DiffuseOptions {
  VolumeInput input;
  int steps = 10;
  double rate = 0.1;
  bool implicit = false;
  bool allow_unstable = false;
  std::string output;
  std::string image;
  std::optional<Listing> emit;
};

void run(Context& context, const DiffuseOptions& options);

struct LayoutsOptions {
  VolumeInput input;
  bool json = false;
};

void run(Context& context, const LayoutsOptions& options);

struct InfoOptions {
  std::string input;
  std::string image;
  bool json = false;
};

void run(Context& context, const InfoOptions& options);

struct LeastSquares {
  bool operator==(const LeastSquares&) const = default;
};

/// The first alternative means that a factorization is chosen to suit the matrix.
using Method = std::variant<std::monostate, Factorization, KrylovMethod, LeastSquares>;

struct SolveOptions {
  std::string input;
  std::string rhs;  ///< if empty, the right-hand side is the matrix times a vector of ones
  Method method;
  Ordering ordering = Ordering::automatic;
  Preconditioner preconditioner = Preconditioner::jacobi;
  double tolerance = 1e-8;
  int max_iterations = IterationOptions().max_iterations;
  int restart = KrylovOptions().restart;
  int block_size = 1;
  std::string points;  ///< for the rigid body modes of multigrid
  bool allow_singular = false;
  int eigenpairs = 0;  ///< if positive, so many are found in place of a solution
  std::string mass;
  std::optional<double> nearest_to;
  std::string output;
  bool json = false;
};

void run(Context& context, const SolveOptions& options);

}  // namespace lacuna::cli
