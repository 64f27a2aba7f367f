#pragma once

#include "codegen/autodiff/tangent.hpp"
#include "codegen/launch/launcher.hpp"
#include "codegen/tape/borrowed_watch.hpp"
#include "codegen/tape/pending_arrays.hpp"
#include "codegen/tape/snapshot.hpp"

namespace lacuna::detail {

class ForwardRun;
class TapeState;

/// While this lives, it takes this thread's launches and host operations in one context, and passes them to a tape, a
/// forward run and observers. Scopes nest, and only the innermost counts.
class Differentiation final : public LaunchRecorder {
 public:
  struct Settings {
    ContextState* context = nullptr;
    TapeState* tape = nullptr;
    ForwardRun* forward = nullptr;
    std::vector<Observer*> observers{};
    BorrowedWatch* borrowed = nullptr;
    bool is_constant = false;  ///< inside `no_grad`
    bool is_repeated = false;  ///< inside a step of `checkpoint`

    [[nodiscard]] bool takes_derivatives() const { return (tape != nullptr || forward != nullptr) && !is_constant; }
  };

  /// Those of the innermost scope, for one that is to nest in it. Throws UsageError, naming the operation, inside a
  /// kernel or a graph's lambda, if the context is gone, and if that scope has another.
  static Settings inherit(ContextState& context, std::string_view operation);
  /// Null if there is none.
  static const Settings* current();

  /// Those of the innermost scope, or null if there is none.
  static std::shared_ptr<PendingArrays> pending_arrays();
  static void evaluate_pending_arrays();

  /// Calls the user's `body` in a new scope.
  static void run(Settings settings, const std::function<void()>& body);

  explicit Differentiation(Settings settings);
  Differentiation(const Differentiation&) = delete;
  Differentiation& operator=(const Differentiation&) = delete;
  ~Differentiation();

  void launch(Launcher& launcher, const CompiledKernel& kernel, const Trace& trace) override;
  void note(const HostOperation& operation) override;
  void note_written() override;
  void note_rule(Rule rule) override;
  void keep(std::shared_ptr<const void> object) override;
  std::shared_ptr<const void> hold(std::shared_ptr<const void> object, std::string_view what,
                                   std::int64_t bytes) override;
  void note_copied(const HostOperation& operation) override;
  void note_read(const Datum& datum) override;
  void note_host_value(const Datum& datum) override;
  void note_preparation(std::uint64_t serial, std::string_view solver) override;
  [[nodiscard]] bool is_repeated() const override { return settings_.is_repeated; }
  void note_arguments(std::span<const std::byte> bytes) override;
  void require_unrepeated(std::string_view operation) const override;

 private:
  void observe(std::span<const Touch> touches, std::uint64_t hash) const;
  /// Deals with all that has happened since this last heard of anything.
  void catch_up() const;
  void run_with_choices_hashed(const CompiledKernel& kernel, const Trace& trace, bool is_open_to_host) const;
  void run_kernel(const CompiledKernel& kernel, const Trace& trace, bool is_open_to_host) const;

  Settings settings_;
  Recorder* outer_;
  std::shared_ptr<PendingArrays> pending_;  // made on first use
};

/// Runs a kernel whose trace is its own to add to, with its tangents if a forward run is given.
void execute(const CompiledKernel& kernel, Trace trace, ForwardRun* forward,
             const autodiff::TangentOptions& options = {});

Launcher& launcher_of(const Trace& trace);

}  // namespace lacuna::detail
