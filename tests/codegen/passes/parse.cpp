#include "tests/codegen/passes/parse.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>
#include <stdexcept>

#include "codegen/ir/verifier.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::testing {
namespace {

using namespace detail;
using namespace detail::ir;
using detail::Op;

struct Token {
  std::string text;
  int line;
};

/// The end of each line is a token. Commas are only for the reader.
std::vector<Token> tokens_of(std::string_view text) {
  const std::regex token(R"(-?\d[\w.+-]*|[%@.]?\w+|[^ ,])");
  std::vector<Token> tokens;
  int line = 1;
  for (std::cregex_iterator next(text.begin(), text.end(), token); next != std::cregex_iterator(); ++next) {
    tokens.push_back({next->str(), line});
    if (next->str() == "\n") ++line;
  }
  tokens.push_back({"the end", line});
  return tokens;
}

class Parser {
 public:
  Parser(std::string_view text, const Signature& signature) : tokens_(tokens_of(text)), signature_(signature) {}

  Function run() {
    skip_line_ends();
    function_.body = region();
    function_.body.body.insert(function_.body.body.begin(), constants_.begin(), constants_.end());
    return std::move(function_);
  }

 private:
  [[nodiscard]] const std::string& peek() const { return tokens_[position_].text; }

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw std::invalid_argument(fmt::format("line {}: expected {}, not '{}'", tokens_[position_].line, wanted, peek()));
  }

  std::string take() {
    if (position_ + 1 == tokens_.size()) refuse("more");
    return tokens_[position_++].text;
  }

  bool accept(std::string_view text) { return peek() == text && !take().empty(); }

  void expect(std::string_view text) {
    if (!accept(text)) refuse(text);
  }

  void skip_line_ends() {
    while (accept("\n")) continue;
  }

  /// The member of an enum, from its first up to `last`, whose name comes next.
  template <class Enum>
  Enum named(std::string_view what, Enum last, const auto& name_of_member) {
    for (int index = 0; index <= static_cast<int>(last); ++index) {
      if (accept(name_of_member(static_cast<Enum>(index)))) return static_cast<Enum>(index);
    }
    refuse(what);
  }

  Value new_value(Type type) {
    function_.types.push_back(type);
    return {static_cast<int>(function_.types.size()) - 1};
  }

  /// `%a: i32, %b: f32`
  Values definitions() {
    Values values;
    while (peek().starts_with('%')) {
      if (values_.contains(peek())) refuse("a new name");
      const std::string name = take();
      expect(":");
      values.push_back(values_[name] = new_value(named("a type", Type::address, name_of)));
    }
    return values;
  }

  Value literal(const std::string& text, Type integer) {
    const bool is_boolean = text == "true" || text == "false";
    const bool is_real = text.find('.') != std::string::npos;
    const Type type = is_boolean ? Type::boolean : !is_real ? integer : text.ends_with('f') ? Type::f32 : Type::f64;
    const Word word = is_boolean ? text == "true" : is_real ? float_word(type, std::stod(text)) : std::stoll(text);
    const auto [known, is_new] = literals_.try_emplace({type, word});
    if (is_new) {
      known->second = new_value(type);
      constants_.push_back({Op::constant, {}, {.immediate = static_cast<std::int64_t>(word)}, {}, {known->second}});
    }
    return known->second;
  }

  /// `integer_type(those so far)` gives the type of a whole number.
  Values operands(const auto& integer_type) {
    static const std::regex operand(R"(%\w+|true|false|-?\d+(\.\d*(e[-+]?\d+)?f?)?)");
    Values values;
    while (peek() != "\n" && peek() != "(" && peek() != "{") {
      if (peek().starts_with('%') && !values_.contains(peek())) refuse("a value that is defined");
      if (!std::regex_match(peek(), operand)) refuse("a value or a number");
      const std::string text = take();
      values.push_back(text.starts_with('%') ? values_[text] : literal(text, integer_type(values)));
    }
    return values;
  }

  Type integer_type(const Instruction& instruction, const Values& before) const {
    if (info(instruction.op).domain != Domain::special && !before.empty()) return function_.type(before.front());
    if (!is_access(instruction.op)) return Type::i32;
    const ResourceType& resource = signature_.list.at(instruction.attributes.resource);
    return std::ssize(before) < resource.axes ? Type::i32 : to_type(resource.element.scalar);
  }

  Attributes attributes(Op op) {
    Attributes result;
    if (op == Op::atomic || op == Op::fetch || op == Op::update || op == Op::fetch_update || op == Op::reduce) {
      const auto suffix = [](Op combiner) { return fmt::format(".{}", info(combiner).name); };
      result.combiner = named("a combiner, such as .add", Op::hypot, suffix);
    }
    result.independent = accept(".independent");
    result.is_checked = accept(".checked");
    result.in_order = accept(".in_order");
    result.passive = accept(".passive");
    for (int index = 0; index < std::ssize(signature_.list); ++index) {
      if (accept(fmt::format("@{}", index))) result.resource = index;
    }
    if (peek().starts_with('@') || (is_access(op) && result.resource < 0)) refuse("a resource that is bound");
    if (op == Op::check) {
      const auto name_of_check = [](FaultKind kind) { return check_names[static_cast<int>(kind)]; };
      result.immediate = static_cast<int>(named("a kind of check", FaultKind::exception, name_of_check));
    } else if (accept("[")) {
      result.immediate = std::stoll(take());
      expect("]");
    }
    return result;
  }

  Instruction instruction() {
    Instruction result{.results = definitions()};
    if (!result.results.empty()) expect("=");
    result.op = named("an operation", Op::call, [](Op op) { return info(op).name; });
    result.attributes = attributes(result.op);
    result.operands = operands([&](const Values& before) { return integer_type(result, before); });
    while (peek() == "(" || peek() == "{" || accept("else") || accept("do")) result.regions.push_back(region());
    if (result.op == Op::if_) result.regions.resize(2);
    if (is_parallel_loop(result.op)) find_reductions(result);
    return result;
  }

  void find_reductions(Instruction& loop) const {
    loop.attributes.reductions.resize(loop.results.size());
    walk(loop.regions.at(0), [&](const Instruction& inner) {
      if (inner.op != Op::reduce) return;
      if (inner.attributes.immediate >= std::ssize(loop.results)) refuse("a result for each `reduce` of the loop");
      loop.attributes.reductions.at(inner.attributes.immediate) = inner.attributes.combiner;
    });
  }

  Region region() {
    Region result;
    if (accept("(")) {
      result.arguments = definitions();
      expect(")");
    }
    expect("{");
    for (skip_line_ends(); !accept("}"); skip_line_ends()) {
      if (accept("yield")) {
        result.yields = operands([](const Values&) { return Type::i32; });
      } else {
        result.body.push_back(instruction());
      }
    }
    return result;
  }

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  const Signature& signature_;
  Function function_;
  std::map<std::string, Value> values_;
  std::map<std::pair<Type, Word>, Value> literals_;
  std::vector<Instruction> constants_;
};

}  // namespace

Function parse_ir(std::string_view text, const Signature& signature) {
  Function function = Parser(text, signature).run();
  verify(function, Level::abstract, signature);
  return function;
}

}  // namespace lacuna::testing
