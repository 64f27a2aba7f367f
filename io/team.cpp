#include "io/team.hpp"

#include <lacuna/distributed/cluster.hpp>

#include "distributed/operation.hpp"

namespace lacuna::detail {

using namespace distributed;

Team::Team(const Part* part)
    : cluster_(part != nullptr ? part->cluster().get() : nullptr), tree_number_(part != nullptr ? part->number() : 0) {}

Team::Team(const BasicCluster& cluster) : cluster_(Internals::of(cluster).state().get()) {}

void Team::begin(std::string_view operation, const Prepare& prepare) const {
  if (cluster_ != nullptr)
    return begin_operation(*cluster_, operation,
                           [&](Fingerprint& fingerprint) { prepare(fingerprint.add(tree_number_)); });
  Fingerprint unused;
  prepare(unused);
}

void Team::begin_writing(std::string_view operation, const std::filesystem::path& path, const Prepare& prepare) const {
  begin(operation, [&](Fingerprint& fingerprint) {
    fingerprint.add_bytes(std::as_bytes(std::span(path.native())));
    if (prepare) prepare(fingerprint);
  });
}

void Team::run(const std::function<void()>& work) const {
  if (cluster_ == nullptr) return work();
  cluster_->ranks.attempt(work);
  cluster_->ranks.check();
}

void Team::run_on_first(const std::function<void()>& work) const {
  run([&] {
    if (rank() == 0) work();
  });
}

void Team::in_turn(const std::function<void(Packet&)>& work) const {
  Packet baton;
  if (cluster_ == nullptr) return work(baton);
  cluster_->ranks.begin("reading a file in turn");
  for (int turn = 0; turn < size(); ++turn) {
    Packets outgoing;
    run([&] {
      if (turn != rank()) return;
      work(baton);
      if (turn + 1 < size()) outgoing[turn + 1].swap(baton);
    });
    for (auto& incoming : cluster_->ranks.exchange(std::move(outgoing))) baton.swap(incoming.second);
  }
}

Packet Team::gather_bytes(std::span<const std::byte> own) const {
  if (cluster_ == nullptr) return packet_of(own);
  cluster_->ranks.check();
  Packet all;
  for (const Packet& packet : cluster_->ranks.gather(own)) append_all<std::byte>(all, packet);
  return all;
}

}  // namespace lacuna::detail
