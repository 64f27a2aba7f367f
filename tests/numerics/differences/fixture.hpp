#pragma once

#include <random>

#include <lacuna/numerics/differences.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/topology.hpp>
#include <lacuna/snode/layout.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {

class DifferencesTest : public ::testing::Test {
 protected:
  template <class Body>
  void run(Body body) {
    kernel(context, "test", std::move(body))();
    context.synchronize();
  }

  template <class T, int Axes>
  T value_at(const Stencil<T, Axes>& stencil, const Coordinates<Axes>& cell) {
    const Scalar<T> result(context);
    run([&] { result.value() = stencil[Eigen::Vector<int, Axes>(cell.data())]; });
    return result.read();
  }

  /// From 1 to 2.
  std::vector<double> random_values(std::int64_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = 1 + static_cast<double>(generator() % 4096) / 4096;
    return values;
  }

  template <int Axes>
  Array<double, Axes> random_array(const Extents<Axes>& extents, const ArrayOptions& options = {}) {
    const Array<double, Axes> array(context, extents, options);
    array.assign(random_values(array.size()));
    return array;
  }

  TestContext context;
  std::mt19937 generator{1};
};

}  // namespace lacuna::testing
