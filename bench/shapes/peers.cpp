#include "bench/linalg/peers.hpp"

#include <Eigen/CholmodSupport>
#include <Eigen/KLUSupport>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <Eigen/UmfPackSupport>

#include "bench/shapes/contender.hpp"

namespace lacuna::bench {
namespace {

template <class Solver>
class PeerContender final : public Contender {
 public:
  PeerContender(const Problem& problem, Factorization method) : solver_(problem, method) {}

  void analyze() override { solver_.analyze(); }
  Eigen::VectorXd step(const Eigen::VectorXd& b) override {
    return solver_.factorize() ? solver_.solve(b) : Eigen::VectorXd();
  }

 private:
  Solver solver_;
};

template <class Solver>
Peer peer(std::string name, Factorization method) {
  return {std::move(name),
          [=](const Problem& problem) { return std::make_unique<PeerContender<Solver>>(problem, method); }};
}

}  // namespace

std::vector<Peer> peers_for(Factorization method) {
  using Matrix = Eigen::SparseMatrix<double>;
  std::vector<Peer> peers{peer<Mumps>("MUMPS", method)};
  if (method != Factorization::lu) peers.push_back(peer<ThroughEigen<Eigen::SimplicialLDLT<Matrix>>>("Eigen", method));
  if (method == Factorization::llt) {
    peers.push_back(peer<ThroughEigen<Eigen::CholmodDecomposition<Matrix>>>("CHOLMOD", method));
    return peers;
  }
  peers.push_back(peer<ThroughEigen<Eigen::UmfPackLU<Matrix>>>("UMFPACK", method));
  peers.push_back(peer<ThroughEigen<Eigen::KLU<Matrix>>>("KLU", method));
  if (method == Factorization::lu) peers.push_back(peer<ThroughEigen<Eigen::SparseLU<Matrix>>>("Eigen", method));
  return peers;
}

}  // namespace lacuna::bench
