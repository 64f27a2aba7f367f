// Random kernels on dense arrays give the interpreter's bits.
#include <gmock/gmock.h>

#include <deque>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

#include "tests/codegen/random/array_shapes.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

/// One or two loops over one domain. A loop reads the inputs and all that earlier loops wrote, and its result does not
/// depend on the order of its iterations.
class ArrayKernel {
 public:
  ArrayKernel(Trial& trial, int axes) : trial_(trial), choose_(trial.choose), domain_(trial, axes) {
    choose_.repeat(1, 3, [&] { readable_.push_back(&add_array("input", ShapedArray::Shape::any)); });
    choose_.repeat(1, 2, [&] { loops_.push_back(plan_loop()); });
  }

  void run() {
    trial_.launch([&] {
      for (const Loop& loop : loops_) choose_.part([&] { trace(loop); });
      if (choose_.one_in(4)) choose_.part([&] { trace_loop_that_may_fault(); });
    });
    for (const ShapedArray& array : arrays_) array->observe(trial_);
    trial_.observe("(total, highest)", {static_cast<double>(total_.read()), highest_.read()});
  }

 private:
  /// An array that any iteration may change anywhere, always in one way.
  struct Shared {
    const ShapedArray* array;
    Write how;
  };

  struct Loop {
    std::vector<const ShapedArray*> outputs;  ///< of which each iteration has an element to itself
    std::vector<Shared> shared;
  };

  ShapedArray& add_array(std::string_view role, ShapedArray::Shape shape) {
    return arrays_.emplace_back(trial_, domain_, fmt::format("{} {}", role, arrays_.size()), shape);
  }

  Loop plan_loop() {
    Loop loop;
    choose_.repeat(1, 2, [&] { loop.outputs.push_back(&add_array("output", ShapedArray::Shape::one_element_a_cell)); });
    choose_.repeat(1, 2, [&] {
      const Write how = choose_.pick({Write::add, Write::add, Write::add, Write::min, Write::max});
      loop.shared.push_back({&add_array("shared", ShapedArray::Shape::any), how});
    });
    return loop;
  }

  void trace(const Loop& loop) {
    Int count = 0;
    domain_.for_each_cell(choose_.one_in(4), [&](const Indices& cell) {
      RandomCode::Memory memory;
      add_reads(memory, loop, cell);
      add_effects(memory, loop, cell);
      memory.effects.emplace_back([&](RandomCode& code) { count += code.integer(); });
      RandomCode code(choose_, memory);
      code.statements(4);
      // Plain loops, with no branch, are the ones that get the most special treatment.
      choose_.repeat(0, 2, [&] { memory.effects[choose_.below(2)](code); });
    });
    total_ += count;
    readable_.insert(readable_.end(), loop.outputs.begin(), loop.outputs.end());
    for (const Shared& shared : loop.shared) readable_.push_back(shared.array);
  }

  /// An access outside its array is skipped, and the rest still runs.
  void trace_loop_that_may_fault() {
    const ShapedArray& source = *readable_.front();
    const Shared& target = loops_.back().shared.front();
    domain_.for_each_cell(false, [&](const Indices& cell) {
      const Int value = source->load(source.nearby_index(cell)).front().integer;
      total_ += value;
      if (choose_.one_in(2)) (*target.array)->write(target.array->nearby_index(cell), target.how, exact_term(value));
    });
  }

  /// One component of the element, or a mixture of them all.
  Component pick_from(const std::vector<Component>& components) {
    if (!choose_.one_in(2)) return choose_.any_of(components);
    Component mixture;
    for (const Component& each : components) {
      mixture.integer = 3 * mixture.integer + each.integer;
      mixture.real = 0.5f * mixture.real + each.real;
    }
    return mixture;
  }

  Component read_anywhere(RandomCode& code, const Indices& cell) {
    const ShapedArray& array = *choose_.any_of(readable_);
    return pick_from(array->load(array.any_index(code, cell)));
  }

  Component read_if_inside(const Indices& cell) {
    const ShapedArray& array = *choose_.any_of(readable_);
    const Indices index = array.nearby_index(cell);
    Component value;
    if_(array.contains(index), [&] { value = pick_from(array->load(index)); });
    return value;
  }

  /// An inner loop along one axis. Its bounds are the same in every iteration, or differ as the rows of a matrix do.
  Component read_in_loop(RandomCode& code, const Indices& cell) {
    const ShapedArray& array = *choose_.any_of(readable_);
    Indices index = array.any_index(code, cell);
    const int axis = choose_.below(static_cast<int>(index.size()));
    const Int begin = choose_.one_in(2) ? index[axis] : Int(0);
    const Int length = choose_.one_in(2) ? code.below(6) : Int(9);
    Component sum;
    for_range(begin, min(begin + length, array->extent(axis)), [&](const Int& position) {
      Indices moved = index;
      moved[axis] = position;
      const Component term = pick_from(array->load(moved));
      sum.integer += term.integer;
      sum.real += term.real;
    });
    return sum;
  }

  void add_reads(RandomCode::Memory& memory, const Loop& loop, const Indices& cell) {
    const auto read = [&](RandomCode& code) {
      switch (choose_.below(7)) {
        case 4: return read_if_inside(cell);
        case 5: return read_in_loop(code, cell);
        case 6: {
          const ShapedArray& output = *choose_.any_of(loop.outputs);
          return pick_from(output->load(output.own_index(cell)));
        }
        default: return read_anywhere(code, cell);
      }
    };
    const auto read_integer = [read](RandomCode& code) { return read(code).integer; };
    memory.integer_reads = {[&](RandomCode&) { return choose_.any_of(cell); }, read_integer, read_integer};
    memory.real_reads = {[read](RandomCode& code) { return read(code).real; }};
  }

  /// Sums of these are exact, so they are the same in any order.
  static Written exact_term(const Int& value) { return {value, value % 4}; }

  void add_effects(RandomCode::Memory& memory, const Loop& loop, const Indices& cell) {
    const auto write_own = [&](RandomCode& code) {
      const ShapedArray& output = *choose_.any_of(loop.outputs);
      const Write how =
          choose_.pick({Write::store, Write::store, Write::store, Write::add, Write::subtract, Write::max});
      const Written value{code.integer(), cast<double>(code.real()) * 0.1, choose_.below(output->members() + 1) - 1};
      output->write(output.own_index(cell), how, value);
    };
    const auto write_shared = [&](RandomCode& code) {
      const Shared& target = choose_.any_of(loop.shared);
      const Written value = exact_term(code.integer());
      // Several additions of one value, as a particle makes to the cells around it.
      choose_.repeat(1, 3, [&] {
        const Write how = target.how == Write::add && choose_.one_in(4) ? Write::subtract : target.how;
        (*target.array)->write(target.array->any_index(code, cell), how, value);
      });
    };
    memory.effects = {write_own, write_shared, write_own, write_shared,
                      [&](RandomCode& code) { atomic_max(highest_, code.real()); }};
  }

  Trial& trial_;
  Chooser& choose_;
  Domain domain_;
  std::deque<ShapedArray> arrays_;
  std::vector<const ShapedArray*> readable_;
  std::vector<Loop> loops_;
  Scalar<int> total_{trial_.context};
  Scalar<float> highest_{trial_.context};
};

void try_array_kernels(int axes) {
  run_trials({.generator = [=](Trial& trial) { ArrayKernel(trial, axes).run(); },
              .first_seed = axes * 100'000U,
              .seeds = on_simulator() ? 5U : 25U,
              .rounds = Domain::rounds});
}

TEST(RandomArrayKernels, AgreeOnOneAxis) { try_array_kernels(1); }
TEST(RandomArrayKernels, AgreeOnTwoAxes) { try_array_kernels(2); }
TEST(RandomArrayKernels, AgreeOnThreeAxes) { try_array_kernels(3); }
TEST(RandomArrayKernels, AgreeOnFourAxes) { try_array_kernels(4); }

/// Random kernels are too short for threads to meet often, so this one makes them. A loop that also loads the array
/// cannot keep its sums private.
template <class T>
void expect_every_addition_kept() {
  TestContext context;
  const int count = on_simulator() ? 3 << 10 : 3 << 20;
  const int each = count / 3;
  Array<T> bins(context, 4);
  kernel(context, "count", [&] { parallel_for(count, [&](Int n) { bins[n % 3] += 1; }); })();
  EXPECT_EQ(bins.to_vector(), (std::vector<T>{T(each), T(each), T(each), 0}));

  bins.fill(1);
  const auto add = kernel(context, "count", [&] { parallel_for(count, [&](Int n) { bins[n % 3] += bins[3]; }); });
  add();
  // On a busy machine the threads may never run at the same moment.
  EXPECT_THAT(add.listing(Listing::llvm), ::testing::ContainsRegex("atomicrmw|cmpxchg"));
  EXPECT_EQ(bins.to_vector(), (std::vector<T>{T(each + 1), T(each + 1), T(each + 1), 1}));
}

TEST(ContendedAdditions, AreAllKept) {
  expect_every_addition_kept<int>();
  expect_every_addition_kept<std::uint16_t>();
  expect_every_addition_kept<float>();
  expect_every_addition_kept<double>();
}

}  // namespace
}  // namespace lacuna::testing
