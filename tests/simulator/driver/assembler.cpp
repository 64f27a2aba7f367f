#include "tests/simulator/driver/assembler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/simulator/machine/failure.hpp"
#include "tests/simulator/machine/lanes.hpp"

namespace lacuna::simulator {
namespace {

namespace fs = std::filesystem;

std::string content_name(std::string_view text) {
  u64 fnv = 0xCBF29CE484222325;
  for (const char c : text) fnv = (fnv ^ static_cast<u8>(c)) * 0x100000001B3;
  return fmt::format("{:016x}{:016x}", fnv, std::hash<std::string_view>{}(text));
}

/// Under a name that no other process uses.
fs::path write_privately(std::string_view ptx, const fs::path& folder) {
  fs::path path = folder / fmt::format("{}.{}", content_name(ptx), getpid());
  if (!(std::ofstream(path) << ptx << std::flush)) fail(CUDA_ERROR_UNKNOWN, "cannot write {}", path.string());
  return path;
}

/// Gives the log of a failure, or nothing.
std::string assembly_errors(const fs::path& source, const std::string& architecture) {
  const fs::path log_path = source.string() + ".log";
  std::array arguments = {LACUNA_PTXAS, "-O0",       "-arch",        architecture.c_str(),
                          "-o",         "/dev/null", source.c_str(), static_cast<const char*>(nullptr)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t process = 0;
  const int error =
      posix_spawn(&process, LACUNA_PTXAS, &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "cannot run {}: {}; LACUNA_SIMULATOR_PTXAS=0 does without it", LACUNA_PTXAS,
         std::strerror(error));
  }
  int status = -1;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  std::ifstream file(log_path);
  const std::string log(std::istreambuf_iterator<char>(file), {});
  fs::remove(log_path);
  return status == 0 ? "" : fmt::format("ptxas failed for {}:\n{}", architecture, log);
}

}  // namespace

void require_assembler_accepts(std::string_view ptx, const std::string& architecture) {
  const fs::path source = write_privately(ptx, fs::temp_directory_path());
  const std::string log = assembly_errors(source, architecture);
  fs::remove(source);
  if (!log.empty()) refuse("{}", log);
}

void keep_for_assembler(std::string_view ptx, const fs::path& folder) {
  const fs::path kept = folder / (content_name(ptx) + ".ptx");
  if (fs::exists(kept)) return;
  fs::create_directories(folder);
  fs::rename(write_privately(ptx, folder), kept);
}

}  // namespace lacuna::simulator
