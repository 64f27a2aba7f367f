#include <csignal>
#include <fstream>
#include <numeric>

#include "tests/io/distributed/ring.hpp"
#include "tests/io/full_disk.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

const std::array<Nodes, 7> layouts{
    hashed_blocks,
    [](const Node<2>& root) { return root.pointer(12).bitmasked(8); },
    [](const Node<2>& root) { return root.pointer(16).bitmasked(2).bitmasked(3); },
    [](const Node<2>& root) { return root.hash().pointer(4).bitmasked(4); },
    [](const Node<2>& root) { return root.dense(2).bitmasked(2).pointer(3).bitmasked(2).pointer(2).bitmasked(2); },
    [](const Node<2>& root) { return root.hash().bitmasked(16); },
    [](const Node<2>& root) { return root.hash(); }};

/// What this thread has read through system calls.
std::int64_t bytes_read() {
  std::ifstream counters("/proc/thread-self/io");
  std::string name;
  std::int64_t count = -1;
  counters >> name >> count;
  return count;
}

class DistributedRestart : public ::testing::Test {
 protected:
  /// Gives the contents.
  Results save_in_one_process(Nodes nodes = hashed_blocks) {
    Ring ring({alone}, nodes);
    ring.fill();
    save_tree(path, ring.tree);
    return ring.contents();
  }

  Results restored(const Machine& machine, Nodes nodes) const {
    Ring ring(machine, nodes);
    ring.distance.write({-47, 47}, 1);
    restore_tree(path, ring.tree);
    return ring.contents();
  }

  TestContext alone{{.threads = 1}};
  ScratchFolder folder;
  std::filesystem::path path = folder / "ring.tree";
  std::filesystem::path copy = folder / "copy.tree";
};

TEST_F(DistributedRestart, HasTheBytesThatOneProcessWrites) {
  for (const Nodes nodes : std::span(layouts).first(3)) {
    save_in_one_process(nodes);
    for (const int count : {1, 3}) {
      on_ranks(count, [&](Context& context, BasicCluster& cluster) {
        Ring ring({context, &cluster}, nodes);
        restore_tree(path, ring.tree);
        (void)ring.contents();  // which leaves ghosts
        save_tree(copy, ring.tree);
        EXPECT_TRUE(read_file(copy) == read_file(path));
      });
    }
  }
}

TEST_F(DistributedRestart, OpensOnOtherRanksAndInOneProcess) {
  for (const Nodes nodes : layouts) {
    const Results expected = save_in_one_process(nodes);
    on_ranks(3, [&](Context& context, BasicCluster& cluster) {
      Ring ring({context, &cluster}, nodes);
      restore_tree(path, ring.tree);
      cluster.rebalance(ring.tree);
      save_tree(path, ring.tree);
    });
    EXPECT_TRUE(restored({alone}, nodes) == expected);
    on_ranks(2, [&](Context& context, BasicCluster& cluster) {
      EXPECT_TRUE(restored({context, &cluster}, nodes) == expected);
    });
  }
}

TEST_F(DistributedRestart, HoldsTheInteriorThatRanksHavePrunedAndMoved) {
  for (const Nodes nodes : {layouts[3], layouts[4]}) {
    const Results expected = save_in_one_process(nodes);
    on_ranks(2, [&](Context& context, BasicCluster& cluster) {
      Ring ring({context, &cluster}, nodes);
      ring.fill();
      save_tree(path, ring.tree);
      cluster.rebalance(ring.tree);
      save_tree(copy, ring.tree);
    });
    EXPECT_TRUE(restored({alone}, nodes) == expected);
    EXPECT_TRUE(read_file(copy) == read_file(path));
  }
}

TEST_F(DistributedRestart, OpensInOtherBlocksAsInOneProcess) {
  const Nodes dense_blocks = [](const Node<2>& root) { return root.pointer(4).dense(24); };
  const Nodes no_blocks = [](const Node<2>& root) { return root.bitmasked(96); };
  for (const Nodes saved : {layouts[0], layouts[3], layouts[4], layouts[5], no_blocks}) {
    save_in_one_process(saved);
    for (const Nodes nodes : {layouts[1], layouts[2], layouts[3], dense_blocks})
      expect_as_in_one_process([&](const Machine& machine) { return restored(machine, nodes); }, {most_ranks}, 0);
  }
}

TEST_F(DistributedRestart, BalancesTheSharesAndKeepsTheTreesThatMoveWithThem) {
  save_in_one_process();
  on_ranks(most_ranks, [&](Context& context, BasicCluster& cluster) {
    Ring ring({context, &cluster});
    const Disc other({context, &cluster});
    Results before;
    add_cells(before, other.tree, other.u);
    restore_tree(path, ring.tree);
    const std::vector<Coordinates<2>> cells = ring.tree.active_cells(ring.cells);
    const auto own =
        std::ranges::count(cells, cluster.rank(), [&](const auto& p) { return cluster.rank_of(ring.cells, p); });
    EXPECT_LE(std::abs(own - std::ssize(cells) / most_ranks), 16) << "one block";
    Results after;
    add_cells(after, other.tree, other.u);
    EXPECT_EQ(after, before);
  });
}

TEST_F(DistributedRestart, MatchesFieldsByNameAndZeroesGradients) {
  save_in_one_process();
  on_ranks(3, [&](Context& context, BasicCluster& cluster) {
    Layout<2> layout;
    const Node<2> cells = layout.root().hash().bitmasked(8);
    const auto fresh = cells.place<float>("fresh", {.background = 7});
    const auto distance = cells.place<double>("distance", {.background = 4, .interior = -4, .differentiable = true});
    Tree<2> tree = Machine{context, &cluster}.finalize(layout);
    distance.grad().write({5, 24}, 1);
    EXPECT_TRUE(throws<FileError>([&] { restore_tree(path, tree); }, "no field 'place'"));
    EXPECT_EQ(distance.grad().read({5, 24}), 1);
    restore_tree(path, tree, {.allow_missing_fields = true, .allow_extra_fields = true});
    EXPECT_EQ(distance.read({5, 24}), 0.5);
    EXPECT_EQ(distance.read({5, -3}), -4);
    EXPECT_EQ(distance.grad().read({5, 24}), 0);
    EXPECT_EQ(fresh.read({5, 24}), 7);
  });
}

TEST_F(DistributedRestart, ServesKernelsAndATapeThatHoldsTheTree) {
  save_in_one_process();
  const auto program = [&](const Machine& machine) {
    Ring ring(machine);
    restore_tree(path, ring.tree);
    const Scalar<double> loss(machine.context, {.differentiable = true});
    auto correlate = kernel(machine.context, "correlate", [&] {
      for_each(ring.distance, [&](Int i, Int j) { loss += ring.distance(i, j) * ring.distance(i + 1, j); });
    });
    Tape tape(machine.context);
    tape.record([&] { correlate(); });
    tape.backward(loss);
    Results results{loss.read()};
    add_cells(results, ring.tree, ring.distance.grad());
    tape.record([&] { correlate(); });
    restore_tree(path, ring.tree);
    add_results(results, ring.contents());
    return results;
  };
  expect_as_in_one_process(program, {3});
}

TEST_F(DistributedRestart, WorksWithEmptyRanksAndAnEmptyTree) {
  for (const Nodes nodes : {layouts[0], layouts[4]}) {
    on_ranks(most_ranks, [&](Context& context, BasicCluster& cluster) {
      Ring ring({context, &cluster}, nodes);
      save_tree(copy, ring.tree);
      ring.distance.write({1, 2}, 3);
      save_tree(path, ring.tree);
      restore_tree(copy, ring.tree);
      EXPECT_EQ(ring.tree.active_count(ring.cells), 0);
      restore_tree(path, ring.tree);
      EXPECT_EQ(ring.tree.active_count(ring.cells), 1);
      EXPECT_EQ(ring.distance.read({1, 2}), 3);
    });
  }
}

TEST_F(DistributedRestart, PassesThroughRanksThatCouldNotHoldIt) {
  constexpr int side = 192;
  constexpr std::int64_t whole = std::int64_t{side} * side * side * sizeof(int);
  const auto place = [](const Layout<3>& layout) { return layout.root().hash().dense(8).place<int>("u"); };
  std::vector<int> numbers(whole / sizeof(int));
  std::iota(numbers.begin(), numbers.end(), 0);
  Layout<3> layout;
  const Field<int, 3> u = place(layout);
  const Tree<3> tree = layout.finalize(alone);
  u.write_box({{0, 0, 0}, {side, side, side}}, numbers);
  save_tree(path, tree);
  start_ranks(most_ranks, [&](int /*rank*/, const Join& join) {
    TestContext context({.threads = 1, .memory_limit = whole / 2});
    const auto cluster = join(context);
    Layout<3> same;
    (void)place(same);
    Tree<3> part = Machine{context, cluster.get()}.finalize(same);
    restore_tree(path, part);
    save_tree(copy, part);
  });
  EXPECT_TRUE(read_file(copy) == read_file(path));
}

TEST_F(DistributedRestart, EachRankReadsOnlyItsShare) {
  if (bytes_read() < 0) GTEST_SKIP() << "this system does not count what a thread reads";
  const auto make = [](const Machine& machine, bool is_hashed) {
    Layout<3> layout;
    const Node<3> blocks = is_hashed ? layout.root().hash().pointer(5) : layout.root().pointer(3).pointer(6);
    const auto u = blocks.dense(8).place<int>("u");
    return std::pair(machine.finalize(layout), u);
  };
  std::vector<int> numbers(128UL * 128 * 128);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const bool is_hashed : {false, true}) {
    const auto [tree, u] = make({alone}, is_hashed);
    u.write_box({{0, 0, 0}, {128, 128, 128}}, numbers);
    save_tree(path, tree);
    const auto share = static_cast<double>(std::filesystem::file_size(path)) / most_ranks;
    on_ranks(most_ranks, [&](Context& context, BasicCluster& cluster) {
      Tree<3> part = make({context, &cluster}, is_hashed).first;
      const std::int64_t before = bytes_read();
      restore_tree(path, part);
      EXPECT_LT(bytes_read() - before, 2.25 * share) << "once for the checksum, and once for the blocks";
      EXPECT_LT(part.bytes_held(), 1.75 * share);
      save_tree(copy, part);
    });
    EXPECT_TRUE(read_file(copy) == read_file(path));
  }
}

TEST_F(DistributedRestart, RefusesADamagedFileOnAllRanksAndKeepsTheTree) {
  const Results expected = save_in_one_process();
  std::string bytes = read_file(path);
  bytes[bytes.size() / 2] ^= 1;
  write_file(copy, bytes);
  save_tree(folder / "empty.tree", Ring({alone}).tree);
  on_ranks(3, [&](Context& context, BasicCluster& cluster) {
    Ring ring({context, &cluster});
    restore_tree(path, ring.tree);
    const auto on_one_rank = [&](const std::filesystem::path& odd) {
      restore_tree(cluster.rank() == 2 ? odd : path, ring.tree);
    };
    EXPECT_TRUE(throws<FileError>([&] { restore_tree(copy, ring.tree); }, "checksum"));
    EXPECT_TRUE(throws<FileError>([&] { on_one_rank(folder / "absent"); }, "rank 2", "absent"));
    EXPECT_TRUE(throws<FileError>([&] { on_one_rank(folder / "empty.tree"); }, "different files"));
    EXPECT_TRUE(ring.contents() == expected);
  });
}

/// Each test saves over a file that must stay as it was.
class FailedDistributedSave : public DistributedRestart {
 protected:
  FailedDistributedSave() { write_file(path, "the old file"); }
  void TearDown() override {
    EXPECT_EQ(read_file(path), "the old file");
    EXPECT_EQ(folder.file_count(), 1);
  }

  static void with_a_disc(const std::function<void(const BasicCluster&, const Disc&)>& body) {
    on_ranks(3, [&](Context& context, BasicCluster& cluster) { body(cluster, Disc({context, &cluster})); });
  }
};

TEST_F(FailedDistributedSave, ByAFullDiskIsAnErrorOnAllRanks) {
  const FullDisk full(SIG_IGN);
  with_a_disc([&](const BasicCluster& /*cluster*/, const Disc& disc) {
    EXPECT_TRUE(throws<FileError>([&] { save_tree(path, disc.tree); }, "cannot write", path.string()));
    EXPECT_EQ(disc.u.read({0, 0}), std::sin(0.1) + 0.5);
  });
}

TEST_F(FailedDistributedSave, ByAKill) {
  const auto save_until_killed = [&] {
    const FullDisk full([](int) { raise(SIGKILL); });
    with_a_disc([&](const BasicCluster& /*cluster*/, const Disc& disc) { save_tree(path, disc.tree); });
  };
  EXPECT_EXIT(save_until_killed(), ::testing::KilledBySignal(SIGKILL), "");
}

TEST_F(FailedDistributedSave, ByARankThatLeavesOrNamesAnotherFile) {
  with_a_disc([&](const BasicCluster& cluster, const Disc& disc) {
    EXPECT_TRUE(
        throws<UsageError>([&] { save_tree(cluster.rank() == 1 ? copy : path, disc.tree); }, "save_tree", "different"));
    if (cluster.rank() == 1) return;
    EXPECT_TRUE(throws<UsageError>([&] { save_tree(path, disc.tree); }, "rank 1 has"));
  });
}

TEST_F(FailedDistributedSave, ByANodeBesideTheBlocks) {
  on_ranks(2, [&](Context& context, BasicCluster& cluster) {
    const Ring ring({context, &cluster}, [](const Node<2>& root) {
      (void)root.bitmasked(4);
      return hashed_blocks(root);
    });
    EXPECT_TRUE(throws<UsageError>([&] { save_tree(path, ring.tree); }, "save_tree", "a tree of its own"));
  });
}

}  // namespace
}  // namespace lacuna::testing
