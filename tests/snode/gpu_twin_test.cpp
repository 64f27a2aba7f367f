// Random operations on a tree that is kept on the GPU, beside its twin on the CPU, which the other tests check.
#include <lacuna/core/struct.hpp>

#include "tests/snode/on_gpu.hpp"
#include "tests/snode/trial.hpp"

namespace {

struct Pair {
  std::int8_t small;
  double large;

  bool operator==(const Pair&) const = default;
};

Pair pair_of(int n) { return {static_cast<std::int8_t>(n), n + 0.5}; }

}  // namespace

LACUNA_STRUCT(Pair, small, large);

namespace lacuna::testing {
namespace {

/// Everything that it does follows from its seed.
template <int Axes>
class Twin {
 public:
  using Cell = std::array<int, Axes>;
  using Kind = typename RandomLayout<Axes>::Kind;

  Twin(Context& context, unsigned seed) : dice_(seed), shape_(dice_, 600), has_interior_(seed % 2 == 1) {
    for (const auto& level : shape_.levels) {
      FieldOptions<Pair> options{.background = pair_of(dice_.below(2)),
                                 .storage = dice_.pick({Storage::separate, Storage::interleaved})};
      if (has_interior_) options.interior = pair_of(-9);
      fields_.push_back(level.node.template place<Pair>("f", options));
    }
    tree_ = shape_.layout.finalize(context);
  }

  [[nodiscard]] int levels() const { return static_cast<int>(fields_.size()); }
  [[nodiscard]] std::string describe() const { return shape_.describe(); }
  [[nodiscard]] detail::TreeStorage& storage() const { return storage_of(fields_[0]); }
  [[nodiscard]] int node_index(int level) const { return detail::Internals::of(node(level)).index; }

  /// Returns whether the change was refused.
  bool change(const Twin& other) {
    const int level = dice_.one_in(2) ? shape_.finest : dice_.between(1, levels() - 1);
    keep_on_gpu(fields_[0]);
    try {
      dice_.one_in(3) ? change_many(level, other) : change_few(level);
      return false;
    } catch (const UsageError&) {
      return true;
    }
  }

  [[nodiscard]] auto active_cells(int level) const { return tree_.active_cells(node(level)); }

  /// Of the level and a margin around it.
  [[nodiscard]] std::vector<Pair> values(int level) const {
    Box<Axes> box;
    std::size_t cells = 1;
    for (int axis = 0; axis < Axes; ++axis) {
      box.begin[axis] = shape_.levels[level].origin[axis] - (axis == 0 ? 1 : 0);
      box.end[axis] = shape_.levels[level].origin[axis] + shape_.levels[level].size[axis] + (axis == Axes - 1 ? 1 : 0);
      cells *= box.end[axis] - box.begin[axis];
    }
    std::vector<Pair> values(cells);
    keep_on_gpu(fields_[0]);
    fields_[level].read_box(box, values);
    return values;
  }

  /// What the functions for single cells say of a random one.
  [[nodiscard]] std::tuple<bool, Pair, int> probe(int level) {
    const Cell cell = shape_.random_cell(dice_, level);
    const auto on_gpu = [&](auto ask) {
      keep_on_gpu(fields_[0]);
      return ask();
    };
    return {on_gpu([&] { return tree_.is_active(node(level), cell); }),
            on_gpu([&] { return fields_[level].read(cell); }),
            on_gpu([&] { return is_list(level) ? tree_.length(node(level), list_of(cell)) : 0; })};
  }

  /// Takes the tree to the host, and changes it there.
  void visit_host() {
    (void)detail::TreeAccess(storage(), detail::Use::write, detail::TreeAccess::host_only);
    for (int step = 0; step < 3; ++step) change_few(dice_.between(1, levels() - 1));
  }

 private:
  [[nodiscard]] const Node<Axes>& node(int level) const { return shape_.levels[level].node; }
  [[nodiscard]] bool is_list(int level) const { return shape_.levels[level].kind == Kind::dynamic; }
  Inactive random_fill() { return has_interior_ && dice_.one_in(2) ? Inactive::interior : Inactive::background; }

  static Coordinates<Axes - 1> list_of(const Cell& cell) {
    Coordinates<Axes - 1> list;
    std::copy_n(cell.begin(), Axes - 1, list.begin());
    return list;
  }

  void change_few(int level) {
    const Cell cell = shape_.random_cell(dice_, level);
    const Pair value = pair_of(dice_.between(2, 99));
    switch (dice_.below(is_list(level) ? 8 : 6)) {
      case 0: return fields_[level].write(cell, value);
      case 1: return tree_.activate(node(level), cell);
      case 2:
      case 3: return tree_.deactivate(node(level), cell, random_fill());
      case 4: return write_box(level, cell);
      case 5: return write_cells(level);
      case 6: return tree_.clear_list(node(level), list_of(cell));
      default:
        if (tree_.length(node(level), list_of(cell)) == shape_.levels[level].size.back()) return;
        if (dice_.one_in(2)) keep_on_gpu(fields_[0]);
        fields_[level].append(list_of(cell), value);
    }
  }

  void write_box(int level, const Cell& corner) {
    Box<Axes> box{corner, shape_.random_cell(dice_, level)};
    std::size_t cells = 1;
    for (int axis = 0; axis < Axes; ++axis) {
      if (box.end[axis] < box.begin[axis]) std::swap(box.begin[axis], box.end[axis]);
      cells *= ++box.end[axis] - box.begin[axis];
    }
    std::vector<Pair> values;
    while (values.size() < cells) values.push_back(pair_of(dice_.between(2, 99)));
    fields_[level].write_box(box, values);
  }

  void write_cells(int level) {
    std::vector<Coordinates<Axes>> cells;
    std::vector<Pair> values;
    for (int entry = 0; entry < 20; ++entry) {
      cells.emplace_back(shape_.random_cell(dice_, level));
      values.push_back(pair_of(entry + 2));
    }
    fields_[level].write_cells(cells, values);
  }

  void change_many(int level, const Twin& other) {
    const Twin& source = dice_.one_in(3) ? *this : other;
    const int source_level = dice_.between(1, source.levels() - 1);
    const Neighbors neighbors = dice_.pick({Neighbors::faces, Neighbors::edges, Neighbors::corners});
    switch (dice_.below(10)) {
      case 0: return tree_.dilate(node(level), 1, neighbors);
      case 1: return tree_.erode(node(level), 1, neighbors, random_fill());
      case 2: return tree_.intersect(node(level), source.node(source_level), random_fill());
      case 3: return tree_.copy_topology(node(level), source.node(source_level));
      case 4: return tree_.coarsen(node(level), source.node(source_level), 3);
      case 5: return fields_[level].fill(pair_of(100));
      case 6:
      case 7: return fields_[level].assign(source.fields_[source_level]);
      case 8: return tree_.prune();
      default:
        return dice_.one_in(2) ? tree_.clear() : tree_.deactivate(node(0), shape_.levels[0].origin, random_fill());
    }
  }

  Dice dice_;
  RandomLayout<Axes> shape_;
  bool has_interior_;
  std::vector<Field<Pair, Axes>> fields_;
  Tree<Axes> tree_;
};

/// Block numbers differ from device to device, so a container is named by its place in the list, and a shared one by
/// its number less than 0.
std::vector<std::int64_t> name_by_place(const detail::TreeStorage& tree, int node,
                                        std::span<const detail::Container> list,
                                        std::span<const detail::ContainerNumber> numbers) {
  std::map<detail::ContainerNumber, std::int64_t> places;
  for (const detail::Container& container : list) places.emplace(container.number, std::ssize(places));
  const detail::NodeInfo& info = tree.node(node);
  const std::int64_t shared =
      info.pool == 0 ? 0 : tree.structure().shared_blocks * (info.block_cells / info.container_cells);
  std::vector<std::int64_t> names;
  for (const std::int64_t number : numbers) {
    names.push_back(number < shared ? -1 - number : places.contains(number) ? places[number] : std::ssize(list));
  }
  return names;
}

void expect_same_neighbors(detail::TreeStorage& cpu, detail::TreeStorage& cuda, int node, const detail::Cell& step) {
  const std::span<const detail::Container> expected = cpu.lists().containers(node);
  const detail::OnGpu gpu_tree(cuda, detail::Use::read);
  std::vector<detail::Container> list(gpu_tree->containers(node).size());
  gpu_tree->containers(node).download(list);
  ASSERT_TRUE(std::ranges::equal(list, expected, {}, &detail::Container::first_cell, &detail::Container::first_cell));
  std::vector<detail::ContainerNumber> numbers(list.size());
  gpu_tree->gpu().download(numbers.data(), gpu_tree->neighbors(node, step), std::ssize(list) * 4);
  EXPECT_EQ(name_by_place(cuda, node, list, numbers),
            name_by_place(cpu, node, expected, {cpu.lists().neighbors(node, step), expected.size()}));
}

template <int Axes>
void expect_same(Twin<Axes>& cpu, Twin<Axes>& cuda) {
  for (int level = 1; level < cpu.levels(); ++level) {
    SCOPED_TRACE(fmt::format("level {}", level));
    ASSERT_EQ(cuda.active_cells(level), cpu.active_cells(level));
    ASSERT_TRUE(cuda.values(level) == cpu.values(level));
    ASSERT_TRUE(cuda.probe(level) == cpu.probe(level));
    if (cpu.storage().node(cpu.node_index(level)).kind == detail::NodeKind::hash) continue;
    expect_same_neighbors(cpu.storage(), cuda.storage(), cpu.node_index(level), {level % 2 == 0 ? 1 : -1});
  }
}

TEST(GpuTwin, AgreesWithTheCpu) {
  LACUNA_ONLY_ON(Device::cuda);
  Context host;
  for_each_seed(on_simulator() ? 16 : 200, [&](Context& context, unsigned seed, auto axes) {
    std::array<Twin<axes>, 2> cpu{{{host, seed}, {host, seed + 1000}}};
    std::array<Twin<axes>, 2> cuda{{{context, seed}, {context, seed + 1000}}};
    for (int step = 0; step < 60 && !HasFailure(); ++step) {
      const int which = step % 3 == 0 ? 1 : 0;
      SCOPED_TRACE(fmt::format("step {} on {}", step, cpu[which].describe()));
      ASSERT_EQ(cuda[which].change(cuda[1 - which]), cpu[which].change(cpu[1 - which]));
      if (step % 10 == 4) {
        cpu[which].visit_host();
        cuda[which].visit_host();
      }
      if (step % 2 == 1) expect_same(cpu[which], cuda[which]);
    }
  });
}

}  // namespace
}  // namespace lacuna::testing
