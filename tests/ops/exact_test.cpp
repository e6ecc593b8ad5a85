// Order::exact, against sums that are formed bit by bit.

#include <algorithm>
#include <numeric>

#include "ops/core/layout.hpp"
#include "strew/exact_sum.hpp"
#include "tests/support/gpus.hpp"
#include "tests/support/true_sum.hpp"

namespace strew::test {
namespace {

constexpr Order exact = Order::exact;

class Exact : public testing::Test {
 protected:
  template <class T>
  Tensor vector_of(const std::vector<T>& values) {
    return upload(context_, values, {std::ssize(values)});
  }

  template <class Real>
  void expect_sums(const ConstTensor& got, const std::vector<std::vector<double>>& lists) {
    const std::vector<Real> sums = download<Real>(context_, got);
    ASSERT_EQ(sums.size(), lists.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const Real expected = true_sum<Real>(lists[i]);
      ASSERT_TRUE(same_bits(sums[i], expected))
          << "element " << i << " is " << text(std::hexfloat, sums[i], ", not ", expected);
    }
  }

  template <class Real>
  void sum_hard_lists() {
    for (std::vector<double> list : hard_lists<Real>()) {
      const Real expected = true_sum<Real>(list);
      for (std::size_t turn = 0; turn < list.size(); ++turn) {
        SCOPED_TRACE(testing::PrintToString(list));
        std::rotate(list.begin(), list.begin() + 1, list.end());
        const std::vector<Real> items(list.begin(), list.end());
        ExactSum<Real> sum;
        for (const Real item : items) sum += item;
        EXPECT_TRUE(same_bits(sum.value(), expected));
        EXPECT_TRUE(same_bits<double>(total(context_, vector_of(items), {exact}), expected));
        for (const Strategy strategy :
             {Strategy::scalar, Strategy::team, Strategy::chunked, Strategy::atomic}) {
          const Tensor table = vector_of(std::vector{items.back()});
          const std::vector<Real> others(items.begin(), items.end() - 1);
          index_reduce(context_, table, 0, vector_of(std::vector<int>(others.size())),
                       vector_of(others), {.order = exact, .strategy = strategy});
          expect_sums<Real>(table, {list});
        }
      }
    }
  }

  /// On a CPU, a plan whose lists are all short has a kernel of its own.
  template <class Real>
  void sum_short_planned_lists(int seed) {
    HardValues<Real> draw(seed);
    const int width = draw.between(1, 2) == 1 ? 1 : draw.between(2, 7);
    const int extent = std::array{1, 9, 1500}[draw.between(0, 2)];
    const int longest = draw.between(1, 32);
    std::vector<int> index;
    for (int row = 0; row < extent; ++row)
      index.insert(index.end(), draw.between(0, longest / draw.between(1, 4)), row);
    if (seed % 3 > 0) std::shuffle(index.begin(), index.end(), std::mt19937(seed));
    const auto count = static_cast<int>(index.size());
    const bool is_mean = draw.between(0, 2) == 0;
    const bool include_self = draw.between(0, 2) > 0;
    const bool by_columns = draw.between(0, 1) == 0;
    const auto at = [&](int row, int c, int rows) {
      return by_columns ? c * rows + row : row * width + c;
    };
    const auto matrix = [&](const std::vector<Real>& values, int rows) {
      return restrided(vector_of(values), {rows, width},
                       by_columns ? Shape{1, rows} : Shape{width, 1});
    };
    std::vector<Real> own(extent * width);
    std::vector<Real> src(count * width);
    std::generate(own.begin(), own.end(), std::ref(draw));
    std::vector<std::vector<double>> lists(own.size());
    for (int i = 0; i < count; ++i) {
      for (int c = 0; c < width; ++c)
        lists[at(index[i], c, extent)].push_back(src[at(i, c, count)] = draw());
    }
    const Tensor table = matrix(own, extent);
    Plan(context_, vector_of(index), extent)
        .reduce(context_, table, matrix(src, count),
                {is_mean ? Reduce::mean : Reduce::sum, include_self, Bounds::error, exact});
    for (std::size_t i = 0; const Real got : download<Real>(context_, table)) {
      if (include_self || lists[i].empty()) lists[i].push_back(own[i]);
      const auto divisor = static_cast<Real>(is_mean ? lists[i].size() : 1);
      ASSERT_TRUE(same_bits(got, true_sum<Real>(lists[i++]) / divisor)) << "seed " << seed;
    }
  }

  template <class Real>
  void scatter_hard_values(int seed) {
    HardValues<Real> draw(seed);
    const int width = std::array{1, 1, 2, 3, 5, 7, 16}[draw.between(0, 6)];
    const int extent = std::array{1, 3, 100, 700}[draw.between(0, 3)];
    const int count = std::array{50, 2'000, 24'000}[draw.between(0, 2)] / width;
    const bool include_self = draw.between(0, 2) > 0;
    const int dim = draw.between(0, 1);
    std::vector<Real> own(extent * width);
    std::generate(own.begin(), own.end(), std::ref(draw));
    std::vector<int> index(count);
    std::vector<Real> src(count * width);
    std::vector<std::vector<double>> lists(own.size());
    for (int i = 0; i < count; ++i) {
      index[i] = draw.between(-1, extent - 1);
      for (int c = 0; c < width; ++c) {
        const Real item = src[dim == 0 ? i * width + c : c * count + i] = draw();
        if (index[i] >= 0)
          lists[dim == 0 ? index[i] * width + c : c * extent + index[i]].push_back(item);
      }
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (include_self || lists[i].empty()) lists[i].push_back(own[i]);
    }
    const auto shape = [&](int rows) { return dim == 0 ? Shape{rows, width} : Shape{width, rows}; };
    const Plan plan(context_, vector_of(index), extent, {.dim = dim, .bounds = Bounds::skip});
    for (const Strategy strategy :
         {Strategy::automatic, Strategy::strided, Strategy::chunked, Strategy::atomic}) {
      if (strategy == Strategy::atomic && !include_self) continue;
      SCOPED_TRACE(text("seed ", seed, ", ", name_of(strategy)));
      const Tensor table = upload(context_, own, shape(extent));
      const Tensor rows = upload(context_, src, shape(count));
      const ScatterOptions options{Reduce::sum, include_self, Bounds::skip, exact, strategy};
      if (strategy == Strategy::automatic) {
        plan.reduce(context_, table, rows, options);
      } else {
        index_reduce(context_, table, dim, vector_of(index), rows, options);
      }
      expect_sums<Real>(table, lists);
    }
  }

  template <class Real>
  void total_hard_values(int seed) {
    HardValues<Real> draw(seed);
    std::vector<Real> a(seed < 8 ? 30'000 : 700);
    std::vector<Real> b(a.size());
    std::vector<double> products;
    for (std::size_t i = 0; i < a.size(); ++i) {
      a[i] = draw();
      b[i] = static_cast<Real>(draw.between(-999, 999)) / 1000;
      products.push_back(a[i] * b[i]);
    }
    EXPECT_TRUE(same_bits<double>(total(context_, vector_of(a), {exact}),
                                  true_sum<Real>({a.begin(), a.end()})))
        << seed;
    EXPECT_TRUE(same_bits<double>(strew::dot(context_, vector_of(a), vector_of(b), {exact}),
                                  true_sum<Real>(products)))
        << seed;
  }

  Context context_;
};

TEST_F(Exact, ShortListsOfAPlan) {
  for (int seed = 0; seed < 48; ++seed) {
    sum_short_planned_lists<double>(seed);
    sum_short_planned_lists<float>(seed);
  }
}

TEST_F(Exact, TheReferenceKnowsSomeSums) {
  EXPECT_EQ(true_sum<double>({1, 0x1p-53}), 1);
  EXPECT_EQ(true_sum<double>({1, 0x1p-53, 0x1p-1074}), 1 + 0x1p-52);
  EXPECT_EQ(true_sum<double>({-1e308, -1e308, 1e308, 0.1}), -1e308);
  EXPECT_EQ(true_sum<float>({1, 0x1p-24, 0x1p-100}), 1 + 0x1p-23F);
  EXPECT_EQ(true_sum<float>({1, 0x1p-149, -1}), 0x1p-149F);
}

TEST_F(Exact, HardListsInAnyOrder) {
  sum_hard_lists<double>();
  sum_hard_lists<float>();
}

TEST_F(Exact, ScattersOfHardValues) {
  for (int seed = 0; seed < 32 && !HasFailure(); ++seed) {
    scatter_hard_values<double>(seed);
    if (seed < 16) scatter_hard_values<float>(seed);
  }
}

TEST_F(Exact, TotalsOfHardValues) {
  for (int seed = 0; seed < 16; ++seed) {
    total_hard_values<double>(seed);
    total_hard_values<float>(seed);
  }
  EXPECT_TRUE(same_bits(total(context_, floats({}), {exact}), 0.0));
  // 16-bit sums are rounded to float32 first, which makes a tie of this one.
  EXPECT_EQ(total(context_, make(DType::bfloat16, {1, 0x1p-8, 0x1p-40}), {exact}), 1);
}

TEST_F(Exact, EachKernelCertifiesOnlyWhatItKnows) {
  // 106 bits cannot hold these lists, and the bits that are lost break a tie.
  const std::vector<double> items{0x1p200, 0x1p100, 0x1p-150, -0x1p200, -0x1p100, 1, 0x1p-53};
  const Tensor result = vector_of(std::vector{7.0});
  segment_reduce(context_, result, vector_of(items), longs({0, 7}), {.order = exact});
  EXPECT_TRUE(holds(result, {1 + 0x1p-52}));
  segment_reduce(context_, result, vector_of(items), longs({0, 7}),
                 {.reduce = Reduce::mean, .order = exact});
  EXPECT_TRUE(holds(result, {(1 + 0x1p-52) / 7}));
}

TEST_F(Exact, ComplexProductsWithWeightsAreRoundedFirst) {
  using C = std::complex<double>;
  const DType dtype = DType::complex64;
  const Tensor rows = make(dtype, {3, 1}, {C(1e20, 1), C(3, 1e20), C(-1e20, -1e20)});
  const Tensor result = filled(dtype, {1, 1}, 9);
  embedding_bag(context_, result, rows, longs({0, 1, 2}), longs({0, 3}),
                {.weights = filled(dtype, {3}, C(0, 2)), .order = exact});
  EXPECT_TRUE(holds(result, {C(-2, 6)}));
}

TEST_F(Exact, SumsInGradientsAreExact) {
  const Tensor cancelling = floats({1e30, 1, -1e30});
  const Tensor one = floats({0});
  index_select_backward(context_, one, 0, longs({0, 0, 0}), cancelling, {.order = exact});
  EXPECT_TRUE(holds(one, {1}));

  const Tensor scalar = filled(DType::float32, {}, 0);
  index_reduce_backward(context_, {.src = scalar}, cancelling, 0, longs({0, 1, 2}),
                        filled(DType::float32, {}, 5), cancelling, {.order = exact});
  EXPECT_TRUE(holds(scalar, {1}));

  for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::amax}) {
    SCOPED_TRACE(name_of(reduce));
    const Tensor table_grad = floats({0});
    embedding_bag_backward(context_, {.input = table_grad}, floats({2}), longs({0, 0, 0}),
                           longs({0, 1, 2, 3}), cancelling, {.reduce = reduce, .order = exact});
    EXPECT_TRUE(holds(table_grad, {1}));

    const Tensor weight_grad = floats({0});
    embedding_bag_backward(context_, {.weights = weight_grad}, filled(DType::float32, {1, 3}, 2),
                           longs({0}), longs({0, 1}),
                           make(DType::float32, {1, 3}, values_of(cancelling)),
                           {.weights = floats({1}), .reduce = reduce, .order = exact});
    EXPECT_TRUE(holds(weight_grad, {2}));
  }
}

TEST_F(Exact, OnlyFloatingProductsAreRefused) {
  const ScatterOptions prod{.reduce = Reduce::prod, .order = exact};
  const Tensor table = floats({2});
  EXPECT_TRUE(
      mentions(message_of([&] { index_reduce(context_, table, 0, longs({0}), table, prod); }),
               "order exact is for sums"));
  EXPECT_THROW(segment_reduce_backward(context_, {.src = floats({0})}, table, longs({0, 1}), table,
                                       {.reduce = Reduce::prod, .order = exact}),
               ArgumentError);
  const Tensor whole = longs({2});
  index_reduce(context_, whole, 0, longs({0}), longs({3}), prod);
  EXPECT_TRUE(holds(whole, {6}));
}

TEST_F(Exact, ABadIndexLeavesTheDestinationAlone) {
  std::vector<int> index(40'000, 1);
  index.back() = 2;
  const Tensor table = floats({3, 4});
  for (const Strategy strategy : {Strategy::automatic, Strategy::atomic}) {
    EXPECT_TRUE(mentions(message_of([&] {
                           index_reduce(context_, table, 0, vector_of(index),
                                        filled(DType::float32, {}, 1),
                                        {.order = exact, .strategy = strategy});
                         }),
                         "39999"));
    EXPECT_TRUE(holds(table, {3, 4}));
  }
}

TEST_F(Exact, AtomicsGiveWayToASortIfTheirCellsLoseBits) {
  // Too many rows for the pool of long sums, and their large items cancel.
  constexpr int rows = 3000;
  std::vector<int> index;
  std::vector<double> src;
  for (const double item : {0x1p1000, 0.1, -0x1p1000}) {
    for (int row = 0; row < rows; ++row) {
      index.push_back(row);
      src.push_back(item);
    }
  }
  Context gpu = context_for(two_gpus[0]);
  const Tensor table = vector_of(std::vector<double>(rows, 1));
  index_reduce(gpu, table, 0, vector_of(index), vector_of(src), {.order = exact});
  EXPECT_TRUE(mentions(Runtime::of(gpu).decision.whole_reason(), "too wide a range"));
  gpu.fence();
  expect_sums<double>(table, std::vector<std::vector<double>>(rows, {1, 0.1}));
}

TEST_F(Exact, WildValuesTakeMemoryInProportionToTheirNumber) {
  constexpr int count = 20'000;
  HardValues<double> draw(3);
  std::vector<int> index(count);
  std::vector<double> src(count);
  std::vector<std::vector<double>> lists(count, {0.0});
  for (int i = 0; i < count; ++i)
    lists[index[i] = draw.between(0, count - 1)].push_back(src[i] = draw());
  const Tensor table = vector_of(std::vector<double>(count));
  index_reduce(context_, table, 0, vector_of(index), vector_of(src), {.order = exact});
  expect_sums<double>(table, lists);
  EXPECT_LT(context_.workspace_bytes(), 160 * count);
}

TEST_F(Exact, OneSumPassesOnItsCarries) {
  ExactSum<double> sum = 0x1.fffffffffffffp100;
  for (int i = 0; i < 60; ++i) sum += ExactSum<double>(sum);
  EXPECT_EQ(sum.value(), 0x1.fffffffffffffp160);
  sum -= 0x1p161;
  EXPECT_EQ(sum.value(), -0x1p108);
}

}  // namespace
}  // namespace strew::test
