#include <set>

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

TEST(Layout, SelfOverlapIsDecidedExactly) {
  RandomCase random(3);
  const char nowhere = 0;
  int overlapping = 0;
  for (int round = 0; round < 5000; ++round) {
    Shape shape;
    Shape strides;
    for (int64_t dims = random.below(5); dims > 0; --dims) {
      shape.push_back(1 + random.below(4));
      strides.push_back(random.below(25) - 12);
    }
    const ConstTensor tensor(&nowhere, DType::int8, shape, strides, Memory::host);
    std::set<int64_t> offsets;
    for_each_element(tensor, [&](int64_t /*position*/, int64_t offset) { offsets.insert(offset); });
    const bool overlaps = std::ssize(offsets) < tensor.size();
    ASSERT_EQ(overlaps_itself(tensor), overlaps) << shape << ' ' << strides;
    overlapping += overlaps ? 1 : 0;
  }
  EXPECT_GT(overlapping, 500);
}

TEST(Layout, OverlapIsDecidedExactlyForTensorsThatAreAlike) {
  RandomCase random(5);
  const std::vector<char> memory(400);
  int sharing = 0;
  for (int round = 0; round < 5000; ++round) {
    const Shape shape{1 + random.below(4), 1 + random.below(4), 1 + random.below(3)};
    const Shape strides{random.below(25) - 12, random.below(25) - 12, random.below(25) - 12};
    const int64_t shift = random.below(41) - 20;
    const ConstTensor tensor(memory.data() + 200, DType::int8, shape, strides, Memory::host);
    std::set<int64_t> offsets;
    for_each_element(tensor, [&](int64_t /*position*/, int64_t offset) { offsets.insert(offset); });
    const bool shares = std::any_of(offsets.begin(), offsets.end(), [&](int64_t offset) {
      return offsets.contains(offset + shift);
    });
    ASSERT_EQ(may_share_elements(tensor, restrided(tensor, shape, strides, shift)), shares)
        << shape << ' ' << strides << ' ' << shift;
    sharing += shares ? 1 : 0;
  }
  EXPECT_GT(sharing, 500);
  EXPECT_LT(sharing, 4500);
}

TEST(Layout, ImpossibleShapesAreRefused) {
  EXPECT_TRUE(mentions(message_of([] { element_count({2, -1}); }), "negative"));
  EXPECT_TRUE(mentions(message_of([] {
                         element_count({int64_t{1} << 32, int64_t{1} << 32});
                       }),
                       "too large"));
  EXPECT_THROW(allocate("test", DType::float64, {int64_t{1} << 56}), ResourceError);
}

}  // namespace
}  // namespace strew::test
