#pragma once

#include <memory>

#include "cli/layouts/layout_trial.hpp"

namespace lacuna::bench {

/// The work of a LayoutTrial on two OpenVDB trees, with accessors and one tree a task where they are written.
class OpenVdbTrial {
 public:
  explicit OpenVdbTrial(const cli::Sample& sample);
  ~OpenVdbTrial();

  void run(cli::Work work);
  [[nodiscard]] double checksum(cli::Work work);
  [[nodiscard]] std::int64_t bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lacuna::bench
