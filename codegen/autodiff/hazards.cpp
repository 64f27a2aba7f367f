#include "codegen/autodiff/hazards.hpp"

#include <ranges>

#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// Whether a write to the resource `written` can change the result of `read`.
bool can_affect(int written, const Instruction& read, const Signature& signature) {
  const int resource = read.attributes.resource;
  if (read.op == Op::is_active) return signature[resource].tree == signature[written].tree;
  return (read.op == Op::load || takes_turns(read.op)) && resource == written;
}

/// `written` has the resources that some path to this point has written.
void follow(const Region& region, const Signature& signature, std::set<int>& written, Hazards& hazards) {
  for (const Instruction& instruction : region.body) {
    const Op op = instruction.op;
    const int resource = instruction.attributes.resource;
    if (op == Op::if_) {
      std::set<int> otherwise = written;
      follow(instruction.regions[0], signature, written, hazards);
      follow(instruction.regions[1], signature, otherwise, hazards);
      written.merge(otherwise);
      continue;
    }
    const bool repeats = op == Op::for_ || op == Op::while_;
    if (repeats) {
      walk(instruction, [&](const Instruction& inner) {
        if (is_write(inner.op)) written.insert(inner.attributes.resource);
      });
    }
    for (const Region& inner : instruction.regions) follow(inner, signature, written, hazards);
    const auto affects = [&](int other) { return can_affect(other, instruction, signature); };
    if (takes_turns(op) || std::ranges::any_of(written, affects)) hazards.rereads.insert(&instruction);
    hazards.overwrites |= op == Op::store && written.contains(resource);
    if (is_write(op)) written.insert(resource);
  }
}

class Logger : public Rewriter {
 public:
  Logger(const Function& kernel, const Signature& signature, bool all_reads)
      : Rewriter(kernel), signature_(signature), row_(builder_.constant(Type::i64, 0)) {
    // Only the last loop of a stage is the user's, and nothing before that loop writes.
    const auto loop = std::ranges::find_if(std::views::reverse(kernel.body.body), is_parallel_loop, &Instruction::op);
    const Region& code = loop != kernel.body.body.rend() ? loop->regions[0] : kernel.body;
    hazards_ = find_hazards(code, signature);
    walk(code, [&](const Instruction& write) {
      if (is_write(write.op) && is_seen(write.attributes.resource)) performed_.insert(write.attributes.resource);
    });
    walk(code, [&](const Instruction& read) {
      const auto affects = [&](int written) { return can_affect(written, read, signature); };
      if (all_reads && std::ranges::any_of(performed_, affects)) hazards_.rereads.insert(&read);
    });
  }

  std::int64_t columns = 0;

 private:
  [[nodiscard]] bool is_seen(int written) const {
    return std::ranges::any_of(hazards_.rereads,
                               [&](const auto* read) { return can_affect(written, *read, signature_); });
  }

  Values rewrite(const Instruction& instruction) override {
    const auto is_reread = [&](const Instruction& each) { return hazards_.rereads.contains(&each); };
    if (is_reread(instruction)) return log(instruction);
    if (is_write(instruction.op) && performed_.contains(instruction.attributes.resource)) {
      Instruction performed{instruction.op, mapped(instruction.operands), instruction.attributes};
      performed.attributes.immediate = 1;
      return builder_.add(std::move(performed));
    }
    if (!any_instruction(instruction, is_reread)) return copy(instruction);
    if (instruction.op == Op::with_rule)
      fail("the lambdas of custom_gradient read what their loop writes; pass that as an argument");
    if (is_parallel_loop(instruction.op)) return copy(instruction);
    Values results =
        copy_carrying(instruction, {row_}, [&](const Region& region, const Values& arguments, Values& row) {
          row_ = row[0];
          Values yields = inline_region(region, arguments);
          row[0] = row_;
          return yields;
        });
    row_ = results.back();
    return results;
  }

  Values log(const Instruction& read) {
    Instruction logged{read.op, joined(mapped(read.operands), {&row_, 1}), read.attributes};
    logged.attributes.immediate = 1 + std::exchange(columns, columns + std::ssize(read.results));
    row_ = Expression(builder_, row_) + 1;
    return builder_.add(std::move(logged), source_.types_of(read.results));
  }

  const Signature& signature_;
  Hazards hazards_;
  std::set<int> performed_;
  Value row_;
};

}  // namespace

Hazards find_hazards(const Region& region, const Signature& signature) {
  Hazards hazards;
  std::set<int> written;
  follow(region, signature, written, hazards);
  return hazards;
}

Logged log_rereads(const Function& kernel, const Signature& signature, bool all_reads) {
  Logger logger(kernel, signature, all_reads);
  Function logged = logger.run();
  return {std::move(logged), logger.columns};
}

}  // namespace lacuna::detail::autodiff
