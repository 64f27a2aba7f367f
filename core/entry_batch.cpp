#include "core/entry_batch.hpp"

namespace lacuna::detail {

EntryBatch::EntryBatch(const EntryLog& log)
    : token_(ArrayState::token(log.context(), {log.element().scalar}, {}, log.describe())) {
  const auto empty = [&](ElementType element) {
    return std::make_shared<ArrayState>(log.context(), element, std::array{0}, "");
  };
  no_gradient_ = {empty({ScalarType::i64}), empty({ScalarType::i32}), empty(log.element())};
}

const std::shared_ptr<EntryLog>& EntryBatch::tangents(const EntryLog& log) {
  Derivative& tangent = *token_->tangent()->derivative();
  if (tangent.state() != Derivative::State::live) {
    tangents_ = std::make_shared<EntryLog>(log.context(), log.element(), log.extents());
    if (log.context()->gpu()) tangents_->reserve(log.reserved());
    tangents_->sum_early_like(log);
    tangent.set_state(Derivative::State::live);
  }
  return tangents_;
}

const EntryBatch::Table& EntryBatch::gradient() const {
  const bool is_live = token_->gradient()->derivative()->state() == Derivative::State::live;
  return is_live && gradient_[static_cast<int>(EntryPart::blocks)] ? gradient_ : no_gradient_;
}

}  // namespace lacuna::detail
