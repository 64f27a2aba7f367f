// The cache's key holds all that the compiler can learn of a kernel's data, and nothing else.
#include <lacuna/core/struct.hpp>

#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
struct Interval {
  float low;
  float high;
};
}  // namespace lacuna::testing
LACUNA_STRUCT(lacuna::testing::Interval, low, high);

namespace lacuna::testing {
namespace {

/// The key of a kernel that uses the first member of one array and the second member of another.
std::vector<std::int32_t> key_of(Context& context, const Array<Interval>& first, const Array<Interval>& second) {
  const std::string name = "test";
  detail::Arguments arguments;
  arguments.begin(*detail::Internals::of(context), name);
  arguments.bind(detail::Internals::of(first), 0);
  arguments.bind(detail::Internals::of(second), 1);
  std::vector<std::int32_t> key;
  arguments.encode_signature(key);
  return key;
}

TEST(SignatureKey, TellsStorageAndSharingApartButNotSizesOrNames) {
  Context context;
  const Array<Interval> a(context, 4, {.name = "a"});
  const Array<Interval> b(context, 900, {.name = "b"});
  const Array<Interval> separate(context, 4, {.storage = Storage::separate});
  EXPECT_EQ(key_of(context, a, b), key_of(context, b, a));
  EXPECT_EQ(key_of(context, a, a), key_of(context, b, b));
  EXPECT_NE(key_of(context, a, a), key_of(context, a, b));
  EXPECT_NE(key_of(context, a, b), key_of(context, a, separate));
}

}  // namespace
}  // namespace lacuna::testing
