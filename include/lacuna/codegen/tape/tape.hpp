#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <lacuna/codegen/tape/data_handle.hpp>

namespace lacuna {

namespace detail {
class TapeState;
}

struct TapeOptions {
  /// Checks for races even the loops that are declared `independent`. A race is then a KernelError.
  bool validate = false;
};

struct BackwardOptions {
  /// Adds to the gradients. Otherwise those of all that the recording used start from zero.
  bool accumulate = false;
};

/// The gradient of whatever is being differentiated by one output of a recording, as the recording left that.
class Seed {
 public:
  template <class T, int Axes>
  Seed(const Array<T, Axes>& output, const Array<T, Axes>& gradient)
      : state_{detail::Internals::of(output), detail::Internals::of(gradient)} {}

  /// The two may have different layouts. Only the output's active cells count.
  template <class T, int Axes>
  Seed(const Field<T, Axes>& output, const Field<T, Axes>& gradient)
      : state_{detail::Internals::of(output), detail::Internals::of(gradient)} {}

  template <class T>
  Seed(const Scalar<T>& output, const std::type_identity_t<T>& gradient) {
    const Scalar<T> held = output.clone();
    held.write(gradient);
    state_ = {detail::Internals::of(output), detail::Internals::of(held)};
  }

 private:
  friend detail::Internals;
  std::pair<detail::DataHandle, detail::DataHandle> state_;
};

/// Something that a tape keeps for its backward pass.
struct TapeItem {
  std::string what;
  std::string step;  ///< the one that needs it or that overwrote it, after its labels
  std::int64_t bytes = 0;
};

/// Records launches and host operations, and runs them backward for gradients. Use it from one thread at a time.
class LACUNA_EXPORT Tape {
 public:
  explicit Tape(Context& context, const TapeOptions& options = {});
  Tape(Tape&& other) noexcept;
  Tape& operator=(Tape&& other) noexcept;
  ~Tape();

  /// Forgets any earlier recording, and calls `body`, whose launches and host operations on this thread run as ever.
  /// Whatever they or later ones overwrite, the tape keeps if it will need it. To use a differentiable value on the
  /// host as a constant, or only to print it, read it inside `no_grad`.
  ///
  /// Throws what `body` does, and then holds nothing. A launch throws UsageError if it has no derivative, and
  /// MemoryError if what it would overwrite cannot be kept; either way it has not run. It also throws
  /// UsageError if the host has written to the memory that a differentiable array borrows. Recordings do not nest.
  void record(const std::function<void()>& body);

  /// Sets `grad()` of all that the recording used to the gradient of `loss` by the values that it began with. The data
  /// stays as it is, and this can be called again. The other gradients that this tape's last pass set become zero, as
  /// do those of a recording that is gone and shared differentiable data with this one.
  ///
  /// Throws UsageError with nothing changed if there is no recording, if a tree of it is gone, if the loss is not one
  /// differentiable number that it wrote, or if the gradient would have to pass through data that is not
  /// differentiable, the host, another thread's work or a matrix from an earlier recording. After an error on the way,
  /// the data is as it was and the gradients have gained nothing.
  template <class T>
  void backward(const Scalar<T>& loss, const BackwardOptions& options = {}) {
    backward_from(detail::Internals::of(loss), options);
  }

  /// The same from any outputs: `backward({{positions, pull}, {energy, 0.5}})`. Throws UsageError too if a seed has
  /// other extents than its output.
  void backward(const std::vector<Seed>& seeds, const BackwardOptions& options = {});

  /// Lets go of the recording, so that later writes need save nothing.
  void clear();

  /// What it keeps that would otherwise be gone, and the sum of that.
  [[nodiscard]] std::vector<TapeItem> contents() const;
  [[nodiscard]] std::int64_t bytes_held() const;
  /// The contents as a table for people to read.
  [[nodiscard]] std::string table() const;
  /// The steps and the data between them, in the DOT language, with a box for each label.
  [[nodiscard]] std::string graphviz() const;

 private:
  friend detail::Internals;
  void backward_from(const detail::ArrayHandle& loss, const BackwardOptions& options);
  [[nodiscard]] const detail::TapeState& recording(std::string_view operation) const;

  std::shared_ptr<detail::ContextState> context_;
  TapeOptions options_;
  std::unique_ptr<detail::TapeState> state_;
};

/// Zeroes every gradient of the context.
LACUNA_EXPORT void clear_gradients(Context& context);

/// Calls `body`, and carries derivatives along with its launches and host operations on this thread. The seeds are the
/// tangents that were written since the last such call, and all others start from zero. Afterwards each `tangent()` is
/// the derivative of its final value in that direction. A tape that is recorded and run backward inside gives second
/// derivatives, in `grad().tangent()`.
///
/// Throws what `body` does. A launch throws UsageError if a tangent would have to pass through data that has none,
/// the host, another thread's work or a matrix from an earlier run. So does a call with no seed after one that had
/// some. A context can have one call at a time, and that not inside a recording.
LACUNA_EXPORT void forward_mode(Context& context, const std::function<void()>& body);

}  // namespace lacuna
