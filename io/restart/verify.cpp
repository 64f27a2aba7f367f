#include "io/restart/verify.hpp"

#include "io/restart/format.hpp"

namespace lacuna::detail::restart {
namespace {

void add_bytes(Checksum& checksum, InputFile& file, std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t piece = 256 << 10;
  file.seek(begin);
  for (std::int64_t left = end - begin; left > 0; left -= piece) checksum.add(file.bytes(std::min(left, piece)));
}

/// Each rank opens the path for itself, and may find its own disk there, or a file that has just been replaced.
void require_same_on_all_ranks(InputFile& file, std::uint64_t stated_checksum, const Team& team) {
  constexpr std::int64_t head_bytes = 16 << 10;  // each rank reads the description for itself
  Checksum identity;
  identity.add(std::to_string(file.size()) + " " + std::to_string(stated_checksum));
  add_bytes(identity, file, 0, std::min(head_bytes, file.size()));
  if (std::ranges::count(team.gather(std::vector{identity.value()}), identity.value()) != team.size())
    file.refuse("the ranks have different files of that name; put it in a folder that they share");
}

}  // namespace

void verify_checksum(InputFile& file, const Team& team) {
  const std::int64_t position = file.position();
  const std::int64_t end = file.size() - checksum_bytes;
  file.seek(end);
  const auto stated = file.number<std::uint64_t>();
  require_same_on_all_ranks(file, stated, team);
  const auto start_of = [&](int rank) { return std::min(rank * divide_up(end, team.size()), end); };
  team.in_turn([&](distributed::Packet& baton) {
    Checksum checksum;
    if (!baton.empty()) checksum.resume(distributed::PacketReader(baton).read<Checksum>());
    add_bytes(checksum, file, start_of(team.rank()), start_of(team.rank() + 1));
    baton = distributed::packet_of<Checksum>({&checksum, 1});
    if (team.rank() == team.size() - 1 && checksum.value() != stated)
      file.refuse("its checksum is wrong, so it is truncated or damaged");
  });
  file.seek(position);
}

}  // namespace lacuna::detail::restart
