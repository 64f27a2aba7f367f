#include "distributed/launch/race_search.hpp"

#include "distributed/launch/distributed_tree.hpp"
#include "distributed/launch/shadows.hpp"
#include "runtime/execution/fault_names.hpp"

namespace lacuna::detail::distributed {
namespace {

using reach::Suspect;
using reach::Use;

class RaceSearch {
 public:
  RaceSearch(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan)
      : ranks_(ranks),
        stage_(stage),
        plan_(plan),
        resources_(stage.arguments().resources()),
        suspects_(plan.suspects.begin(), plan.suspects.end()) {}

  std::exception_ptr run() {
    Packets outgoing;
    if (!ranks_.has_failed()) ranks_.attempt([&] { outgoing = pack(); });
    const Packets incoming = ranks_.exchange(std::move(outgoing));
    ranks_.attempt([&] {
      for (const auto& [rank, packet] : incoming) {
        for (const Report& report : values_of<Report>(packet)) judge(report, rank);
      }
    });
    return race_;
  }

 private:
  struct Report {
    int suspect;  ///< its position among the plan's
    Cell cell;
    Use use;
  };

  struct User {
    int rank;
    Use use;
  };

  [[nodiscard]] Packets pack() const {
    Packets packets;
    for (const reach::UseMarks& marks : stage_.marks()) {
      const auto suspect = static_cast<int>(std::ranges::find(suspects_, marks.suspect) - suspects_.begin());
      Shadow(resources_, marks.field).for_each_marked([&](const Cell& cell) {
        const int judge = judge_of(marks.suspect.resource, cell);
        if (judge != ranks_.rank()) append(packets[judge], Report{suspect, cell, marks.use});
      });
    }
    return packets;
  }

  /// An element outside its layout is no one else's concern.
  [[nodiscard]] int judge_of(int resource, const Cell& cell) const {
    const auto index = std::span(cell).first(resources_[resource].axes);
    if (const std::shared_ptr<ArrayState>& array = resources_[resource].array) {
      const std::int64_t position = array->position(index);
      return position >= 0 ? static_cast<int>(position % ranks_.size()) : ranks_.rank();
    }
    const std::optional<Cell> local = resources_.node(resource).from_origin(index);
    return local ? part_of(resources_.tree(resource))->owner_of(resources_[resource].node, *local) : ranks_.rank();
  }

  void judge(const Report& report, int rank) {
    const Suspect& suspect = suspects_[report.suspect];
    const auto [entry, is_new] = users_.try_emplace({report.suspect, report.cell});
    std::vector<User>& users = entry->second;
    for (const reach::UseMarks& own : stage_.marks()) {
      if (is_new && own.suspect == suspect && Shadow(resources_, own.field).is_marked(report.cell))
        users.push_back({ranks_.rank(), own.use});
    }
    for (const User& other : users) {
      if (!race_ && other.rank != rank && !commute(other.use, report.use))
        race_ = error_for(suspect, report.cell, std::minmax(other.rank, rank));
    }
    users.push_back({rank, report.use});
  }

  /// All ranks may run one range loop, and then make the same stores, even those that two iterations may not share.
  [[nodiscard]] bool commute(const Use& a, const Use& b) const {
    const bool is_exclusive = plan_.swept != nullptr && (a.is_exclusive || b.is_exclusive);
    return a.op == b.op && a.combiner == b.combiner && !is_exclusive;
  }

  [[nodiscard]] std::exception_ptr error_for(const Suspect& suspect, const Cell& cell,
                                             std::pair<int, int> users) const {
    try {
      FaultNames(stage_.arguments()).throw_for({FaultKind::race, suspect.resource, plan_.location, cell});
    } catch (const KernelError& error) {
      const std::string_view remedy =
          plan_.swept != nullptr ? "" : "; if all ranks run this loop alike, give each a part of its range";
      return std::make_exception_ptr(KernelError(
          fmt::format("{} (the race is between ranks {} and {}{})", error.what(), users.first, users.second, remedy)));
    }
  }

  Communicator& ranks_;
  const TrackedStage& stage_;
  const StagePlan& plan_;
  const Resources& resources_;
  std::vector<Suspect> suspects_;
  std::map<std::pair<int, Cell>, std::vector<User>> users_;  // of the elements that other ranks have reported
  std::exception_ptr race_;
};

}  // namespace

std::exception_ptr find_race(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan) {
  return plan.suspects.empty() ? nullptr : RaceSearch(ranks, stage, plan).run();
}

}  // namespace lacuna::detail::distributed
