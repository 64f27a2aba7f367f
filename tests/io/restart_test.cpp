#define XXH_INLINE_ALL
#include <xxhash.h>

#include <lacuna/io/restart.hpp>
#include <lacuna/lacuna.hpp>

#include "tests/io/every_node.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random_layout.hpp"

extern "C" const char restart_version_1[];
extern "C" const std::int64_t restart_version_1_size;
extern "C" const char restart_version_2[];
extern "C" const std::int64_t restart_version_2_size;
extern "C" const char restart_version_3[];
extern "C" const std::int64_t restart_version_3_size;

namespace lacuna::testing {
namespace {

class Restart : public ::testing::Test {
 protected:
  /// What EveryNode::fill writes.
  void expect_filled() const {
    EXPECT_EQ(all.time.read({0, 0}), 2.5);
    EXPECT_EQ(all.tree.active_count(all.regions), 2);
    EXPECT_EQ(all.tree.active_count(all.cells), 2);
    EXPECT_EQ(all.distance.read({-1000, 7}), 0.25F);
    EXPECT_EQ(all.distance.read({5, -6}), -0.5F);
    EXPECT_EQ(all.distance.read({5, -5}), -3);
    EXPECT_EQ(all.distance.read({5, -7}), 3);
    EXPECT_EQ(all.distance.read({13, 14}), -3);
    EXPECT_EQ(all.tree.active_count(all.blocks), 1);
    EXPECT_TRUE(all.is_wet.read({1, 2}));
    EXPECT_EQ(all.wind.read({4, 7}), Eigen::Vector2d(1, 2));
    EXPECT_EQ(all.tree.length(all.lists, 2), 40);
    EXPECT_EQ(all.tree.active_count(all.lists), 39);
    EXPECT_EQ(all.grains.read({2, 38}).place, Eigen::Vector2f(38, 0.5F));
    EXPECT_EQ(all.grains.read({2, 38}).kind, 38);
  }

  ::testing::AssertionResult refused(const std::string& bytes, const std::string& phrase) {
    write_file(path, bytes);
    return throws<FileError>([&] { restore_tree(path, all.tree); }, path.string(), phrase);
  }

  TestContext context;
  ScratchFolder folder;
  std::filesystem::path path = folder / "state.tree";
  EveryNode all{context};
  std::string version_1{restart_version_1, static_cast<std::size_t>(restart_version_1_size)};
  std::string version_3{restart_version_3, static_cast<std::size_t>(restart_version_3_size)};
};

TEST_F(Restart, AFileOfVersion1Opens) {
  write_file(path, version_1);
  restore_tree(path, all.tree);
  expect_filled();
}

TEST_F(Restart, AFileOfVersion2Opens) {
  write_file(path, {restart_version_2, static_cast<std::size_t>(restart_version_2_size)});
  restore_tree(path, all.tree);
  expect_filled();
}

TEST_F(Restart, AFileOfVersion3OpensWithItsCellSize) {
  write_file(path, version_3);
  restore_tree(path, all.tree);
  expect_filled();
  EXPECT_TRUE(throws<UsageError>([&] { (void)enclosed_volume(all.distance, {.cell_size = 1}); }, "0.25"));
}

TEST_F(Restart, FilesOfEachVersionOpenInAnotherLayout) {
  Layout<2> layout;
  const auto wind = layout.root().dense({6, 9}).place<Eigen::Vector2d>("wind");
  const Node<2> cells = layout.root().hash().pointer(2).bitmasked(3);
  const auto distance = cells.place<float>("signed distance", {.background = 3, .interior = -3});
  Tree<2> tree = layout.finalize(context);
  for (const std::string& bytes : {version_1, std::string(restart_version_2, restart_version_2_size), version_3}) {
    write_file(path, bytes);
    restore_tree(path, tree, {.allow_extra_fields = true});
    EXPECT_EQ(wind.read({4, 7}), Eigen::Vector2d(1, 2));
    EXPECT_EQ(tree.active_count(cells), 2);
    EXPECT_EQ(distance.read({-1000, 7}), 0.25F);
    EXPECT_EQ(distance.read({5, -5}), -3);
    EXPECT_EQ(distance.read({12, 15}), -3);
    EXPECT_EQ(distance.read({11, 15}), 3);
  }
}

TEST_F(Restart, ReplacesWhatTheTreeHeldAndKernelsSeeIt) {
  all.fill();
  save_tree(path, all.tree);
  const auto total = kernel(context, "total", [&] {
    Float sum = 0;
    for_each(all.distance, [&](Int i, Int j) { sum += all.distance(i, j) + all.distance(i, j + 1); });
    return sum;
  });
  all.distance.write({77, 77}, 1);
  all.grains.append(2, {});
  EXPECT_EQ(total(), 3.75F);
  restore_tree(path, all.tree);
  expect_filled();
  EXPECT_EQ(total(), -0.25F);
}

template <int Axes>
struct RandomTree : RandomLayout<Axes> {
  using Value = Eigen::Vector2d;

  RandomTree(Context& context, Dice dice, Storage storage, bool has_one_more_field = false)
      : RandomLayout<Axes>(dice, 600) {
    if (has_one_more_field) (void)this->levels[this->finest].node.template place<int>("more");
    for (const auto& level : this->levels) {
      fields.push_back(level.node.template place<Value>("u", {.background = {1, 2},
                                                              .interior = Value(3, 4),
                                                              .storage = storage,
                                                              .differentiable = storage == Storage::separate}));
    }
    tree = this->layout.finalize(context);
  }

  void scramble(Dice& dice) {
    for (int step = 0; step < 40 && this->levels.size() > 1; ++step) {
      const int level = dice.between(1, static_cast<int>(this->levels.size()) - 1);
      const auto cell = this->random_cell(dice, level);
      if (dice.one_in(3)) {
        tree.deactivate(this->levels[level].node, cell, dice.pick({Inactive::background, Inactive::interior}));
      } else {
        fields[level].write(cell, {step, level});
      }
    }
  }

  std::vector<Field<Value, Axes>> fields;
  Tree<Axes> tree;
};

template <int Axes>
void check_random_tree(Context& context, const std::filesystem::path& path, unsigned seed) {
  RandomTree<Axes> saved(context, Dice(seed), Storage::separate);
  RandomTree<Axes> restored(context, Dice(seed), Storage::interleaved);
  SCOPED_TRACE(saved.describe());
  Dice dice(seed);
  saved.scramble(dice);
  restored.scramble(dice);
  save_tree(path, saved.tree);
  restore_tree(path, restored.tree);
  for (int level = 1; level < std::ssize(saved.levels); ++level) {
    ASSERT_EQ(restored.tree.active_cells(restored.levels[level].node),
              saved.tree.active_cells(saved.levels[level].node));
    saved.for_each_cell(
        level, [&](const auto& cell) { ASSERT_EQ(restored.fields[level].read(cell), saved.fields[level].read(cell)); });
  }
  const std::string bytes = read_file(path);
  save_tree(path, restored.tree);
  EXPECT_EQ(read_file(path), bytes);

  RandomTree<Axes> larger(context, Dice(seed), Storage::separate, /*has_one_more_field=*/true);
  restore_tree(path, larger.tree, {.allow_missing_fields = true});
  save_tree(path, larger.tree);
  restore_tree(path, restored.tree, {.allow_extra_fields = true});
  save_tree(path, restored.tree);
  EXPECT_EQ(read_file(path), bytes);
}

TEST_F(Restart, AnyTreeComesBackInAnotherStorageOrWithAnotherFieldAndSavesTheSameBytes) {
  for (unsigned seed = 0; seed < (on_cuda() ? 3 : 40) && !HasFailure(); ++seed) {
    check_random_tree<1>(context, path, seed);
    check_random_tree<3>(context, path, seed);
  }
}

TEST_F(Restart, ADamagedFileIsRefusedAndTheTreeStays) {
  all.fill();
  for (std::size_t size = 1; size < version_1.size(); ++size)
    ASSERT_TRUE(refused(version_1.substr(0, size), "truncated"));
  for (std::size_t at = 0; at < version_1.size(); ++at) {
    std::string bytes = version_1;
    bytes[at] ^= 4;
    ASSERT_TRUE(refused(bytes, at < 12 ? "not a restart file" : at < 16 ? "version" : "checksum"));
  }
  expect_filled();
}

TEST_F(Restart, AMalformedFileWithTheRightChecksumIsRefusedOrMakesASoundTree) {
  LACUNA_ONLY_ON(Device::cpu);
  int refusals = 0;
  const std::size_t end = version_1.size() - sizeof(XXH64_hash_t);
  const std::size_t last_line = version_1.rfind("background");
  for (std::size_t at = version_1.find("axes"); at < end; ++at) {
    std::string bytes = version_1;
    bytes[at] ^= at < last_line ? '\x01' : '\x82';  // the former changes one digit to another
    const XXH64_hash_t checksum = XXH3_64bits(bytes.data(), end);
    std::memcpy(&bytes[end], &checksum, sizeof checksum);
    if (refused(bytes, "")) {
      ++refusals;
      ASSERT_EQ(all.tree.active_count(all.regions), 0);
    }
    ASSERT_GE(all.tree.length(all.lists, 2), 0);
    all.tree.clear();
  }
  EXPECT_GT(refusals, 30);
}

TEST_F(Restart, ATapeKeepsWhatARestoreOverwritesAndCannotRecordOne) {
  Layout<1> layout;
  const auto u = layout.root().pointer(2).bitmasked(4).place<double>("u", {.differentiable = true});
  Tree<1> tree = layout.finalize(context);
  u.write({1}, 7);
  save_tree(path, tree);
  u.write({1}, 3);
  const Scalar<double> loss(context, {.differentiable = true});
  Tape tape(context);
  EXPECT_TRUE(throws<UsageError>([&] { tape.record([&] { restore_tree(path, tree); }); }, "cannot be differentiated"));
  tape.record([&] { kernel(context, "square", [&] { for_each(u, [&](Int i) { loss += u(i) * u(i); }); })(); });
  restore_tree(path, tree);
  tape.backward(loss);
  EXPECT_EQ(u.grad().read({1}), 6);
  EXPECT_EQ(u.read({1}), 7);
}

}  // namespace
}  // namespace lacuna::testing
