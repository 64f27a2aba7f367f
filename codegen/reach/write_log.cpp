#include "codegen/reach/write_log.hpp"

#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/tidy.hpp"
#include "codegen/reach/stage_reach.hpp"

namespace lacuna::detail::reach {
namespace {

using namespace ir;

class WriteLogger : public Rewriter {
 public:
  WriteLogger(const Function& stage, const LoggedResources& resources, const Signature& signature, WriteLog& log)
      : Rewriter(stage), resources_(resources), signature_(signature), log_(log), memory_(builder_, signature) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    Values results = copy(instruction);
    const int resource = instruction.attributes.resource;
    if ((instruction.op != Op::store && instruction.op != Op::atomic) || !resources_.contains(resource)) return results;
    builder_.when(is_foreign(instruction), [&] { append(instruction); });
    return results;
  }

  Value is_foreign(const Instruction& write) {
    const int resource = write.attributes.resource;
    const std::optional<Cell>& block_cells = resources_.at(resource);
    if (!block_cells) return builder_.constant(Type::boolean, 1);
    const Values cell = mapped(autodiff::coordinates_of(write, signature_));
    const Values block = block_of(builder_, signature_.node(resource), *block_cells, cell);
    return Expression(builder_, memory_.load(log_.foreign_blocks.at(resource), block)[0]).equals(1);
  }

  void append(const Instruction& write) {
    const Attributes& attributes = write.attributes;
    const Values entry = joined({builder_.constant(Type::u64, log_.sites.size())}, mapped(write.operands));
    log_.sites.push_back({attributes.resource, write.op == Op::store ? Op::select : attributes.combiner,
                          builder_.type(entry.back()), attributes.component, attributes.passive});
    const Instruction reserve{Op::fetch, {builder_.constant(Type::i32, entry.size())}, {.resource = log_.length}};
    const Expression start(builder_, builder_.add(reserve, std::array{Type::i32})[0]);
    for (int n = 0; n < std::ssize(entry); ++n)
      memory_.write(Op::store, {.resource = log_.words}, {start + n}, {word_of(entry[n])});
  }

  Value word_of(Value value) {
    const Type type = builder_.type(value);
    if (is_float(type)) value = builder_.pure(Op::bit_cast, type == Type::f32 ? Type::u32 : Type::u64, {value});
    return builder_.cast(Type::u64, value);
  }

  const LoggedResources& resources_;
  const Signature& signature_;
  WriteLog& log_;
  autodiff::Memory memory_;
};

}  // namespace

Function log_writes(const Function& stage, const LoggedResources& resources, Bindings& bindings, WriteLog& log) {
  log.length = bindings.scalar(Type::i32);
  log.words = bindings.shadow(log.length, {ScalarType::u64}, 0);
  for (const auto& [resource, block_cells] : resources) {
    if (block_cells) log.foreign_blocks[resource] = bindings.shadow(resource, {ScalarType::u8}, 0);
  }
  return passes::tidy(WriteLogger(stage, resources, bindings.signature(), log).run(), bindings.signature());
}

}  // namespace lacuna::detail::reach
