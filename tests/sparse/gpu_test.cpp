// What is particular to matrices on a GPU. The reference is a CPU context.
#include <future>

#include "core/entry_log.hpp"
#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

/// Triplets that reach a matrix as arrays, so that a GPU has to assemble them itself.
template <class T = double>
struct ArrayTriplets {
  ArrayTriplets(Context& context, const Triplets& triplets)
      : context(context),
        rows(context, triplets | std::views::transform(&Eigen::Triplet<double>::row)),
        columns(context, triplets | std::views::transform(&Eigen::Triplet<double>::col)),
        values(context, triplets | std::views::transform([](const auto& entry) -> T { return entry.value(); })) {}

  [[nodiscard]] SparseMatrix<T> build(int height, int width) const {
    return SparseMatrix<T>::from_triplets(context, height, width, rows, columns, values);
  }
  void refill(SparseMatrix<T>& a) const { a.refill(rows, columns, values); }

  Context& context;
  Array<int> rows;
  Array<int> columns;
  Array<T> values;
};

class OnAGpu : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cuda); }

  /// Values whose sums depend on the order.
  Triplets draw(int rows, int columns, int count) {
    Triplets triplets = random_triplets(random, rows, columns, count);
    for (auto& entry : triplets) entry = {entry.row(), entry.col(), uniform(random) / 3};
    return triplets;
  }

  template <class Work>
  ::testing::AssertionResult has_the_cpus_bits(const Work& work) {
    const bool is_same = same_bits(work(gpu), work(cpu));
    return is_same ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << work(gpu) << '\n' << work(cpu);
  }

  TestContext gpu;
  Context cpu;
  Random random{9};
};

TEST_F(OnAGpu, AssemblyGivesTheBitsOfTheCpu) {
  for (const std::array shape :
       {std::array{0, 0, 0}, {7, 3, 0}, {1, 1, 5}, {64, 128, 900}, {5, 4, 9000}, {700, 900, 9000}, {3, INT_MAX, 50}}) {
    const Triplets triplets = draw(shape[0], shape[1], shape[2]);
    EXPECT_TRUE(has_the_cpus_bits([&](Context& on) { return ArrayTriplets(on, triplets).build(shape[0], shape[1]); }));
    EXPECT_TRUE(
        has_the_cpus_bits([&](Context& on) { return ArrayTriplets<float>(on, triplets).build(shape[0], shape[1]); }));
  }
}

TEST_F(OnAGpu, RefillIsRightWhateverCameBefore) {
  for (const int block : {1, 3}) {
    Triplets triplets = draw(60, 90, 5000);
    Sparse a = ArrayTriplets(gpu, triplets).build(60, 90).with_block_size(block);
    Sparse expected = Sparse::from_triplets(cpu, 60, 90, triplets).with_block_size(block);
    const auto refills_alike = [&] {
      ArrayTriplets(gpu, triplets).refill(a);
      expected.refill(triplets);
      return same_bits(a, expected);
    };
    const int* const indices = a.column_indices().data();
    EXPECT_TRUE(refills_alike());
    EXPECT_TRUE(refills_alike());
    EXPECT_TRUE(block > 1 || a.column_indices().data() == indices);
    std::swap(triplets[4000], triplets[3]);
    EXPECT_TRUE(refills_alike());
    for (const int shift : {1, -1}) {
      triplets[5] = {triplets[5].row() ^ 1, triplets[5].col(), 9.0 * shift};
      EXPECT_TRUE(refills_alike());
    }
    const auto last = std::exchange(triplets.back(), {-7, 90, 1});
    EXPECT_TRUE(throws<UsageError>(refills_alike, "triplet 4999", "(-7, 90)", "60 x 90"));
    EXPECT_TRUE(same_bits(a, expected));
    triplets.back() = last;
    for (const int count : {2000, 0}) {
      triplets.resize(count);
      EXPECT_TRUE(refills_alike());
    }
    triplets = draw(60, 90, 2000);
    EXPECT_TRUE(refills_alike());
  }
}

TEST_F(OnAGpu, ABuilderTakesEntriesOfTheGpuAndTheHostInTheirOrder) {
  const Triplets triplets = draw(9, 9, 600);
  const auto build = [&](Context& context) {
    const MatrixBuilder<Eigen::Matrix2f> builder(context, 9, 9);
    const auto& state = detail::Internals::of(context);
    detail::EntryLog& log = *detail::Internals::of(builder);
    const auto fill = [&] {
      std::vector<detail::EntrySegment> segments;
      for (const auto& entry : triplets) {
        builder.add(entry.row(), entry.col(), Eigen::Matrix2f{{1, 2}, {3, 4}} * static_cast<float>(entry.value()));
      }
      for (detail::EntrySegment& segment : log.take()) {
        if (state->gpu() && segments.size() % 2 == 0) {
          detail::Allocation moved(state->memory(), segment.storage.bytes(), "a test", detail::Contents::undefined,
                                   state->gpu());
          state->gpu()->upload(moved.data(), segment.storage.data(), segment.count * log.entry_bytes());
          segment.storage = std::move(moved);
        }
        segments.push_back(std::move(segment));
      }
      log.append(std::move(segments));
    };
    fill();
    SparseMatrix<float> a = builder.build();
    const SparseMatrix<float> first = a;
    fill();
    builder.refill(a);
    EXPECT_TRUE(same_bits(a, first));
    return a;
  };
  EXPECT_TRUE(has_the_cpus_bits(build));
}

TEST_F(OnAGpu, ABuilderThrowsTheFaultOfAnEarlierKernel) {
  const MatrixBuilder<double> builder(gpu, 1, 1);
  builder.add(0, 0, 1);
  detail::Internals::of(gpu)->gpu()->set_fault_check([] { throw KernelError("an index is out of range"); });
  EXPECT_TRUE(throws<KernelError>([&] { return builder.build(); }, "out of range"));
  EXPECT_EQ(builder.size(), 1);
}

TEST_F(OnAGpu, OperationsKeepThePatternsAndZerosOfTheCpu) {
  const Triplets left = random_triplets(random, 36, 36, 150);
  for (const Triplets& right : {random_triplets(random, 36, 36, 60), left, Triplets{}, Triplets{{35, 35, 0}}}) {
    for (const int block : {1, 2, 6}) {
      const auto check = [&](const auto& operation) {
        const auto on = [&](Context& context, const Triplets& first, const Triplets& second) -> Sparse {
          return operation(Sparse::from_triplets(context, 36, 36, first).with_block_size(block),
                           Sparse::from_triplets(context, 36, 36, second).with_block_size(block));
        };
        for (const auto& [first, second] : {std::tie(left, right), std::tie(right, left)}) {
          const Sparse actual = on(gpu, first, second);
          const Sparse expected = on(cpu, first, second);
          EXPECT_TRUE(std::ranges::equal(actual.row_offsets(), expected.row_offsets()));
          EXPECT_TRUE(std::ranges::equal(actual.column_indices(), expected.column_indices()));
          EXPECT_TRUE(std::ranges::equal(actual.values(), expected.values()));
        }
      };
      check(std::minus());
      check(std::multiplies());
      check([](const Sparse& a, const Sparse& b) { return a.elementwise_product(b.transpose()); });
      check([](Sparse a, const Sparse& /*b*/) {
        a.eliminate(std::vector{7, 35, 0, 7});
        return a;
      });
    }
  }
}

TEST_F(OnAGpu, AProductWithNoTermsIsEmpty) {
  const Sparse a = Sparse::from_triplets(gpu, 2, 2, Triplets{{0, 1, 1}});
  EXPECT_TRUE(same_bits(a * a, Sparse::from_triplets(cpu, 2, 2, {})));
}

TEST_F(OnAGpu, NormsAreThoseOfTheCpu) {
  const Triplets triplets = draw(600, 900, 20000);
  const auto a = ArrayTriplets<float>(gpu, triplets).build(600, 900);
  const auto expected = ArrayTriplets<float>(cpu, triplets).build(600, 900);
  EXPECT_FLOAT_EQ(a.norm(), expected.norm());
  EXPECT_EQ(a.norm(Norm::one), expected.norm(Norm::one));
  EXPECT_EQ(a.norm(Norm::infinity), expected.norm(Norm::infinity));
  EXPECT_EQ(a.diagonal().to_vector(), expected.diagonal().to_vector());
}

/// A result takes the memory of the last array of its size.
TEST_F(OnAGpu, AProductIgnoresWhatItsMemoryHeld) {
  for (const int block : {1, 2}) {
    for (const Triplets& triplets : {Triplets{{1, 0, 2}}, Triplets{}}) {
      const Sparse a = Sparse::from_triplets(gpu, 6, 2, triplets).with_block_size(block);
      const Array<double> x(gpu, std::vector{3.0, 4.0});
      Array<double>(gpu, 6).fill(NAN);
      EXPECT_THAT((a * x).to_vector(), ::testing::ElementsAre(0, triplets.empty() ? 0 : 6, 0, 0, 0, 0));
    }
  }
}

TEST_F(OnAGpu, ThreadsMayShareAMatrixThatIsNotPreparedYet) {
  const Triplets triplets = random_triplets(random, 40, 30, 300);
  const Dense expected = dense(40, 30, triplets);
  for (const Sparse& a : {ArrayTriplets(gpu, triplets).build(40, 30), Sparse::from_triplets(gpu, 40, 30, triplets)}) {
    std::vector<std::future<void>> threads;
    threads.reserve(4);
    for (int k = 0; k < 4; ++k) {
      threads.push_back(
          std::async(std::launch::async, [&, x = random_dense(random, 30, 2), y = random_dense(random, 40, 2)] {
            EXPECT_TRUE(same(a * x, expected.lazyProduct(x)));
            EXPECT_TRUE(same(a.transpose_times(y), expected.transpose().lazyProduct(y)));
            EXPECT_TRUE(same(dense(a), expected));
          }));
    }
    for (std::future<void>& thread : threads) thread.get();
  }
}

TEST_F(OnAGpu, APreparedMatrixMayOutliveItsContext) {
  std::optional<TestContext> context(std::in_place);
  const Sparse a = Sparse::identity(*context, 2);
  EXPECT_TRUE(same(a.transpose_times(a * column({1, 2})), column({1, 2})));
  context.reset();
  EXPECT_TRUE(throws<UsageError>([&] { return a * column({1, 2}); }, "context was destroyed"));
}

TEST_F(OnAGpu, OnlyItsOwnMemoryIsBorrowed) {
  const std::vector offsets{0, 1};
  const std::vector indices{0};
  const std::vector values{2.0};
  const DeviceVector gpu_offsets(gpu, offsets);
  const DeviceVector gpu_indices(gpu, indices);
  const DeviceVector gpu_values(gpu, values);
  const auto refused = [&](std::span<const int> o, std::span<const int> i, std::span<const double> v,
                           const char* name) {
    return throws<UsageError>([&] { return Sparse::borrow(gpu, 1, 1, o, i, v); }, name, "host memory");
  };
  EXPECT_TRUE(refused(offsets, gpu_indices.span(), gpu_values.span(), "row offsets"));
  EXPECT_TRUE(refused(gpu_offsets.span(), indices, gpu_values.span(), "column indices"));
  EXPECT_TRUE(refused(gpu_offsets.span(), gpu_indices.span(), values, "values"));
}

TEST_F(OnAGpu, AMatrixPastItsCountIsRefused) {
  constexpr std::size_t blocks = std::size_t{1} << 29;
  const DeviceVector<int> offsets(gpu, {0, 0});
  const DeviceVector<double> values(gpu, {0});
  const auto borrow = [&] {
    return Sparse::borrow(gpu, 2, 2, offsets.span(), {offsets.data(), blocks}, {values.data(), 4 * blocks}, 2);
  };
  EXPECT_TRUE(throws<UsageError>(borrow, "2147483648", "2 billion"));
}

/// The test runs again in a new process, where a file that is no library hides cuSPARSE.
TEST_F(OnAGpu, OnlyWhatNeedsCusparseFailsWithoutIt) {
  const ScratchFolder folder;
  for (int major = 12; major < 20; ++major) write_file(folder / ("libcusparse.so." + std::to_string(major)), "");
  const char* const path = std::getenv("LD_LIBRARY_PATH");
  const std::string libraries = path != nullptr ? path : "";
  const auto multiply = [&] {
    std::filesystem::remove_all(folder / "");
    const Sparse a = ArrayTriplets(gpu, {{0, 0, 2}}).build(1, 1);
    const bool fails = throws<DeviceError>([&] { return a * column({1}); }, "cuSPARSE", "cannot be loaded");
    std::_Exit(fails && (a + a).norm() == 4 ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("LD_LIBRARY_PATH", ((folder / "").string() + ":" + libraries).c_str(), 1);
  EXPECT_EXIT(multiply(), ::testing::ExitedWithCode(0), "");
  setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
}

/// These read the simulator's counters and settings.
class OnASimulatedGpu : public OnAGpu {
 protected:
  void SetUp() override {
    if (!on_simulator()) GTEST_SKIP() << "this needs the simulator";
  }
};

TEST_F(OnASimulatedGpu, AStepOfASimulationCopiesOnlyAFewNumbers) {
  const ArrayTriplets triplets(gpu, laplacian(10, 10, 12));
  const Array<Eigen::Vector3d> x(gpu, 400);
  const Array<double, 2> many(gpu, {1200, 2});
  const auto step = [&] {
    Sparse a = triplets.build(1200, 1200);
    for (int time = 0; time < 2; ++time) triplets.refill(a);
    const Sparse blocks = a.with_block_size(3);
    a = (a * a - 2.0 * a.transpose()).elementwise_product(blocks * blocks + blocks);
    a.eliminate(std::vector{4}, std::vector{1.0}, x);
    (void)(blocks * a.transpose_times(x));
    (void)(a * many);
    (void)a.diagonal();
    EXPECT_GT(a.norm(Norm::one), 0);
    EXPECT_TRUE(a.is_symmetric());
  };
  EXPECT_LT(bytes_copied_by(step), 1200);
}

TEST_F(OnASimulatedGpu, ARepeatedProductOrRefillDoesNoWorkTwice) {
  const ArrayTriplets triplets(gpu, laplacian(4, 4, 4));
  Sparse a = triplets.build(64, 64);
  const Array<double> x(gpu, 64);
  (void)a.transpose_times(a * x);
  const LacunaSimulatorCounters before = simulator_counters();
  EXPECT_EQ(bytes_copied_by([&] { return a.transpose_times(a * x); }), 0);
  EXPECT_EQ(simulator_counters().waits, before.waits);
  EXPECT_EQ(simulator_counters().kernel_launches, before.kernel_launches);

  triplets.refill(a);
  const std::int64_t launches = simulator_counters().kernel_launches;
  triplets.refill(a);
  (void)(a * x);
  EXPECT_EQ(simulator_counters().kernel_launches, launches + 1);
}

TEST_F(OnASimulatedGpu, EachCopyIsMadeOnceAndAPatternOutlastsARefill) {
  const Triplets triplets = laplacian(4, 4, 4);
  const Array<double> x(gpu, 64);
  Sparse a = Sparse::from_triplets(gpu, 64, 64, triplets);
  EXPECT_EQ(bytes_copied_by([&] { return a * (a * x); }), a.nonzeros() * 12 + 65 * 4);
  a.refill(triplets);
  EXPECT_EQ(bytes_copied_by([&] { return a * x; }), a.nonzeros() * 8);
  a = 2.0 * a;
  EXPECT_EQ(bytes_copied_by([&] { return a.coeff(0, 0) + dense(a).sum(); }), a.nonzeros() * 8);
}

TEST_F(OnASimulatedGpu, AnOldCusparseIsNamedWhereItCannotMultiply) {
  const Sparse a = Sparse::identity(gpu, 2);
  setenv("LACUNA_SIMULATOR_CUSPARSE", "12504", 1);
  EXPECT_TRUE(throws<DeviceError>([&] { return a.with_block_size(2) * column({1, 2}); }, "13.0 Update 1"));
  const Sparse row = Sparse::from_triplets(gpu, 1, 2, std::vector<Eigen::Triplet<double>>{{0, 1, 3}});
  EXPECT_TRUE(throws<DeviceError>([&] { return row * column({1, 2}); }, "one row", "13.0 Update 1"));
  EXPECT_TRUE(same(a * column({1, 2}), column({1, 2})));
  unsetenv("LACUNA_SIMULATOR_CUSPARSE");
}

TEST(BorrowedMatrix, OfACpuContextRefusesMemoryOfAGpu) {
  LACUNA_ONLY_ON(Device::cuda);
  TestContext on_gpu;
  const DeviceVector<int> offsets(on_gpu, {0, 1});
  const DeviceVector<double> values(on_gpu, {2});
  Context context;
  const std::vector on_host{0, 1};
  const auto refuses = [&](std::span<const int> row_offsets, const char* name) {
    const auto borrow = [&] { return Sparse::borrow(context, 1, 1, row_offsets, {on_host.data(), 1}, values.span()); };
    return throws<UsageError>(borrow, name, "memory of a GPU");
  };
  EXPECT_TRUE(refuses(offsets.span(), "row offsets"));
  EXPECT_TRUE(refuses(on_host, "values"));
}

}  // namespace
}  // namespace lacuna::testing
