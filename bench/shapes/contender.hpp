#pragma once

#include <memory>

#include "bench/linalg/problems.hpp"

namespace lacuna::bench {

/// A direct solver with its matrix.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual void analyze() = 0;
  /// Factorizes and solves. Returns no numbers if the solver fails.
  virtual Eigen::VectorXd step(const Eigen::VectorXd& b) = 0;
};

struct Peer {
  std::string name;
  std::function<std::unique_ptr<Contender>(const Problem&)> make;
};

/// The other libraries' solvers that apply to a method, at their defaults.
std::vector<Peer> peers_for(Factorization method);

}  // namespace lacuna::bench
