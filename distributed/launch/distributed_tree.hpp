#pragma once

#include "distributed/blocks/part.hpp"
#include "runtime/launch/launch_distribution.hpp"

namespace lacuna::detail::distributed {

/// Makes the launches and the host operations on a tree collective.
class DistributedTree final : public LaunchDistribution {
 public:
  DistributedTree(TreeStorage& tree, std::shared_ptr<ClusterState> cluster, std::shared_ptr<Division> division)
      : part_(tree, std::move(cluster), std::move(division)) {}

  [[nodiscard]] Part& part() { return part_; }

  [[nodiscard]] int block_node() const override { return part_.level().node(); }
  [[nodiscard]] bool lists(const Cell& block) const override { return lists_ghosts_ || part_.owns(block); }
  void extend_to(TreeStorage& other) const override;

  void launch(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) override;
  void study(const CompiledKernel& kernel, const Trace& trace) override;
  void lead_up(std::string_view kernel, const std::function<void()>& work) override;
  void run(const TreeCall& call, const std::function<void()>& work) override;
  [[nodiscard]] bool is_running() const override { return is_running_; }

  void fetch_cells(std::string_view name, int node, int field, CellList cells) override;
  void fetch_box(std::string_view name, int field, std::span<const int> begin, std::span<const int> end) override;
  [[nodiscard]] std::vector<int> gather(std::string_view name, std::span<const int> numbers) override;
  [[nodiscard]] Tally tally(std::string_view name, std::int64_t count) override;

 private:
  [[nodiscard]] Fingerprint check_call(const TreeCall& call) const;
  void fetch_surroundings(const TreeCall& call);
  void run_own_share(const TreeCall& call, const std::function<void()>& work);
  void fetch_blocks(std::string_view name, int field, const std::function<Blocks()>& find_wanted);

  Part part_;
  bool is_running_ = false;
  bool lists_ghosts_ = false;
};

/// Null unless the tree is distributed.
[[nodiscard]] LACUNA_EXPORT Part* part_of(const TreeStorage& tree);

}  // namespace lacuna::detail::distributed
