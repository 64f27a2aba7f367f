#include <lacuna/tape/blocks.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "tape/backward_pass.hpp"
#include "tape/checkpoints/binomial.hpp"
#include "tape/checkpoints/loop_state.hpp"
#include "tape/forward_pass.hpp"

namespace lacuna::detail {
namespace {

using SaveHost = std::function<std::function<void()>()>;

/// A hash of all that one step does. Data that the step creates is identified by the order of first use.
class Fingerprint final : public Observer {
 public:
  explicit Fingerprint(ContextState& context) : first_serial_(context.next_serial()) {}

  void before(const Touch& touch) override {
    const auto [serial, field] = key_of(touch.datum);
    note_serial(serial);
    note_hash(field);
  }

  void note_preparation(std::uint64_t serial, std::string_view /*solver*/) override { note_serial(serial); }
  void note_choices(const std::shared_ptr<ArrayState>& hash) override { choices_.push_back(hash); }

  void note_hash(std::uint64_t hash) override { value_ = std::rotl(value_ ^ hash, 29) * 0x9e37'79b9'7f4a'7c15; }

  /// Call this after the step has run. The choices are read only now, so that a GPU need not wait after each launch.
  std::uint64_t finish() {
    for (const std::shared_ptr<ArrayState>& choices : choices_) {
      std::uint64_t hash = 0;
      choices->read(0, 1, &hash);
      note_hash(hash);
    }
    return value_;
  }

 private:
  void note_serial(std::uint64_t serial) {
    note_hash(serial < first_serial_ ? serial : ~own_.try_emplace(serial, own_.size()).first->second);
  }

  std::uint64_t first_serial_;
  std::uint64_t value_ = 0;
  std::map<std::uint64_t, std::uint64_t> own_;
  std::vector<std::shared_ptr<ArrayState>> choices_;
};

class CheckpointStep final : public Step {
 public:
  CheckpointStep(const Differentiation::Settings& settings, int steps, std::function<void(int)> step,
                 const CheckpointOptions& options, SaveHost save_host)
      : Step(fmt::format("checkpoint of {} steps", steps)),
        tape_(*settings.tape),
        is_constant_(settings.is_constant),
        steps_(steps),
        step_(std::move(step)),
        options_(options),
        save_host_(std::move(save_host)),
        state_(tape_, settings.forward != nullptr) {}

  void run_first(Differentiation::Settings settings) {
    settings.tape = nullptr;
    settings.observers.push_back(&state_);
    kept_.push_back({0, std::nullopt, save_host_()});
    for (int step = 0; step < steps_; ++step) {
      const Ranks* const earlier_ranks = state_.ranks();
      fingerprints_.push_back(run(step, settings, nullptr));
      state_.end_step();
      // Until its first collective operation, each rank has followed a schedule of its own.
      if (holds_on_any_rank(state_.take_outdated() || state_.ranks() != earlier_ranks)) drop_copies();
      require_room_for_one_state();
      keep_if_due(step + 1, steps_);
    }
    refuse_other_threads();
    state_.finish(*this);
    state_.end_loop();
  }

  void reverse(BackwardPass& pass, bool /*is_on_path*/) override {
    keeping_the_host([&] {
      for (int step = steps_ - 1; step >= 0; --step) reverse_step(pass, step);
    });
  }

  void rewind(ForwardPass& pass) const override {
    for (const std::shared_ptr<TreeStorage>& tree : state_.trees()) {
      if (state_.has(*tree)) pass.keep_whole(tree);
    }
  }

  /// The tape has nothing of the steps but their first state, so they run again, with their values and their tangents.
  void forward(ForwardPass& pass) override {
    for (const std::shared_ptr<TreeStorage>& tree : state_.trees()) {
      if (!state_.has(*tree)) pass.catch_up(*tree);
    }
    pass.restore([&](const BeforeRestoring& before) { state_.restore(nullptr, before); });
    const Differentiation::Settings settings{
        .context = &pass.context(), .forward = &pass.forward_run(), .observers = {&pass.rollback()}};
    keeping_the_host([&] {
      kept_.front().restore_host();
      for (int step = 0; step < steps_; ++step) run_again(step, settings, nullptr);
    });
  }

  void list_kept(std::vector<Kept>& kept) const override {
    for (const Checkpoint& checkpoint : kept_)
      kept.push_back({fmt::format("the state before step {}", checkpoint.step), bytes_of(checkpoint)});
    state_.list_constants(kept);
  }

 private:
  struct Checkpoint {
    int step = 0;
    std::optional<LoopState::Copy> state;  ///< empty for the first checkpoint, whose state LoopState keeps
    std::function<void()> restore_host;

    [[nodiscard]] const LoopState::Copy* copy() const { return state ? &*state : nullptr; }
  };

  /// Calls `work`, and then restores the host's state.
  void keeping_the_host(const std::function<void()>& work) {
    const std::function<void()> restore_host = save_host_();
    try {
      work();
    } catch (...) {
      kept_.resize(1);
      restore_host();
      throw;
    }
    restore_host();
  }

  /// If the steps are collective, all ranks must repeat the same ones. So all keep the same states.
  [[nodiscard]] std::int64_t least_of_ranks(std::int64_t number) const {
    return state_.ranks() != nullptr ? state_.ranks()->least(number) : number;
  }
  [[nodiscard]] bool holds_on_any_rank(bool flag) const {
    return state_.ranks() != nullptr ? state_.ranks()->any(flag) : flag;
  }

  void require_room_for_one_state() const {
    if (least_of_ranks(options_.memory_limit > 0 ? options_.memory_limit - state_.first_bytes() : 0) >= 0) return;
    fail<MemoryError>("{}: one state needs {}, which is more than its memory_limit", name,
                      format_bytes(-least_of_ranks(-state_.first_bytes())));
  }

  void drop_copies() {
    if (kept_.size() > 1) state_.changed_rows.assume_all_changed();
    kept_.resize(1);
  }

  /// The copies of the state would miss the writes of other threads.
  void refuse_other_threads() const {
    tape_.catch_up();
    state_.for_each([&](const Datum& datum, const BlockFootprint::Use&) {
      const auto write = tape_.foreign_writes().find(key_of(datum));
      if (write == tape_.foreign_writes().end()) return;
      fail("{}: {} changed {} on another thread, which cannot be repeated going backward; run it in the step itself",
           name, write->second, describe(datum));
    });
  }

  [[nodiscard]] std::int64_t bytes_of(const Checkpoint& checkpoint) const {
    return checkpoint.state ? checkpoint.state->snapshot.bytes() : state_.first_bytes();
  }

  /// What remains of the memory limit.
  [[nodiscard]] std::int64_t bytes_left() const {
    std::int64_t left = options_.memory_limit > 0 ? options_.memory_limit : INT64_MAX;
    for (const Checkpoint& checkpoint : kept_) left -= bytes_of(checkpoint);
    return left;
  }

  /// `done` steps have run, on the way to reversing all that come before `end`.
  void keep_if_due(int done, int end) {
    const std::int64_t room = least_of_ranks(
        std::min(options_.states - std::ssize(kept_),
                 bytes_left() / std::max<std::int64_t>(state_bytes_ > 0 ? state_bytes_ : state_.first_bytes(), 1)));
    const int last = kept_.back().step;
    if (done >= end - 1 || room < 1 || done - last < steps_to_next_checkpoint(end - last, room + 1)) return;
    Checkpoint checkpoint{done, state_.copy(kept_.back().copy()), save_host_()};
    state_bytes_ = bytes_of(checkpoint);
    if (holds_on_any_rank(state_bytes_ > bytes_left())) return;
    kept_.push_back(std::move(checkpoint));
    state_.changed_rows.reset();
  }

  /// Returns the step's fingerprint.
  std::uint64_t run(int step, Differentiation::Settings settings, TapeState* tape) {
    Fingerprint fingerprint(*settings.context);
    settings.observers.insert(settings.observers.end(), {&fingerprint, &state_.changed_rows});
    settings.is_constant = is_constant_;
    settings.is_repeated = true;
    const auto body = [&] { step_(step); };
    tape != nullptr ? tape->record(settings, body) : Differentiation::run(settings, body);
    return fingerprint.finish();
  }

  void run_again(int step, const Differentiation::Settings& settings, TapeState* tape) {
    if (run(step, settings, tape) == fingerprints_[step]) return;
    fail(
        "{}: step {} did something else when it ran again; pass the host objects that it changes to checkpoint, keep "
        "the solvers and matrices that it only uses as they were, and if it reads what a scatter made, make the "
        "context deterministic",
        name, step);
  }

  void reverse_step(BackwardPass& pass, int step) {
    const Checkpoint& start = kept_.back();
    state_.restore(start.copy(), [&](const Touch& touch) {
      pass.rollback().before(touch);
      if (touch.change > Change::values) pass.move_out(touch.datum.tree);
    });
    start.restore_host();
    for (int earlier = start.step; earlier < step; ++earlier) {
      run_again(earlier, pass.settings(), nullptr);
      keep_if_due(earlier + 1, step + 1);
    }
    if (kept_.back().step == step && step > 0) kept_.pop_back();

    TapeState tape(tape_.context(), tape_.options());
    run_again(step, pass.settings(), &tape);
    tape.stop_watching();
    tape.require_usable();
    pass.settle();
    // A solver in the step may have made trees of its own.
    std::vector<std::shared_ptr<TreeStorage>> own_trees;
    for (const auto& [key, node] : tape.nodes()) {
      const Datum datum = node.datum.lock();
      if (!datum.tree) continue;
      if (!pass.has_claimed(*datum.tree)) own_trees.push_back(datum.tree);
      if (std::ranges::count(own_trees, datum.tree) > 0) pass.claim(datum);
    }
    tape.reverse(pass);
    for (const std::shared_ptr<TreeStorage>& tree : own_trees) pass.release(*tree);
  }

  TapeState& tape_;
  bool is_constant_;
  int steps_;
  std::function<void(int)> step_;
  CheckpointOptions options_;
  SaveHost save_host_;
  LoopState state_;
  std::vector<std::uint64_t> fingerprints_;
  std::vector<Checkpoint> kept_;
  std::int64_t state_bytes_ = 0;  // of the last copy
};

}  // namespace

void checkpoint(int steps, std::function<void(int)> step, const CheckpointOptions& options, SaveHost save_host) {
  require_host("checkpoint");
  if (steps < 0 || options.states < 1 || options.memory_limit < 0) {
    fail("checkpoint takes 0 or more steps, 1 or more states and a memory limit that is not negative");
  }
  const Differentiation::Settings* settings = Differentiation::current();
  if (settings == nullptr || settings->tape == nullptr) {
    for (int number = 0; number < steps; ++number) step(number);
    return;
  }
  Differentiation::evaluate_pending_arrays();
  auto owned = std::make_unique<CheckpointStep>(*settings, steps, std::move(step), options, std::move(save_host));
  CheckpointStep& block = *owned;
  settings->tape->record_block(std::move(owned), [&] {
    const auto run = [&] { block.run_first(*settings); };
    settings->borrowed != nullptr ? settings->borrowed->covering_all(run) : run();
  });
}

}  // namespace lacuna::detail
