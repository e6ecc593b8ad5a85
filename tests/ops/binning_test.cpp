#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

TEST(Bucketize, CountsTheBoundariesBelowEachValue) {
  Context context;
  const Tensor input =
      make(DType::float32, {2, 4}, {1, 2}, {-INFINITY, 1, 1.5, 2, 5, NAN, -0.0, 9});
  const Tensor boundaries = longs({0, 1, 2, 2, 5});
  const Tensor result = make(DType::int64, {2, 4}, {-4, 1}, Values(8, -1));
  bucketize(context, result, input, boundaries);
  EXPECT_TRUE(holds(result, {0, 1, 2, 2, 4, 5, 0, 5}));
  bucketize(context, result, input, boundaries, {.right = true});
  EXPECT_TRUE(holds(result, {0, 2, 2, 4, 5, 5, 1, 5}));
  bucketize(context, result, input, longs({}));
  EXPECT_TRUE(holds(result, Values(8, 0)));
}

TEST(Bucketize, ComparesIntegersExactly) {
  Context context;
  const Tensor result = longs({0, 0, 0});
  bucketize(context, result, make(DType::uint64, {0, INT64_MAX, UINT64_MAX}),
            longs({-1, INT64_MAX - 1, INT64_MAX}));
  EXPECT_TRUE(holds(result, {1, 2, 3}));
}

TEST(Bucketize, RefusesBoundariesThatFall) {
  Context context;
  const Tensor result = longs({7});
  const auto error = [&](const Tensor& boundaries) {
    return message_of([&] { bucketize(context, result, floats({1}), boundaries); });
  };
  EXPECT_TRUE(mentions(error(floats({1, 3, 2, 0})), "the value 2 at position 2, after 3"));
  EXPECT_TRUE(mentions(error(floats({NAN})), "at position 0"));
  EXPECT_TRUE(mentions(error(filled(DType::float32, {1, 1}, 0)), "must be a vector"));
  EXPECT_TRUE(mentions(error(make(DType::complex64, {1})), "has no order"));
  EXPECT_TRUE(holds(result, {7}));
}

TEST(Unique, AgreesWithAMapOverAnyRange) {
  Context context;
  std::mt19937_64 random(1);
  for (const int bits : {0, 3, 20, 40, 60, 61, 64}) {
    constexpr int64_t count = 6000;
    std::vector<int64_t> pool(700);
    for (int64_t& value : pool)
      value = bits == 0 ? -5 : static_cast<int64_t>(random()) >> (64 - bits);
    if (bits == 64) pool.insert(pool.end(), {INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX});
    std::vector<int64_t> input(count);
    std::map<int64_t, int64_t> expected;
    for (int64_t& value : input) ++expected[value = pool[random() % pool.size()]];
    const auto room = [&] { return upload(context, std::vector<int64_t>(count), {count}); };
    const Tensor values = room();
    const Tensor counts = room();
    const Tensor inverse = upload(context, std::vector<int>(count), {count / 3, 3});
    ASSERT_EQ(unique(context, values, inverse, counts, upload(context, input, {count / 3, 3})),
              std::ssize(expected));
    const auto found = download<int64_t>(context, values);
    const auto sizes = download<int64_t>(context, counts);
    for (int i = 0; const auto& entry : expected) {
      ASSERT_EQ(found[i], entry.first) << bits;
      ASSERT_EQ(sizes[i++], entry.second) << bits;
    }
    for (int i = 0; const int place : download<int>(context, inverse))
      ASSERT_EQ(found[place], input[i++]) << bits;
  }
}

TEST(Argsort, IsStableOverAnyRange) {
  Context context;
  std::mt19937_64 random(2);
  for (const int bits : {1, 9, 20, 40, 61, 64}) {
    for (const int count : {0, 1, 300, 40'000}) {
      std::vector<int64_t> pool(count / 5 + 1);
      for (int64_t& key : pool) key = static_cast<int64_t>(random()) >> (64 - bits);
      std::vector<int64_t> keys(count);
      for (int64_t& key : keys) key = pool[random() % pool.size()];
      if (bits == 20) std::sort(keys.begin(), keys.end());
      std::vector<int> expected(count);
      const Tensor order = upload(context, expected, {count});
      std::iota(expected.begin(), expected.end(), 0);
      std::stable_sort(expected.begin(), expected.end(),
                       [&](int a, int b) { return keys[a] < keys[b]; });
      argsort(context, order, upload(context, keys, {count}));
      ASSERT_EQ(download<int>(context, order), expected) << bits;
    }
  }
}

TEST(Argsort, TakesAnyIntegersAndRefusesTheRest) {
  Context context;
  const Tensor keys = make(DType::uint64, {4}, {-2}, {UINT64_MAX, 3, 0, 3});
  argsort(context, keys, keys);
  EXPECT_TRUE(holds(keys, {2, 1, 3, 0}));
  const auto error = [&](const Tensor& order, const Tensor& of) {
    return message_of([&] { argsort(context, order, of); });
  };
  EXPECT_TRUE(mentions(error(longs({0}), floats({1})), "keys is float32"));
  EXPECT_TRUE(mentions(error(longs({0}), filled(DType::int8, {1, 1}, 0)), "must be a vector"));
  EXPECT_TRUE(mentions(error(longs({0}), keys), "order has shape [1]"));
  EXPECT_TRUE(mentions(error(filled(DType::int8, {200}, 0), filled(DType::int8, {200}, 0)),
                       "cannot hold 199"));
}

TEST(Unique, RefusesWhatItCannotHold) {
  Context context;
  const Tensor input = longs({4, 9, 4});
  const auto error = [&](const Tensor& values, const Tensor& inverse, const Tensor& of) {
    return message_of([&] { unique(context, values, inverse, longs({0, 0, 0}), of); });
  };
  EXPECT_TRUE(mentions(error(longs({0}), longs({0, 0, 0}), input), "2 distinct values"));
  EXPECT_TRUE(mentions(error(longs({0, 0}), floats({0, 0, 0}), input), "inverse is float32"));
  EXPECT_TRUE(mentions(error(longs({0, 0}), longs({0, 0}), input), "inverse has shape [2]"));
  EXPECT_TRUE(mentions(error(longs({0}), longs({0}), floats({1})), "an integer type"));
  EXPECT_EQ(unique(context, longs({}), longs({}), longs({}), longs({})), 0);
}

}  // namespace
}  // namespace strew::test
