#include "distributed/sums.hpp"

#include <cmath>
#include <limits>

#include "tape/ranks/ranks.hpp"

namespace lacuna::detail::distributed {
namespace {

/// Calls `visit(number)` with a reference to each number of these elements.
template <class Visit>
void for_each_float(const ElementLayout& layout, Packet& elements, const Visit& visit) {
  const auto visit_as = [&]<class T>(T number, std::byte* place) {
    std::memcpy(&number, place, sizeof number);
    visit(number);
    std::memcpy(place, &number, sizeof number);
  };
  for (std::size_t start = 0; start < elements.size(); start += layout.bytes) {
    for (const Member& member : layout.members) {
      for (int offset = 0; offset < member.type.bytes(); offset += size_of(member.type.scalar)) {
        std::byte* const place = &elements[start + member.offset + offset];
        if (member.type.scalar == ScalarType::f32) visit_as(float{}, place);
        if (member.type.scalar == ScalarType::f64) visit_as(double{}, place);
      }
    }
  }
}

/// Enough of an array to tell whether another differs by more than rounding.
struct Checksum {
  explicit Checksum(const ArrayState& array) {
    for (const double number : floats_of(array)) {
      const double weight = 2 + std::sin(++count);
      sum += weight * number;
      magnitude += weight * std::abs(number);
    }
  }
  Checksum() = default;

  double count = 0;
  double sum = 0;
  double magnitude = 0;
};

double epsilon_of(const ElementLayout& layout) {
  const auto is_single = [](const Member& member) { return member.type.scalar == ScalarType::f32; };
  return std::ranges::any_of(layout.members, is_single) ? std::numeric_limits<float>::epsilon()
                                                        : std::numeric_limits<double>::epsilon();
}

class RanksOfTapes final : public Ranks {
 public:
  explicit RanksOfTapes(Communicator& ranks) : ranks_(ranks) {}

  [[nodiscard]] int rank() const override { return ranks_.rank(); }
  [[nodiscard]] int size() const override { return ranks_.size(); }

  [[nodiscard]] std::vector<std::int64_t> gather(std::span<const std::int64_t> numbers) override {
    return gather_values("a tape's exchange", numbers);
  }

  [[nodiscard]] ArrayHandle sum(const ArrayHandle& own) override { return sum_over_ranks(ranks_, own); }

  [[nodiscard]] Likeness compare(const ArrayState& own) override {
    constexpr double roundings_of_a_sum = 256;
    Checksum checksum;
    ranks_.attempt([&] { checksum = Checksum(own); });
    const std::vector<Checksum> all = gather_values<Checksum>("Tape::backward", {&checksum, 1});
    const auto agree_within = [&](double tolerance) {
      return std::ranges::none_of(all, [&](const Checksum& each) {
        return each.count != all[0].count || std::abs(each.sum - all[0].sum) > tolerance * all[0].magnitude;
      });
    };
    const double epsilon = epsilon_of(own.layout());
    if (agree_within(roundings_of_a_sum * epsilon)) return Likeness::same;
    return agree_within(std::sqrt(epsilon)) ? Likeness::close : Likeness::different;
  }

 private:
  template <class T>
  std::vector<T> gather_values(std::string_view operation, std::span<const T> own) {
    ranks_.begin(operation);
    Packet all;
    for (const Packet& packet : ranks_.gather(std::as_bytes(own))) append_all<std::byte>(all, packet);
    return values_of<T>(all);
  }

  Communicator& ranks_;
};

}  // namespace

std::vector<double> floats_of(const ArrayState& array) {
  Packet elements = elements_of(array);
  std::vector<double> numbers;
  for_each_float(array.layout(), elements, [&](double number) { numbers.push_back(number); });
  return numbers;
}

ArrayHandle sum_over_ranks(Communicator& ranks, const ArrayHandle& own) {
  std::vector<double> numbers;
  ranks.attempt([&] { numbers = floats_of(own.get()); });
  ranks.begin("Cluster::sum", Fingerprint().add(own.extents()).add(std::ssize(numbers)));
  ranks.transport().sum(numbers);
  ArrayHandle total;
  ranks.attempt([&] {
    Packet elements = elements_of(own.get());
    auto next = numbers.begin();
    for_each_float(own.layout(), elements, [&]<class T>(T& number) { number = static_cast<T>(*next++); });
    total = array_like(own, own.extents(), elements);
  });
  ranks.check();
  return total;
}

void introduce_to_tapes(const std::shared_ptr<ClusterState>& cluster) {
  cluster->for_tapes = std::make_shared<RanksOfTapes>(cluster->ranks);
  cluster->ranks.listen([weak = std::weak_ptr(cluster)] {
    const std::shared_ptr<ClusterState> state = weak.lock();
    note_ranks(*state->context, {state, state->for_tapes.get()});
  });
}

}  // namespace lacuna::detail::distributed
