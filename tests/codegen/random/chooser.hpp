// Random choices that can be recorded, edited and played back. A test case is whatever its generator builds from them,
// so a failing case is made smaller by editing its choices, and is still a valid case.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "tests/support/random_layout.hpp"

namespace lacuna::testing {

/// The choices behind one part of a case, such as a statement, and those behind the parts within it.
struct Choices {
  std::vector<int> numbers{};
  std::vector<Choices> parts{};

  bool operator==(const Choices&) const = default;
};

/// Generators should give their simplest result for the choice 0, and come to an end when every choice is 0.
/// Where the depth of a part leaves only one option, they should still choose it, with `below(1)`: the part may be
/// moved to another depth.
class Chooser {
 public:
  /// Chooses at random.
  explicit Chooser(unsigned seed) : dice_(seed) {}
  /// Plays choices back. Those that are missing are 0.
  explicit Chooser(Choices choices) : choices_(std::move(choices)) {}
  Chooser(const Chooser&) = delete;
  Chooser& operator=(const Chooser&) = delete;

  [[nodiscard]] const Choices& choices() const { return choices_; }

  int below(int end) { return std::min(next(dice_ ? dice_->below(end) : 0), end - 1); }
  int between(int low, int high) { return low + below(high - low + 1); }
  /// False is the simpler result.
  bool one_in(int chances) { return next(dice_ && dice_->one_in(chances) ? 1 : 0) != 0; }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(static_cast<int>(items.size()))];
  }

  template <class Items>
  auto& any_of(Items& items) {
    return items[below(static_cast<int>(items.size()))];
  }

  /// For what need not shrink, such as the contents of an array.
  Dice dice() { return Dice(below(1 << 30)); }

  /// Keeps the choices that `generate` makes together, so that they can be dropped without disturbing later ones.
  template <class Generate>
  auto part(const Generate& generate) {
    const OpenPart open(*this);
    return generate();
  }

  /// Generates at least `fewest` parts. Playing back gives as many as are left.
  template <class Generate>
  void repeat(int fewest, int most, const Generate& generate) {
    const OpenPart list(*this);
    const int recorded = static_cast<int>(cursors_.back().choices->parts.size());
    for (int left = dice_ ? dice_->between(fewest, most) : std::max(recorded, fewest); left > 0; --left) part(generate);
  }

 private:
  struct Cursor {
    Choices* choices;
    std::size_t numbers_used = 0;
    std::size_t parts_used = 0;
  };

  struct OpenPart {
    explicit OpenPart(Chooser& chooser) : cursors(chooser.cursors_) {
      Cursor& outer = cursors.back();
      if (outer.parts_used == outer.choices->parts.size()) outer.choices->parts.emplace_back();
      Choices* const inner = &outer.choices->parts[outer.parts_used++];
      cursors.push_back({inner});
    }
    OpenPart(const OpenPart&) = delete;
    OpenPart& operator=(const OpenPart&) = delete;
    ~OpenPart() { cursors.pop_back(); }

    std::vector<Cursor>& cursors;
  };

  int next(int if_new) {
    Cursor& cursor = cursors_.back();
    if (cursor.numbers_used == cursor.choices->numbers.size()) cursor.choices->numbers.push_back(if_new);
    return cursor.choices->numbers[cursor.numbers_used++];
  }

  std::optional<Dice> dice_;
  Choices choices_;
  std::vector<Cursor> cursors_{{&choices_}};
};

}  // namespace lacuna::testing
