// Structs, the two kinds of storage, and borrowed memory.
#include <lacuna/runtime/trace/struct_reference.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"

namespace {

struct Particle {
  Eigen::Vector3f position;
  bool pinned;
  double mass;

  bool operator==(const Particle&) const = default;
};

}  // namespace

LACUNA_STRUCT(Particle, position, pinned, mass);

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Elements);

std::vector<Particle> some_particles() {
  std::vector<Particle> particles(19);
  for (int n = 0; n < std::ssize(particles); ++n) particles[n] = {Eigen::Vector3f(n, 1, -n), n % 3 == 0, 0.5 * n};
  return particles;
}

std::vector<Particle> after_a_step(std::vector<Particle> particles) {
  for (Particle& particle : particles) {
    if (!particle.pinned) particle.position.y() += static_cast<float>(particle.mass);
  }
  return particles;
}

template <class Particles>
void step(Context& context, const Particles& particles) {
  kernel(context, "step", [&] {
    for_each(particles, [&](Int n) {
      if_(!particles[n].pinned, [&] { particles[n].position += Vector<float, 3>(0, particles[n].mass, 0); });
    });
  })();
}

TEST_P(Elements, ArraysHoldStructsInEitherStorage) {
  for (const Storage storage : {Storage::interleaved, Storage::separate}) {
    const Array<Particle> particles(context, some_particles(), {.storage = storage});
    step(context, particles);
    EXPECT_EQ(particles.clone().to_vector(), after_a_step(some_particles()));
  }
}

TEST_P(Elements, FieldsHoldStructsInEitherStorage) {
  const Particle nothing{{9, 9, 9}, true, -1};
  for (const Storage storage : {Storage::interleaved, Storage::separate}) {
    Layout<1> layout;
    const auto cells =
        layout.root().pointer(4).bitmasked(8).place<Particle>("p", {.background = nothing, .storage = storage});
    const Tree<1> tree = layout.finalize(context);
    const Array<Particle> particles(context, some_particles());
    run([&] { for_each(particles, [&](Int n) { cells[n] = particles[n]; }); });
    step(context, cells);
    const std::vector<Particle> expected = after_a_step(some_particles());
    for (int n = -1; n < 26; ++n)
      EXPECT_EQ(cells.read(n), n >= 0 && n < std::ssize(expected) ? expected[n] : nothing) << n;
  }
}

TEST_P(Elements, AStructCanBeALocal) {
  const Array<Particle> particles(context, some_particles());
  run([&] {
    Struct<Particle> local = particles[2];
    local.position.x() *= 4;
    local.pinned = true;
    particles[0] = local;
    particles[1] = Particle{{1, 2, 3}, false, 4};
  });
  EXPECT_EQ(particles.read(0), (Particle{{8, 1, -2}, true, 1}));
  EXPECT_EQ(particles.read(1), (Particle{{1, 2, 3}, false, 4}));
  EXPECT_EQ(particles.read(2), some_particles()[2]);
}

TEST_P(Elements, KernelsWorkInPlaceOnMembersOfTheCallersStructs) {
  const DeviceVector<Particle> particles(context, some_particles());
  const Particle* const constant = particles.data();
  const auto position =
      Array<Eigen::Vector3f>::borrow(context, &particles.data()->position, particles.size(), sizeof(Particle));
  const auto mass = Array<double>::borrow(context, &constant->mass, particles.size(), sizeof(Particle));
  run([&] { for_each(mass, [&](Int n) { position[n] *= cast<float>(mass[n]); }); });
  EXPECT_EQ(particles.read(4), (Particle{{8, 2, -8}, false, 2}));

  const DeviceVector<Particle> others(context, some_particles());
  step(context, Array<Particle>::borrow(context, others.data(), others.size()));
  EXPECT_EQ(others.to_vector(), after_a_step(some_particles()));
}

TEST_P(Elements, ConstOrAliasedMemoryIsNotWritten) {
  const DeviceVector<int> numbers(context, {1, 2, 3, 4, 5, 6});
  const int* const constant = numbers.data();
  const auto frozen = Array<int>::borrow(context, constant, 6, sizeof(int), {.name = "frozen"});
  EXPECT_TRUE(throws<UsageError>([&] { run([&] { frozen[0] = 0; }); }, "'frozen'", "const"));
  EXPECT_TRUE(throws<UsageError>([&] { frozen.fill(0); }, "const"));

  const auto shifted = Array<int>::borrow(context, numbers.data() + 1, 5);
  EXPECT_TRUE(throws<UsageError>([&] { run([&] { for_each(shifted, [&](Int i) { shifted[i] = frozen[i]; }); }); },
                                 "same memory"));
  shifted.assign(Array<int>::borrow(context, numbers.data(), 5));
  EXPECT_THAT(numbers.to_vector(), ElementsAre(1, 1, 2, 3, 4, 5));
}

TEST(Borrowing, RefusesMemoryThatCannotHoldTheElements) {
  TestContext context;
  std::array<float, 8> numbers{};
  const auto borrow = [&](float* first, int stride) {
    return [&context, first, stride] { (void)Array<float>::borrow(context, first, 2, stride); };
  };
  EXPECT_TRUE(throws<UsageError>(borrow(numbers.data(), 6), "alignment"));
  EXPECT_TRUE(throws<UsageError>(borrow(numbers.data(), 0), "stride of 0"));
  EXPECT_TRUE(throws<UsageError>(borrow(nullptr, 4), "null"));
}

}  // namespace
}  // namespace lacuna::testing
