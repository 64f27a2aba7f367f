// libFuzzer's entry to each reader. LACUNA_FUZZ names the one to run. Any exception but a FileError or a MemoryError is
// a finding, as is whatever the sanitizers see.
#define XXH_INLINE_ALL
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <map>

#include <lacuna/io.hpp>
#include <lacuna/linalg.hpp>

#include "tests/io/every_node.hpp"

namespace lacuna::testing {
namespace {

using Reader = void (*)(Context&, std::string);

/// A file in memory, which the next call overwrites.
std::filesystem::path file_of(const std::string& bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void read_matrix(Context& context, std::string bytes) {
  const std::filesystem::path path = file_of(bytes);
  bytes.size() % 2 == 0 ? (void)read_matrix_market(context, path)
                        : (void)read_dense_matrix_market<float>(context, path);
}

template <int Corners>
void check(const Mesh<Corners>& mesh) {
  for (const auto& element : mesh.elements) {
    if (element.minCoeff() < 0 || element.maxCoeff() >= std::ssize(mesh.points)) std::abort();
  }
}

void read_volumes(Context& context, std::string bytes) {
  const VdbFile file(file_of(bytes));
  const auto count = [](const auto& volume) { (void)volume.tree.active_count(volume.cells); };
  for (int position = 0; position < std::ssize(file.grids()); ++position)
    file.visit(context, position, count, OtherInactive::activate);
}

/// The checksum is put right, or nothing would get past it.
void read_restart(Context& context, std::string bytes) {
  bytes.resize(std::max(bytes.size(), sizeof(XXH64_hash_t)) - sizeof(XXH64_hash_t));
  const XXH64_hash_t checksum = XXH3_64bits(bytes.data(), bytes.size());
  EveryNode all(context);
  restore_tree(file_of(bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum)), all.tree);
  for (const Node<2>& node : {all.regions, all.cells, all.blocks, all.lists}) (void)all.tree.active_cells(node);
  all.tree.prune();
}

Reader chosen_reader() {
  const std::map<std::string, Reader> readers{
      {"matrix", read_matrix},
      {"surface", [](Context&, std::string bytes) { check(read_triangles(file_of(bytes))); }},
      {"tetrahedra", [](Context&, std::string bytes) { check(read_tetrahedra(file_of(bytes))); }},
      {"vdb", read_volumes},
      {"restart", read_restart}};
  const char* const name = std::getenv("LACUNA_FUZZ");
  return readers.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace lacuna::testing

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const lacuna::testing::Reader read = lacuna::testing::chosen_reader();
  static lacuna::Context context({.threads = 1, .memory_limit = 64 << 20});
  try {
    read(context, {data, size});
  } catch (const lacuna::FileError&) {
    return 0;
  } catch (const lacuna::MemoryError&) {
    return 0;
  }
  return 0;
}
