#include "distributed/blocks/changes.hpp"

#include "core/fail.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::distributed {
namespace {

template <class Bits>
Bits bits_at(const std::byte* first, std::int64_t stride, std::int64_t index) {
  Bits bits;
  std::memcpy(&bits, first + index * stride, sizeof bits);
  return bits;
}

template <class Bits>
struct NumberChange {
  std::uint32_t index;
  Bits before;
  Bits after;
};

void mark_changes(const NumberRun& run, const std::byte* snapshot, std::vector<std::uint8_t>& is_changed) {
  with_bits_of(run, [&]<class Bits>(Bits) {
    for (std::int64_t n = 0; n < run.count; ++n)
      is_changed[n] |= bits_at<Bits>(run.first, run.stride, n) != bits_at<Bits>(snapshot, sizeof(Bits), n) ? 1 : 0;
  });
}

void pack_marked(const NumberRun& run, const std::byte* snapshot, const std::vector<std::uint8_t>& is_changed,
                 Packet& packet) {
  with_bits_of(run, [&]<class Bits>(Bits) {
    const std::int64_t count = std::ranges::count(is_changed, 1);
    append(packet, count);
    std::size_t end = packet.size();
    packet.resize(end + count * sizeof(NumberChange<Bits>));
    for (std::int64_t n = 0; end < packet.size(); ++n) {
      if (is_changed[n] == 0) continue;
      const NumberChange<Bits> change{static_cast<std::uint32_t>(n), bits_at<Bits>(snapshot, sizeof(Bits), n),
                                      bits_at<Bits>(run.first, run.stride, n)};
      std::memcpy(&packet[end], &change, sizeof change);
      end += sizeof change;
    }
  });
}

/// Empty for a conflict.
std::optional<Word> merged(const Merge& merge, Type type, Word present, Word before, Word after) {
  switch (merge.kind) {
    using enum Merge::Kind;
    case sum:
      if (!is_float(type)) return present + (after - before);
      return float_word(type, float_value(type, present) + (float_value(type, after) - float_value(type, before)));
    case toggle: return present ^ before ^ after;
    case combine: return evaluate(merge.combiner, type, normalize(type, present), normalize(type, after));
    case store: return after;
    case update: return present == before ? std::optional(after) : std::nullopt;
    default: return present == before || present == after ? std::optional(after) : std::nullopt;
  }
}

}  // namespace

Packet snapshot_of(std::span<const NumberRun> runs) {
  Packet snapshot;
  for (const NumberRun& run : runs) pack_run(run, snapshot);
  return snapshot;
}

void fill_with_identity(std::span<const NumberRun> runs, Op combiner) {
  for (const NumberRun& run : runs) {
    with_bits_of(run, [&]<class Bits>(Bits) {
      const auto identity = static_cast<Bits>(identity_of(combiner, to_type(run.type)));
      for (std::int64_t n = 0; n < run.count; ++n) std::memcpy(run.first + n * run.stride, &identity, sizeof identity);
    });
  }
}

/// All the runs are of one element, so they are equally long.
void pack_changes(std::span<const NumberRun> runs, const Packet& snapshot, const Merge& merge, Packet& packet) {
  if (merge.kind == Merge::Kind::replay) return;
  std::vector<const std::byte*> old;
  PacketReader reader(snapshot);
  for (const NumberRun& run : runs) old.push_back(reader.take(run.count * size_of(run.type)).data());
  std::vector<std::uint8_t> is_changed(runs.front().count);
  for (std::size_t n = 0; merge.is_whole && n < runs.size(); ++n) mark_changes(runs[n], old[n], is_changed);
  for (std::size_t n = 0; n < runs.size(); ++n) {
    if (!merge.is_whole) {
      std::ranges::fill(is_changed, 0);
      mark_changes(runs[n], old[n], is_changed);
    }
    pack_marked(runs[n], old[n], is_changed, packet);
  }
}

std::optional<std::int64_t> merge_changes(std::span<const NumberRun> runs, const Merge& merge, PacketReader& reader) {
  if (merge.kind == Merge::Kind::replay) return std::nullopt;
  std::optional<std::int64_t> conflict;
  for (const NumberRun& run : runs) {
    with_bits_of(run, [&]<class Bits>(Bits) {
      for (auto count = reader.read<std::int64_t>(); count > 0; --count) {
        const auto [index, before, after] = reader.read<NumberChange<Bits>>();
        const std::optional<Word> result =
            merged(merge, to_type(run.type), bits_at<Bits>(run.first, run.stride, index), before, after);
        if (!result) {
          conflict = index;
          continue;
        }
        const auto bits = static_cast<Bits>(*result);
        std::memcpy(run.first + index * run.stride, &bits, sizeof bits);
      }
    });
  }
  return conflict;
}

void report_race(std::string_view writer, std::string_view element) {
  fail<KernelError>(
      "{} changes {} on two ranks, and one would undo the other. That is a race; use an atomic such as +=, or a "
      "second loop. If all ranks run a range loop alike, give each a part of its range",
      writer, element);
}

}  // namespace lacuna::detail::distributed
