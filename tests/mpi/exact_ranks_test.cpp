// Exact sums over ranks. Every rank draws the same whole case, and takes a part of it at random.

#include <map>

#include "tests/mpi/on_ranks.hpp"
#include "tests/support/true_sum.hpp"

namespace strew::test {
namespace {

class ExactOnRanks : public OnAllRanks {
 protected:
  template <class Real>
  void reduce_hard_values(int seed) {
    HardValues<Real> draw(seed);
    constexpr int width = 2;
    const int each = 4;
    const bool is_mean = draw.between(0, 2) == 0;
    std::vector<Real> own(std::size_t{each} * size_ * width);
    std::vector<std::vector<double>> lists(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) lists[i] = {own[i] = draw()};
    std::vector<int> index;
    std::vector<Real> src;
    for (int i = draw.between(0, 1) * 1500 + 3; i > 0; --i) {
      const int row = draw.between(0, each * size_ - 1) / draw.between(1, 4);
      const bool is_mine = draw.between(0, size_ - 1) == rank_;
      if (is_mine) index.push_back(row);
      for (int c = 0; c < width; ++c) {
        const Real item = lists[row * width + c].emplace_back(draw());
        if (is_mine) src.push_back(item);
      }
    }
    const int first = (size_ - 1 - rank_) * each;
    const Tensor table = rows_of(
        std::vector(own.begin() + first * width, own.begin() + (first + each) * width), width);
    const DistributedPlan plan(context_, MPI_COMM_WORLD, rows_of(index), {first, first + each});
    plan.reduce(context_, table, rows_of(src, width),
                {.reduce = is_mean ? Reduce::mean : Reduce::sum, .order = Order::exact});
    for (int i = first * width; const Real got : download<Real>(context_, table)) {
      const std::vector<double>& list = lists[i++];
      EXPECT_TRUE(
          same_bits(got, true_sum<Real>(list) / static_cast<Real>(is_mean ? list.size() : 1)))
          << "seed " << seed;
    }
  }
};

TEST_F(ExactOnRanks, TotalsTakeOneCollectiveHoweverTheDataIsSplit) {
  auto lists = hard_lists<double>();
  lists.emplace_back();
  for (int seed = 0; seed < HardValues<double>::kinds; ++seed)
    std::generate_n(std::back_inserter(lists.emplace_back()), 3000, HardValues<double>(seed));
  HardValues<double> draw(0);
  for (const std::vector<double>& list : lists) {
    std::vector<double> mine;
    std::vector<double> thirds;
    for (const double item : list) {
      if (draw.between(0, size_ - 1) == rank_) mine.push_back(item);
      thirds.push_back(item * (1.0 / 3));
    }
    const Tensor part = rows_of(mine);
    double sum = 0;
    EXPECT_EQ(traffic_of([&] { sum = total(context_, MPI_COMM_WORLD, part); }).collectives, 1);
    EXPECT_TRUE(same_bits(sum, true_sum<double>(list)));
    EXPECT_TRUE(same_bits(
        strew::dot(context_, MPI_COMM_WORLD, part, filled(DType::float64, part.shape(), 1.0 / 3)),
        true_sum<double>(thirds)));
  }
}

TEST_F(ExactOnRanks, AFaultInATotalIsThrownOnAll) {
  const bool is_last = rank_ == size_ - 1;
  EXPECT_TRUE(mentions(
      message_of([&] { total(context_, MPI_COMM_WORLD, is_last ? longs({1}) : floats({1})); }),
      "total: src is int64"));
  if (size_ > 1) {
    EXPECT_THROW(
        total(context_, MPI_COMM_WORLD, filled(is_last ? DType::float64 : DType::float32, {1}, 1)),
        ArgumentError);
  }
}

TEST_F(ExactOnRanks, PlansSumHardValuesWithoutNumbers) {
  for (int seed = 0; seed < 32; ++seed) {
    reduce_hard_values<double>(seed);
    reduce_hard_values<float>(seed);
  }
}

TEST_F(ExactOnRanks, APlanTalksOnlyToNeighboursAndSendsPartialSums) {
  constexpr int count = 5000;
  const Tensor index = rows_of(std::vector(count, (rank_ + 1) % size_));
  const Tensor src = rows_of(std::vector(count, 0.1));
  const Tensor table = rows_of(std::vector{0.0});
  std::optional<DistributedPlan> plan;
  EXPECT_EQ(traffic_of([&] {
              plan.emplace(context_, MPI_COMM_WORLD, index, RowRange{rank_, rank_ + 1});
            }).peers,
            std::vector{next()});

  const auto sum_in = [&](Order order) {
    plan->gather_backward(context_, table, src, {.order = order});
  };
  const Tensor rows = rows_of(std::vector(count, 0.0));
  const auto all_kinds = [&] {
    plan->gather(context_, rows, table);
    sum_in(Order::fixed);
    sum_in(Order::exact);
  };
  EXPECT_GT(traffic_of(all_kinds).allocations, 0);
  EXPECT_EQ(traffic_of(all_kinds).allocations, 0);
  EXPECT_EQ(traffic_of([&] { sum_in(Order::fixed); }).largest_message, size_ > 1 ? 8 * count : 0);
  EXPECT_LT(traffic_of([&] { sum_in(Order::exact); }).largest_message, 200);
  EXPECT_TRUE(holds(table, {true_sum<double>(std::vector(count, 0.1))}));
  if (size_ > 1) {
    EXPECT_TRUE(
        mentions(message_of([&] { sum_in(rank_ == 0 ? Order::exact : Order::fixed); }), "order"));
    const GatherOptions forced{.order = Order::exact,
                               .strategy = rank_ == 0 ? Strategy::scalar : Strategy::automatic};
    EXPECT_TRUE(mentions(message_of([&] { plan->gather_backward(context_, table, src, forced); }),
                         "strategy"));
  }
}

TEST_F(ExactOnRanks, ScalarsThatDifferBetweenRanksAreRefused) {
  const DistributedPlan plan(context_, MPI_COMM_WORLD, rows_of(std::vector{(rank_ + 1) % size_}),
                             {rank_, rank_ + 1});
  const Tensor table = rows_of(std::vector{1.0});
  plan.reduce(context_, table, filled(DType::float64, {}, 2));
  if (size_ > 1) {
    const Tensor own = filled(DType::float64, {}, rank_);
    EXPECT_TRUE(mentions(message_of([&] { plan.reduce(context_, table, own); }), "scalar src"));
    EXPECT_TRUE(
        mentions(message_of([&] { plan.begin_reduce(context_, table, own).finish(context_); }),
                 "scalar src"));
  }
  EXPECT_TRUE(holds(table, {3}));
}

TEST_F(ExactOnRanks, ATinyValueIsSentInThePartialSum) {
  std::vector<double> items(999, 0.1);
  items.back() = 1e-30;
  const DistributedPlan plan(context_, MPI_COMM_WORLD,
                             rows_of(std::vector(999, (rank_ + 1) % size_)), {rank_, rank_ + 1});
  const auto sum = [&] {
    plan.reduce(context_, rows_of(std::vector{0.0}), rows_of(items), {.order = Order::exact});
  };
  sum();
  EXPECT_LT(traffic_of(sum).largest_message, 200);
}

TEST_F(ExactOnRanks, AnIllegalStrategyChangesNoRanksTable) {
  const DistributedPlan plan(context_, MPI_COMM_WORLD,
                             rank_ == 0 ? longs({0, size_ - 1}) : longs({}), {rank_, rank_ + 1});
  const Tensor table = filled(DType::float64, {1, 3}, 5);
  EXPECT_THROW(plan.reduce(context_, table, filled(DType::float64, {rank_ == 0 ? 2 : 0, 3}, 1),
                           {.order = Order::exact, .strategy = Strategy::scalar}),
               ArgumentError);
  EXPECT_TRUE(holds(table, {5, 5, 5}));
}

TEST_F(ExactOnRanks, EntriesThatShareAnIdEndWithTheirSum) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    HardValues<double> draw(seed);
    std::map<std::uint64_t, std::array<std::vector<double>, 2>> lists;
    std::vector<std::uint64_t> ids;
    std::vector<double> values;
    for (int rank = 0; rank < size_; ++rank) {
      for (int i = draw.between(0, 2) * draw.between(0, 300); i > 0; --i) {
        const std::uint64_t id = static_cast<std::uint64_t>(draw.between(-40, 40)) << seed * 3;
        if (rank == rank_) ids.push_back(id);
        for (std::vector<double>& list : lists[id]) {
          list.push_back(draw());
          if (rank == rank_) values.push_back(list.back());
        }
      }
    }
    const SharedIdPlan plan(context_, MPI_COMM_WORLD, rows_of(ids));
    for (const Order order : {Order::exact, Order::fixed}) {
      const Tensor entries = rows_of(values, 2);
      plan.reduce(context_, entries, {.order = order});
      const std::vector<double> sums = download<double>(context_, entries);
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const std::vector<double>& list = lists[ids[i / 2]][i % 2];
        EXPECT_TRUE(same_bits(sums[i], order == Order::exact
                                           ? true_sum<double>(list)
                                           : std::accumulate(list.begin(), list.end(), -0.0)));
      }
      EXPECT_EQ(traffic_of([&] { plan.reduce(context_, entries, {.order = order}); }).allocations,
                0);
    }
  }
}

TEST_F(ExactOnRanks, SharedIdsTakeOtherShapesAndReductions) {
  const SharedIdPlan plan(context_, MPI_COMM_WORLD, make(DType::int16, {2, 2}, {-1, rank_, 0, -1}));
  const Tensor values = make(DType::int64, {2, 2}, {1, 2}, {rank_, 7, rank_, -3});
  plan.reduce(context_, values, {.reduce = Reduce::amax});
  EXPECT_TRUE(holds(values, {size_ - 1, 7, 7, size_ - 1}));
  EXPECT_TRUE(mentions(message_of([&] { plan.reduce(context_, rank_ == 0 ? longs({1}) : values); }),
                       "must begin with that of ids"));
  EXPECT_THROW(SharedIdPlan(context_, MPI_COMM_WORLD, rank_ == 0 ? floats({1}) : longs({1})),
               ArgumentError);
}

}  // namespace
}  // namespace strew::test
