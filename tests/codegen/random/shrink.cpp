#include "tests/codegen/random/shrink.hpp"

#include <utility>

namespace lacuna::testing {
namespace {

/// The parts within this one, down to `depth` levels below it.
void collect_inner_parts(const Choices& outer, int depth, std::vector<Choices>& found) {
  for (const Choices& inner : outer.parts) {
    found.push_back(inner);
    if (depth > 1) collect_inner_parts(inner, depth - 1, found);
  }
}

class Shrinker {
 public:
  Shrinker(Choices choices, const std::function<bool(const Choices&)>& fails, int most_attempts)
      : whole_(std::move(choices)), fails_(fails), attempts_left_(most_attempts) {}

  /// Dropping parts gains the most, so it comes first.
  Choices run() {
    for (Choices before; before != whole_ && attempts_left_ > 0;) {
      before = whole_;
      drop_parts(whole_);
      lift_parts(whole_);
      lower_numbers(whole_);
    }
    return whole_;
  }

 private:
  /// Keeps the change if the case still fails. `place` is somewhere in the whole.
  template <class T>
  bool try_change(T& place, T simpler) {
    if (place == simpler || attempts_left_ == 0) return false;
    --attempts_left_;
    std::swap(place, simpler);
    if (fails_(whole_)) return true;
    std::swap(place, simpler);
    return false;
  }

  void drop_parts(Choices& outer) {
    for (auto index = std::ssize(outer.parts) - 1; index >= 0; --index) {
      std::vector<Choices> others = outer.parts;
      others.erase(others.begin() + index);
      if (!try_change(outer.parts, std::move(others))) try_change(outer.parts[index], {});
    }
    for (Choices& part : outer.parts) drop_parts(part);
  }

  /// Turns `a + b` into `a`, or a branch into one of its statements.
  void lift_parts(Choices& outer) {
    for (Choices& part : outer.parts) {
      std::vector<Choices> candidates;
      collect_inner_parts(part, 2, candidates);
      for (Choices& inner : candidates) {
        if (try_change(part, std::move(inner))) break;
      }
      lift_parts(part);
    }
  }

  void lower_numbers(Choices& outer) {
    for (int& number : outer.numbers) {
      if (try_change(number, 0) || number < 2 || try_change(number, 1) || number < 3) continue;
      constexpr int most_options = 100;  // a larger number is a seed, and a smaller seed is no simpler
      if (number < most_options && !try_change(number, number / 2)) try_change(number, number - 1);
    }
    for (Choices& part : outer.parts) lower_numbers(part);
  }

  Choices whole_;
  const std::function<bool(const Choices&)>& fails_;
  int attempts_left_;
};

}  // namespace

Choices shrink(Choices choices, const std::function<bool(const Choices&)>& fails, int most_attempts) {
  return Shrinker(std::move(choices), fails, most_attempts).run();
}

}  // namespace lacuna::testing
