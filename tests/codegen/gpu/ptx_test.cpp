// The shape of the code that a GPU gets. A context of any device can list it.

#include <gmock/gmock.h>

#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

int count_in(std::string_view text, std::string_view part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Where the floats that a kernel adds are loaded. From LLVM 21 on, a load does not say whether its word is a float.
std::vector<std::size_t> loads_of_terms(const std::string& ptx) {
  std::string sums;
  for (std::size_t at = ptx.find("add.rn.f32"); at != std::string::npos; at = ptx.find("add.rn.f32", at + 1))
    sums += ptx.substr(at, ptx.find(';', at) - at) + ',';
  std::vector<std::size_t> loads;
  for (std::size_t at = ptx.find("ld.global.nc."); at != std::string::npos; at = ptx.find("ld.global.nc.", at + 1)) {
    const std::size_t target = ptx.find('%', at);
    if (count_in(sums, ptx.substr(target, ptx.find(',', target) + 1 - target)) > 0) loads.push_back(at);
  }
  return loads;
}

class Ptx : public ::testing::Test {
 protected:
  void SetUp() override {
    if (LACUNA_HAS_CUDA) return;
    EXPECT_TRUE(throws<DeviceError>([&] { (void)ptx_of([&] { u(0, 0, 0) = 1; }); }, "built without CUDA"));
    GTEST_SKIP() << "this build has no CUDA back end";
  }

  template <class Body>
  std::string ptx_of(Body body) {
    return kernel(context, "test", body).listing(Listing::ptx);
  }

  TestContext context;
  Layout<3> layout;
  Node<3> cells = layout.root().pointer(8).pointer(16).bitmasked(8);
  Field<float, 3> u = cells.place<float>("u");
  Field<float, 3> v = cells.place<float>("v");
  Tree<3> tree = layout.finalize(context);
};

TEST_F(Ptx, AStencilIsOneRunOfLoadsWithNoBranchAndNoCall) {
  const std::string ptx = ptx_of([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
    });
  });
  // A thread has a column of 8 cells: it loads that and its two ends once, and four cells beside each.
  const std::vector<std::size_t> loads = loads_of_terms(ptx);
  ASSERT_EQ(std::ssize(loads), 10 + 4 * 8);
  EXPECT_EQ(count_in(ptx, " st.global.b32"), 8);
  const std::size_t first = loads.front();
  EXPECT_THAT(ptx.substr(first, ptx.rfind(" st.global.b32") - first), Not(HasSubstr("bra")));
  EXPECT_THAT(ptx, HasSubstr(".minnctapersm 8"));
  EXPECT_THAT(ptx, Not(HasSubstr("call")));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
}

TEST_F(Ptx, ASumUsesShufflesAndNoAtomicOnFloats) {
  const std::string ptx = ptx_of([&] {
    Float sum = 0;
    for_each(u, [&](const Index<3>& p) { sum += u[p]; });
    return sum;
  });
  EXPECT_THAT(ptx, HasSubstr("shfl.sync"));
  EXPECT_THAT(ptx, Not(HasSubstr("atom.global.add.f")));
}

TEST_F(Ptx, AScatterAddsInSharedMemoryAndKeepsItsWalksInRegisters) {
  const Array<Eigen::Vector3i> bases(context, 1);
  const std::string ptx = ptx_of([&] {
    for_each(bases, [&](Int n) {
      const Index<3> base = bases[n];
      for (int corner = 0; corner < 8; ++corner)
        u[base + Eigen::Vector3i(corner / 4, corner / 2 % 2, corner % 2)] += 1.0f;
    });
  });
  const std::string kernel = ptx.substr(ptx.find(".entry"));
  EXPECT_EQ(count_in(kernel, "atom.shared.add.f32"), 8);
  EXPECT_EQ(count_in(kernel, "atom.global.add.f32"), 8 + 1);
  EXPECT_THAT(kernel, Not(HasSubstr(".local")));
}

}  // namespace
}  // namespace lacuna::testing
