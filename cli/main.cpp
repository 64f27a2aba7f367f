// The command line. To add a subcommand, declare its options and its `run` in commands.hpp, and describe them here.
#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <cstdlib>
#include <map>

#include <lacuna/core/version.hpp>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/solve/solver_names.hpp"
#include "core/platform/process.hpp"

namespace lacuna::cli {
namespace {

constexpr int failure = 1;
constexpr int bad_command_line = 2;

/// An unset shell variable should not pass for an option that was left out.
std::string refuse_empty(const std::string& text) { return text.empty() ? "the value is empty" : ""; }

/// CLI11 would read 010 as eight.
std::string drop_leading_zeros(std::string text) {
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.erase(0, 1);
  return text;
}

template <class T>
CLI::Option* add_option(CLI::App& command, const std::string& name, const std::string& placeholder, T& value,
                        const std::string& description) {
  CLI::Option* option = command.add_option(name, value, description)->check(refuse_empty)->option_text(placeholder);
  return std::is_integral_v<T> ? option->transform(drop_leading_zeros) : option;
}

template <class T>
void add_choice(CLI::App& command, const std::string& name, const Names<T>& names, T& value,
                const std::string& description) {
  std::vector<std::string> words;
  for (const auto& [word, meaning] : names) words.push_back(word);
  const auto choose = [&value, meanings = std::map(names.begin(), names.end())](const std::string& word) {
    value = meanings.at(word);
  };
  command.add_option_function<std::string>(name, choose, description)
      ->check(CLI::IsMember(words))
      ->option_text(fmt::format("{}", fmt::join(words, "|")));
}

void describe(CLI::App& command, VolumeInput& input, const std::string& built_in) {
  auto* path =
      add_option(command, "input", "FILE", input.path, "A VDB, OBJ, PLY, STL or OFF file (default: " + built_in + ")");
  add_option(command, "--grid", "NAME", input.grid, "The grid to load (default: the first of floats)")->needs(path);
  command
      .add_option_function<double>(
          "--voxel-size", [&input](double size) { input.voxel_size = size; },
          "Of a mesh's level set (default: 1/128 of its longest side)")
      ->check(refuse_empty)
      ->option_text("SIZE")
      ->needs(path);
}

void describe(CLI::App& command, DiffuseOptions& options) {
  const std::map<std::string, Listing> listings{
      {"ir", Listing::ir}, {"llvm", Listing::llvm}, {"asm", Listing::assembly}, {"ptx", Listing::ptx}};
  const auto set_emit = [&options, listings](const std::string& form) { options.emit = listings.at(form); };

  describe(command, options.input, "a built-in torus");
  add_option(command, "--steps", "N", options.steps, "The number of steps (default: 10)");
  add_option(command, "--rate", "R", options.rate, "A step is u += R L u (default: 0.1)");
  command.add_flag("--allow-unstable", options.allow_unstable, "Take explicit steps at a rate above 1/6");
  command.add_flag("--allow-holes", options.input.allow_holes, "Take a mesh with open edges");
  add_choice(command, "--other-inactive",
             Names<OtherInactive>{{"drop", OtherInactive::drop}, {"activate", OtherInactive::activate}},
             options.input.other_inactive, "For inactive cells that hold a third value (default: an error)");
  command.add_flag("--implicit", options.implicit, "Solve u' - R L u' = u instead, which is stable at any rate");
  auto* output = add_option(command, "--output", "OUT.vdb", options.output, "Save the result");
  auto* image = add_option(command, "--image", "OUT.png", options.image, "Draw a slice of the result");
  command.add_option_function<std::string>("--emit", set_emit, "Print the kernel instead of running it")
      ->check(CLI::IsMember({"ir", "llvm", "asm", "ptx"}))
      ->option_text("ir|llvm|asm|ptx")
      ->excludes(output, image);
}

void describe(CLI::App& command, LayoutsOptions& options) {
  describe(command, options.input, "three built-in shapes");
  command.add_flag("--json", options.json, "Print JSON");
}

void describe(CLI::App& command, InfoOptions& options) {
  add_option(command, "input", "FILE", options.input, "A matrix, a VDB file or a mesh")->required();
  add_option(command, "--image", "OUT.png", options.image, "Draw a matrix's pattern");
  command.add_flag("--json", options.json, "Print JSON");
}

/// An option that the method would ignore is probably a mistake, so it is refused.
void require_fitting_options(const CLI::App& command, const SolveOptions& options) {
  const auto only_with = [&](const char* name, bool fits, const char* what) {
    if (command.count(name) > 0 && !fits) throw CLI::ValidationError(fmt::format("{} needs {}", name, what));
  };
  const bool is_iterative = std::holds_alternative<KrylovMethod>(options.method);
  const bool has_blocks = options.preconditioner == Preconditioner::block_jacobi;
  const bool is_direct = !is_iterative && options.method != Method(LeastSquares()) && options.eigenpairs == 0;
  for (const char* name : {"--ordering", "--allow-singular"})
    only_with(name, is_direct, "a factorization for its --method");
  only_with("--points", options.preconditioner == Preconditioner::multigrid, "--preconditioner multigrid");
  only_with("--eigenpairs", options.eigenpairs > 0, "a positive count");
  for (const char* name : {"--preconditioner", "--tolerance", "--max-iterations", "--block-size"}) {
    only_with(name, is_iterative, "--method cg, minres, bicgstab or gmres");
  }
  only_with("--restart", options.method == Method(KrylovMethod::gmres), "--method gmres");
  if (has_blocks && command.count("--block-size") == 0) throw CLI::ValidationError("block-jacobi needs --block-size");
}

void describe(CLI::App& command, SolveOptions& options) {
  add_option(command, "input", "A.mtx", options.input, "A matrix, in a Matrix Market file")->required();
  add_option(command, "--rhs", "B.mtx", options.rhs, "Right-hand sides, one a column (default: A times ones)");
  add_choice(command, "--method", method_names(), options.method,
             "A factorization, an iterative method or least squares (default: auto)");
  add_choice(command, "--ordering", ordering_names(), options.ordering, "The order of elimination (default: auto)");
  add_choice(command, "--preconditioner", preconditioner_names(), options.preconditioner,
             "Of an iterative method (default: jacobi)");
  add_option(command, "--tolerance", "T", options.tolerance, "Iterate until |b - A x| <= T |b| (default: 1e-8)");
  add_option(command, "--max-iterations", "N", options.max_iterations, "Give up after so many (default: 10000)");
  add_option(command, "--restart", "N", options.restart, "The iterations of GMRES between restarts (default: 30)");
  add_option(command, "--block-size", "N", options.block_size, "Iterate on blocks of 2, 3, 4 or 6 unknowns");
  add_option(command, "--points", "P.mtx", options.points,
             "For multigrid in elasticity: a row of coordinates for each node");
  command.add_flag("--allow-singular", options.allow_singular, "Find the shortest solution of a singular system");
  auto* eigenpairs = add_option(command, "--eigenpairs", "N", options.eigenpairs,
                                "Find the N lowest solutions of A x = lambda M x instead")
                         ->excludes("--rhs", "--method");
  add_option(command, "--mass", "M.mtx", options.mass, "The M of --eigenpairs (default: the identity)")
      ->needs(eigenpairs);
  command
      .add_option_function<double>(
          "--nearest-to", [&options](double target) { options.nearest_to = target; },
          "Find the eigenvalues nearest to this, and not the lowest")
      ->check(refuse_empty)
      ->option_text("LAMBDA")
      ->needs(eigenpairs);
  add_option(command, "--output", "X.mtx", options.output, "Save the solution, or the eigenvectors");
  command.add_flag("--json", options.json, "Print JSON");
  command.parse_complete_callback([&] { require_fitting_options(command, options); });
}

/// As the XDG Base Directory Specification has it, a variable counts only if it holds an absolute path.
std::string default_cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "/lacuna"}, std::pair{"HOME", "/.cache/lacuna"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && folder[0] == '/') return std::string(folder) + below;
  }
  return "";
}

void describe(CLI::App& command, ContextOptions& options) {
  add_choice(command, "--device", Names<Device>{{"cpu", Device::cpu}, {"cuda", Device::cuda}}, options.device,
             "Where to run (default: cpu)");
  add_option(command, "--threads", "N", options.threads, "The most threads to use (default: one for each core)");
  add_option(command, "--memory-limit", "SIZE", options.memory_limit, "As in 512M or 4G (default: all memory)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->transform(drop_leading_zeros);  // the last to be added runs first
  options.cache_folder = default_cache_folder();
  auto* cache = add_option(command, "--cache", "FOLDER", options.cache_folder,
                           "Where to keep compiled kernels (default: ~/.cache/lacuna)");
  command.add_flag_callback(
             "--no-cache", [&options] { options.cache_folder.clear(); }, "Compile every kernel afresh")
      ->excludes(cache);
}

template <class Options>
void add_command(CLI::App& app, const std::string& name, const std::string& description) {
  CLI::App& command = *app.add_subcommand(name, description);
  const auto options = std::make_shared<Options>();
  const auto context_options = std::make_shared<ContextOptions>();
  describe(command, *options);
  describe(command, *context_options);
  command.callback([=] {
    Context context(*context_options);
    run(context, *options);
  });
}

int parse_and_run(int count, char** arguments) {
  CLI::App app("Sparse layouts, compiled kernels and sparse solvers.", "lacuna");
  app.set_version_flag("--version", fmt::format("lacuna {}", version()));
  app.require_subcommand(0, 1);
  add_command<DiffuseOptions>(app, "diffuse", "Run heat flow on the active cells of a volume");
  add_command<LayoutsOptions>(app, "layouts", "Find the fastest layout for a volume");
  add_command<InfoOptions>(app, "info", "Describe a matrix, a mesh or the grids of a VDB file");
  add_command<SolveOptions>(app, "solve", "Solve a sparse linear system, a least-squares problem or an eigenproblem");
  try {
    app.parse(count, arguments);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    print_error(fmt::format("{} (see --help)", error.what()));
    return bad_command_line;
  }
  flush_output();
  return 0;
}

}  // namespace
}  // namespace lacuna::cli

int main(int count, char** arguments) {
  lacuna::detail::survive_file_size_limit();
  try {
    return lacuna::cli::parse_and_run(count, arguments);
  } catch (const std::bad_alloc&) {
    lacuna::cli::print_error("the system ran out of memory");
  } catch (const std::exception& error) {
    lacuna::cli::print_error(error.what());
  }
  return lacuna::cli::failure;
}
