#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/support/random_layout.hpp"
#include "tests/support/seeds.hpp"

namespace lacuna::testing {
namespace {

/// Traces random smooth code, whose branches and loops turn only on integers so that no difference straddles one.
class SmoothCode {
 public:
  using Read = std::function<Double()>;
  using Write = std::function<void(const Double&)>;

  SmoothCode(Dice& dice, const Int& key, std::vector<Read> reads, std::vector<Write> writes)
      : dice_(dice), key_(key), reads_(std::move(reads)), writes_(std::move(writes)) {}

  void statements(int count, int depth = 0, bool is_in_loop = false) {
    for (int index = 0; index < count; ++index) statement(depth, is_in_loop);
  }

  void write_locals() { any_of(writes_)(locals_[0] * locals_[1]); }

 private:
  template <class Items>
  typename Items::value_type& any_of(Items& items) {
    return items[dice_.below(static_cast<int>(items.size()))];
  }

  Int below(int end) { return ((key_ * dice_.between(1, 5) + passes_) & 0xff) % end; }

  Double real(int depth = 0) {
    if (depth > 1 || dice_.one_in(4)) return dice_.one_in(3) ? any_of(locals_) : any_of(reads_)();
    const Double a = real(depth + 1);
    const Double b = real(depth + 1);
    switch (dice_.below(6)) {
      case 0: return a - 0.5 * b;
      case 1: return sin(a * b);
      case 2: return a / (1 + b * b);
      case 3: return sqrt(1 + a * a) * cos(b);
      case 4: return select(below(2) == 0, a, b);
      default: return 0.5 * (a + b);
    }
  }

  void statement(int depth, bool is_in_loop) {
    const auto block = [&](bool in_loop) { return [=, this] { statements(dice_.between(1, 2), depth + 1, in_loop); }; };
    const auto pass = [&] {
      ++passes_;
      block(true)();
    };
    if (is_in_loop && dice_.one_in(4)) if_(below(3) == 0, dice_.one_in(2) ? break_ : continue_);
    const int choice = dice_.below(depth > 1 ? 4 : 7);
    if (choice < 4) {
      const Double value = real();
      return choice < 2 ? (void)(any_of(locals_) = value) : any_of(writes_)(value);
    }
    if (choice == 4) return if_(below(2) == 0, block(is_in_loop), block(is_in_loop));
    Int left = below(3);
    choice == 5 ? for_range(0, left, [&](Int) { pass(); }) : while_([&] { return left-- > 0; }, pass);
  }

  Dice& dice_;
  Int key_;
  Int passes_;
  std::vector<Read> reads_;
  std::vector<Write> writes_;
  std::array<Double, 2> locals_{0.5, -0.8};
};

class RandomProgram : public Gradients {
 protected:
  template <int Axes>
  void check(unsigned seed) {
    Dice dice(seed);
    RandomLayout<Axes> random(dice, 300);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, random.describe()));
    const auto& level = random.levels[random.finest];
    const std::array fields{
        level.node.template place<double>("a", {.background = 0.2, .differentiable = true}),
        level.node.template place<double>("b", {.differentiable = true}),
        level.node.template place<double>("c", {.storage = Storage::interleaved, .differentiable = true})};
    Tree<Axes> tree = random.layout.finalize(context);
    const Array<Eigen::Vector<int, Axes>> cells(context, 30);
    for (int n = 0; n < 30; ++n)
      cells.write(n, Eigen::Vector<int, Axes>(random.random_cell(dice, random.finest).data()));
    set_input(scattered(30, seed));

    const Program program = [&] {
      Dice own(seed);
      tree.clear();
      run([&] { parallel_for(20, [&](Int n) { fields[0][cells[n]] += x[n], fields[1][cells[n + 3]] += x[n + 10]; }); });
      for (int launch = 0; launch < 3; ++launch) {
        run([&] { trace_loop<Axes>(own, fields[launch], fields[(launch + 1) % 3], fields[(launch + 2) % 3], cells); });
        if (own.one_in(3)) tree.deactivate(level.node, random.random_cell(own, random.finest));
        if (own.one_in(4)) tree.dilate(level.node);
      }
      for (const auto& field : fields) weigh(field);
    };
    seed % 4 == 0 ? expect_right_twice(program) : expect_right(program);
  }

  /// It reads `source` anywhere, updates `own` in place, and adds to `sums` anywhere.
  template <int Axes>
  void trace_loop(Dice& dice, const Field<double, Axes>& source, const Field<double, Axes>& own,
                  const Field<double, Axes>& sums, const Array<Eigen::Vector<int, Axes>>& cells) {
    const bool is_sweep = !dice.one_in(3);
    const bool is_stencil = is_sweep && dice.one_in(2);
    const auto body = [&](const Index<Axes>& p, const Int& key) {
      const auto near = [&] {
        Index<Axes> cell = p;
        cell[dice.below(Axes)] += dice.between(-2, 2);
        return cell;
      };
      const auto any = [&] { return ((key + dice.below(30)) & 0xff) % 30; };
      std::vector<SmoothCode::Read> reads{[&] { return source[near()]; }, [&] { return source[near()]; },
                                          [&] { return x[any()]; }};
      std::vector<SmoothCode::Write> writes{[&](const Double& value) { loss += value; }};
      if (is_sweep) writes.emplace_back([&](const Double& value) { own[p] += value; });
      if (!is_stencil) writes.emplace_back([&](const Double& value) { sums[cells[any()]] += value; });
      if (!is_stencil) reads.emplace_back([&] { return source[cells[any()]]; });
      if (is_sweep && !is_stencil) reads.emplace_back([&] { return own[p]; });
      if (is_sweep && !is_stencil) writes.emplace_back([&](const Double& value) { own[p] = value; });
      SmoothCode code(dice, key, reads, writes);
      code.statements(3);
      code.write_locals();
    };
    is_sweep ? for_each(source, [&](const Index<Axes>& p) { body(p, p.sum()); })
             : for_each(cells, [&](Int n) { body(cells[n], n); });
  }
};

TEST_F(RandomProgram, AgreesWithDifferencesInBothModes) {
  const int seeds = seed_count(on_simulator() ? 4 : 12);
  for (int seed = 1; seed <= seeds && !HasFailure(); ++seed)
    seed % 3 == 0 ? check<3>(seed) : seed % 3 == 1 ? check<1>(seed) : check<2>(seed);
}

}  // namespace
}  // namespace lacuna::testing
