#include "io/restart/stretch.hpp"

#include "core/memory.hpp"

namespace lacuna::detail::restart {

using namespace distributed;

Stretch::Stretch(InputFile& file, const Team& team, std::span<const std::byte> baton)
    : file_(file),
      is_last_(team.rank() == team.size() - 1),
      position_(file.position()),
      end_(is_last_ ? INT64_MAX : position_ + (team.rank() + 1) * divide_up(file.size() - position_, team.size())),
      inherited_(baton) {
  if (!baton.empty()) position_ = inherited_.read<std::int64_t>();
  if (!is_empty()) file.seek(position_);
}

void Stretch::read(void* target, std::int64_t count) {
  const std::span bytes(static_cast<std::byte*>(target), count);
  if (inherited_.is_done()) {
    file_.read(target, count);
    position_ += count;
  } else if (bytes.size() <= inherited_.rest().size()) {
    std::ranges::copy(inherited_.take(count), bytes.begin());
  } else {
    file_.refuse("the ranks have different layouts for it");
  }
  if (!is_last_) append_all<std::byte>(open_, bytes);
}

void Stretch::clear_bit(std::size_t mask, std::int64_t bit) {
  if (!is_last_) open_[mask + bit / 8] &= ~(std::byte{1} << bit % 8);
}

void Stretch::overwrite(std::size_t mark, std::uint64_t number) {
  if (!is_last_) std::memcpy(&open_[mark], &number, sizeof number);
}

Packet Stretch::baton(bool has_tree_ended) const {
  Packet baton;
  append<std::int64_t>(baton, has_tree_ended ? INT64_MAX : position_);
  if (!has_tree_ended) append_all<std::byte>(baton, open_);
  return baton;
}

}  // namespace lacuna::detail::restart
