#include "tests/codegen/random/code.hpp"

namespace lacuna::testing {
namespace {

class Deeper {
 public:
  explicit Deeper(int& depth) : depth_(++depth) {}
  Deeper(const Deeper&) = delete;
  Deeper& operator=(const Deeper&) = delete;
  ~Deeper() { --depth_; }

 private:
  int& depth_;
};

}  // namespace

Int RandomCode::below(const Int& end) { return (integer() & 0xffff) % end; }

Int RandomCode::integer() {
  return choose_.part([&] {
    const bool leaf = wants_leaf();
    const Deeper deeper(expression_depth_);
    if (leaf) return integer_leaf();
    const Int a = integer();
    return integer_operation(a, integer());
  });
}

Int RandomCode::integer_leaf() {
  const int choice = expression_depth_ > 4 ? choose_.below(3) : choose_.below(7);
  if (choice == 0) return choose_.pick({0, 1, -1, 2, 3, 7, 32, 1000, INT_MAX, INT_MIN});
  if (choice == 1 && !counters_.empty()) return choose_.any_of(counters_);
  return choice < 3 ? choose_.any_of(integers_) : choose_.any_of(memory_.integer_reads)(*this);
}

Int RandomCode::integer_operation(const Int& a, const Int& b) {
  switch (choose_.below(18)) {
    case 0:
    case 1: return a + b;
    case 2: return a - b;
    case 3: return a * b;
    case 4: return a / (b | 1);
    case 5: return a % (b | 1);
    case 6: return (a & b) ^ ~a;
    case 7: return a << (b % 40);
    case 8: return a >> (b % 40);
    case 9: return cast<unsigned>(a) >> (b & 31);
    case 10: return min(a, b);
    case 11: return max(abs(a), -b);
    case 12: return cast<std::int8_t>(a) + cast<std::uint16_t>(b);
    case 13: return cast<std::int64_t>(a) * b >> 20;
    case 14: return cast<std::uint64_t>(a) / (cast<unsigned>(b) | 1U);
    case 15: return a * 3 + b / 4;
    case 16: return select(condition(), a, b);
    default: {
      const Float x = real();
      return cast<int>(select(abs(x) < 1e6f, x, 5.5f));
    }
  }
}

Float RandomCode::real() {
  return choose_.part([&] {
    const bool leaf = wants_leaf();
    const Deeper deeper(expression_depth_);
    if (leaf) return real_leaf();
    const Float a = real();
    return real_operation(a, real());
  });
}

Float RandomCode::real_leaf() {
  const int choice = expression_depth_ > 4 ? choose_.below(2) : choose_.below(7);
  if (choice == 0) return choose_.pick({0.0f, 1.0f, -0.0f, 0.1f, -2.5f, 1e20f});
  return choice == 1 ? choose_.any_of(reals_) : choose_.any_of(memory_.real_reads)(*this);
}

Float RandomCode::real_operation(const Float& a, const Float& b) {
  switch (choose_.below(13)) {
    case 0:
    case 1: return a + b;
    case 2: return a - b;
    case 3: return a * b;
    case 4: return a / (abs(b) + 0.25f);
    case 5: return min(a, b);
    case 6: return max(-a, b);
    case 7: return sqrt(abs(a)) + floor(b);
    case 8: return fma(a, b, round(a));
    case 9: return cast<double>(a) * 0.3 + b;
    case 10: return select(condition(), a, b);
    case 11: return select(condition(), [&] { return a * real(); }, [&] { return b; });
    default: return a + cast<float>(integer());
  }
}

Bool RandomCode::condition() {
  const Deeper deeper(expression_depth_);
  return choose_.part([&] { return comparison(); });
}

Bool RandomCode::comparison() {
  const int choice = choose_.below(expression_depth_ > 2 ? 4 : 6);
  if (choice == 0) return (integer() & 1) == 0;
  if (choice == 1) {
    const Int a = integer();
    return a <= integer();
  }
  if (choice < 4) {
    const Float a = real();
    return choice == 2 ? a < real() : a != real();
  }
  const Bool first = condition();
  return choice == 4 ? !first || condition() : and_(first, [&] { return condition(); });
}

void RandomCode::statements(int most) {
  const Deeper deeper(statement_depth_);
  choose_.repeat(statement_depth_ == 1 ? 2 : 1, most, [&] { statement(); });
}

void RandomCode::statement() {
  const auto block = [&] { statements(2); };
  const auto loop_body = [&] {
    const Deeper deeper(loop_depth_);
    block();
  };
  if (statement_depth_ > 1 && choose_.one_in(6))
    if_(condition(), loop_depth_ > 0 && choose_.one_in(2) ? break_ : continue_);
  switch (choose_.below(statement_depth_ > 2 ? 5 : 9)) {
    case 0: {
      const Int value = integer();
      choose_.any_of(integers_) += value;
      return;
    }
    case 1: {
      const Float value = real();
      choose_.any_of(reals_) = value;
      return;
    }
    case 2:
    case 3:
    case 4: return choose_.any_of(memory_.effects)(*this);
    case 5: return if_(condition(), block);
    case 6: return if_(condition(), block, block);
    case 7: {
      const Int begin = choose_.one_in(2) ? Int(0) : below(3);
      return for_range(begin, choose_.one_in(2) ? Int(3) : below(5), [&](const Int& counter) {
        counters_.push_back(counter);
        loop_body();
        counters_.pop_back();
      });
    }
    default: {
      Int left = below(4);
      return while_([&] { return left-- > 0 && condition(); }, loop_body);
    }
  }
}

}  // namespace lacuna::testing
