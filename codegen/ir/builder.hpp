#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::ir {

/// Builds a Function from the top down.
///
/// Unless it is `literal`, it optimizes as it goes: it folds constants, keeps integer sums in the form
/// `value + constant`, shares equal operations and checks, joins branches on one condition, and hoists each pure
/// operation out of the loops that it does not depend on. So copying a function through a Builder optimizes it, and no
/// pass has to tidy up after itself.
class Builder {
 public:
  enum class Mode { optimizing, literal };
  using Body = std::function<Values(const Values& arguments)>;
  using Branch = std::function<Values()>;

  explicit Builder(Mode mode = Mode::optimizing, std::span<const Type> arguments = {});

  [[nodiscard]] const Values& arguments() const { return scopes_.front().region.arguments; }
  [[nodiscard]] Function finish(Values yields = {});

  [[nodiscard]] Type type(Value value) const { return function_.type(value); }
  [[nodiscard]] std::vector<Type> types_of(std::span<const Value> values) const { return function_.types_of(values); }
  [[nodiscard]] std::optional<Word> constant_of(Value value) const;
  /// The operands of the pure operation that gave the value, if that operation is `op`. Otherwise none.
  [[nodiscard]] Values operands_if(Op op, Value value) const {
    return origins_[value.id].key.op == op ? origins_[value.id].key.operands : Values{};
  }

  /// Whether the present place comes after a check of this condition and this kind.
  [[nodiscard]] bool is_checked(Value condition, const Attributes& check) const;
  /// How many regions are being built around the present place.
  [[nodiscard]] int depth() const { return static_cast<int>(scopes_.size()) - 1; }

  /// Instructions made from now on carry this location. Returns the previous location.
  int set_location(int location) { return std::exchange(location_, location); }

  Value constant(Type type, Word word);
  Value real(Type type, double value) { return constant(type, float_word(type, value)); }
  /// An operation with Effect::none.
  Value pure(Op op, Type type, Values operands, Attributes attributes = {});
  /// The same, for an operation whose result type follows from its operands.
  Value compute(Op op, Values operands);
  Value cast(Type type, Value value) { return pure(Op::cast, type, {value}); }

  /// Any other instruction, placed exactly here. Returns its results.
  Values add(Instruction instruction, std::span<const Type> result_types = {});

  /// A region for an instruction `owner` that is to be added next. `body` returns the yields.
  Region region(Op owner, std::span<const Type> argument_types, const Body& body);

  Values if_(Value condition, const Branch& then, const Branch& otherwise);
  void when(Value condition, const std::function<void()>& then);
  /// `test` yields the carried values and then whether to go on.
  Values while_(const Values& initial, const Body& test, const Body& body);
  void for_(Value begin, Value end, const std::function<void(Value)>& body);
  /// `body` takes the counter and then the carried values.
  Values for_(Value begin, Value end, const Values& initial, const Body& body);

 private:
  /// A pure operation. Two with equal keys have equal results.
  struct Key {
    Op op = Op::call;
    Type type{};
    Values operands;
    std::int64_t immediate = 0;
    int resource = -1;

    auto operator<=>(const Key&) const = default;
  };

  struct Scope {
    Region region;
    bool is_loop = false;
    std::map<Key, Value> known;
  };

  struct Origin {
    int depth = 0;
    Key key;  // meaningful for the result of a pure operation
  };

  Value new_value(Type type, int depth, Key key);
  static Key key_of_check(Value condition, const Attributes& check);
  /// Returns whether the check is needed.
  bool note_check(const Instruction& check);
  void join_with_previous(Instruction& branch);
  [[nodiscard]] int depth_for(const Key& key) const;

  // These are in simplify.cpp. Each gives a simpler value for the operation, or none.
  Value simplify(Key& key);
  Value fold(const Key& key);
  Value simplify_select(const Key& key);
  Value simplify_integer(Key& key);
  Value simplify_with_constant(Op op, Value left, Word right);

  Mode mode_;
  Function function_;
  std::vector<Origin> origins_;
  std::vector<Scope> scopes_;
  int location_ = -1;
};

}  // namespace lacuna::detail::ir
