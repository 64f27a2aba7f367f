// The ranks that read or write a file together. A process with no cluster is a team of one, so the same code serves it.
#pragma once

#include <filesystem>

#include "distributed/launch/distributed_tree.hpp"

namespace lacuna {
class BasicCluster;
}

namespace lacuna::detail {

/// All but `rank` and `size` is collective, and throws the same error on all ranks.
class Team {
 public:
  Team() = default;
  /// The ranks that share a tree, or this process alone if `part` is null.
  explicit Team(const distributed::Part* part);
  explicit Team(const BasicCluster& cluster);

  [[nodiscard]] int rank() const { return cluster_ != nullptr ? cluster_->ranks.rank() : 0; }
  [[nodiscard]] int size() const { return cluster_ != nullptr ? cluster_->ranks.size() : 1; }

  using Prepare = std::function<void(distributed::Fingerprint&)>;
  /// Comes first. `prepare` checks the arguments, and adds what all ranks must agree on besides the tree.
  void begin(std::string_view operation, const Prepare& prepare) const;
  /// The same, and all must give one path.
  void begin_writing(std::string_view operation, const std::filesystem::path& path, const Prepare& prepare = {}) const;

  /// The work is not collective, and may fail on some ranks only.
  void run(const std::function<void()>& work) const;
  void run_on_first(const std::function<void()>& work) const;
  /// Runs the work on one rank after another. Each gets the packet that the one before left, and the first an empty
  /// one.
  void in_turn(const std::function<void(distributed::Packet& baton)>& work) const;

  [[nodiscard]] bool any(bool flag) const { return cluster_ != nullptr ? cluster_->ranks.any(flag) : flag; }

  /// The values of all ranks, one rank after another.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const std::vector<T>& own) const {
    return distributed::values_of<T>(gather_bytes(std::as_bytes(std::span(own))));
  }

 private:
  [[nodiscard]] distributed::Packet gather_bytes(std::span<const std::byte> own) const;

  distributed::ClusterState* cluster_ = nullptr;
  int tree_number_ = 0;
};

}  // namespace lacuna::detail
