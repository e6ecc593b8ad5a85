// Plans from exports, split calls, and what they ask of MPI.

#include <random>

#include "tests/mpi/on_ranks.hpp"

namespace strew::test {
namespace {

class Exchanges : public OnAllRanks {
 protected:
  /// What `ring` brings to this rank if each sends `filled(..., rank)`.
  void expect_ring_works(const DistributedPlan& plan, int64_t rows) {
    const Tensor ghosts = filled(DType::float64, {rows}, -1);
    plan.begin_gather(context_, ghosts, filled(DType::float64, {rows}, rank_)).finish(context_);
    EXPECT_TRUE(holds(ghosts, Values(rows, previous())));
  }
};

TEST_F(Exchanges, ExportsArriveBySenderAndThenInTheirOrder) {
  std::mt19937 random(3);
  for (int turn = 0; turn < 30; ++turn) {
    SCOPED_TRACE(turn);
    std::vector<int> counts(size_);
    std::vector<int> firsts;
    for (int total = 0; int& count : counts) {
      firsts.push_back(total);
      total += count = static_cast<int>(random() % 3 * (random() % 200));
    }
    std::vector<int> rows;
    std::vector<std::uint8_t> ranks;
    Values arriving;  // as global row numbers
    for (int sender = 0; sender < size_; ++sender) {
      for (int k = counts[sender] > 0 ? static_cast<int>(random() % 900) : 0; k > 0; --k) {
        const auto row = static_cast<int>(random() % counts[sender]);
        const auto to = static_cast<int>(random() % size_ / (1 + turn % 2));
        if (to == rank_) arriving.emplace_back(firsts[sender] + row);
        if (sender != rank_) continue;
        rows.push_back(row);
        ranks.push_back(to);
      }
    }
    const int64_t own = counts[rank_];
    const int64_t ghosts = std::ssize(arriving);
    const auto plan =
        DistributedPlan::for_exports(context_, MPI_COMM_WORLD, rows_of(rows), rows_of(ranks), own);
    const DistributedPlan same(context_, MPI_COMM_WORLD, longs(arriving),
                               {firsts[rank_], firsts[rank_] + own});
    ASSERT_EQ(plan.index_count(), ghosts);

    Values numbers;
    for (int64_t i = 0; i < 2 * own; ++i) numbers.emplace_back(firsts[rank_] + i / 2);
    Values expected;
    for (const Scalar& row : arriving) expected.insert(expected.end(), 2, row);
    const Tensor table = make(DType::float32, {own, 2}, {1, own}, numbers);
    for (const Shape& strides : {Shape{2, 1}, Shape{1, ghosts}}) {
      const Tensor result = make(DType::float32, {ghosts, 2}, strides, Values(2 * ghosts, -1));
      (turn % 3 == 0 ? same : plan).begin_gather(context_, result, table).finish(context_);
      EXPECT_TRUE(holds(result, expected));
    }

    Values items;
    for (int64_t i = 0; i < 2 * ghosts; ++i)
      items.emplace_back(1 / static_cast<double>(1 + i + rank_));
    const Tensor src = make(DType::float32, {ghosts, 2}, items);
    const ScatterOptions options{.reduce = turn % 4 == 0 ? Reduce::mean : Reduce::sum,
                                 .order = turn % 3 == 0 ? Order::exact : Order::fixed};
    const Tensor blocking = make(DType::float32, {own, 2}, numbers);
    same.reduce(context_, blocking, src, options);
    plan.begin_reduce(context_, table, src, options).finish(context_);
    EXPECT_TRUE(holds(table, values_of(blocking)));
  }
}

TEST_F(Exchanges, BadExportsAreRefusedOnAllRanks) {
  const auto error = [&](const Tensor& rows, const Tensor& ranks) {
    const bool is_last = rank_ == size_ - 1;
    return message_of<Error>([&] {
      DistributedPlan::for_exports(context_, MPI_COMM_WORLD, is_last ? rows : longs({0}),
                                   is_last ? ranks : longs({0}), 2);
    });
  };
  EXPECT_TRUE(mentions(error(longs({0, 2}), longs({0, 0})), "rows has the value 2 at position 1"));
  EXPECT_TRUE(mentions(error(longs({-1}), longs({0})), "rows has the value -1"));
  EXPECT_TRUE(mentions(error(longs({0}), longs({-1})), "ranks has the value -1"));
  EXPECT_TRUE(mentions(error(longs({0}), longs({size_})), text("ranks has the value ", size_)));
  EXPECT_TRUE(mentions(error(longs({0}), longs({})), "ranks has shape [0]"));
  EXPECT_TRUE(mentions(error(floats({0}), longs({0})), "rows must hold integers"));
  expect_ring_works(ring(2), 2);
}

TEST_F(Exchanges, StructsAreGatheredAndAssigned) {
  struct Particle {
    std::int16_t id;
    char tag[4];
  };
  const auto structs = [&](const Tensor& words, int64_t step) {
    return Tensor(words.data(), DType::opaque, {2}, {step}, words.memory(), words.owner(),
                  sizeof(Particle));
  };
  const auto words_of = [](int rank) { return Values{rank, 1, 2, 3, 4, 5, 6, 7, -rank}; };
  const Tensor mine = make(DType::int16, words_of(rank_));
  const Tensor arrived = filled(DType::int16, {6}, 9);
  const DistributedPlan plan = ring(2);
  plan.gather(context_, structs(arrived, 1), structs(mine, 2));
  EXPECT_TRUE(holds(arrived, {previous(), 1, 2, 6, 7, -previous()}));

  const Tensor back = filled(DType::int16, {9}, 9);
  plan.begin_reduce(context_, structs(back, 2), structs(arrived, 1), {.reduce = Reduce::assign})
      .finish(context_);
  EXPECT_TRUE(holds(back, {rank_, 1, 2, 9, 9, 9, 6, 7, -rank_}));
  EXPECT_THROW(plan.reduce(context_, structs(back, 2), structs(arrived, 1)), TypeError);

  const DistributedPlan padded(context_, MPI_COMM_WORLD, longs({-1, 2 * next()}),
                               {2L * rank_, 2L * rank_ + 2}, {.bounds = Bounds::skip});
  padded.gather(context_, structs(back, 2), structs(mine, 1));
  EXPECT_TRUE(holds(back, {0, 0, 0, 9, 9, 9, next(), 1, 2}));

  const SharedIdPlan shared(context_, MPI_COMM_WORLD, longs({-1, rank_}));
  shared.reduce(context_, structs(mine, 2), {.reduce = Reduce::assign});
  EXPECT_TRUE(holds(mine, {size_ - 1, 1, 2, 3, 4, 5, 6, 7, -rank_}));
}

TEST_F(Exchanges, SplitCallsTakeNoCollectiveAndBlockingOnesOne) {
  static_cast<void>(ring(1));  // the first plan duplicates the communicator
  std::optional<DistributedPlan> plan;
  EXPECT_LE(traffic_of([&] { plan = ring(500); }).collectives, 2);
  const Tensor table = filled(DType::float64, {500, 3}, 1);
  const Tensor ghosts = filled(DType::float64, {500, 3}, 2);
  const auto neighbour = [&](int peer) {
    return peer == rank_ ? std::vector<int>{} : std::vector{peer};
  };
  const ScatterOptions exact{.order = Order::exact};
  const Traffic gather =
      traffic_of([&] { plan->begin_gather(context_, ghosts, table).finish(context_); });
  const Traffic sum =
      traffic_of([&] { plan->begin_reduce(context_, table, ghosts, exact).finish(context_); });
  EXPECT_EQ(gather.collectives + sum.collectives, 0);
  EXPECT_EQ(gather.peers, neighbour(next()));
  EXPECT_EQ(sum.peers, neighbour(previous()));

  const Tensor index = rows_of(std::vector(500, 500 * next()));
  const RowRange owned{500L * rank_, 500L * rank_ + 500};
  const DistributedPlan hot(context_, MPI_COMM_WORLD, index, owned);
  const DistributedEdgePlan edges(context_, MPI_COMM_WORLD, index, owned, index, owned);
  const SharedIdPlan shared(context_, MPI_COMM_WORLD, index);
  const Tensor weights = filled(DType::float64, {500}, 2);
  const std::function<void()> blocking[] = {
      [&] { plan->gather(context_, ghosts, table); },
      [&] { plan->reduce(context_, table, ghosts, exact); },
      [&] { plan->reduce(context_, table, ghosts, {.strategy = Strategy::narrow}); },
      [&] { hot.gather(context_, ghosts, table); },
      [&] { hot.reduce(context_, table, ghosts); },
      [&] { hot.reduce(context_, table, ghosts, exact); },
      [&] { edges.reduce(context_, table, ghosts, {.weights = weights}); },
      [&] { shared.reduce(context_, ghosts); }};
  for (const auto& call : blocking) EXPECT_EQ(traffic_of(call).collectives, size_ > 1 ? 1 : 0);
}

TEST_F(Exchanges, SeveralMayBePendingAndEndInAnyOrder) {
  constexpr int rows = 20'000;  // too many for MPI to buffer
  std::optional<DistributedPlan> one = ring(rows);
  const DistributedPlan other = ring(rows);
  const Tensor source = filled(DType::float64, {rows}, 0);
  const auto set = [&](const Tensor& to, int value) {
    Runtime::of(context_).copy_span(to, filled(DType::float64, {rows}, value));
  };
  std::vector<Tensor> results(4);
  std::vector<PendingExchange> pending(4);
  for (Tensor& result : results) result = filled(DType::float64, {rows}, -1);
  // Each plan's calls keep their order, but the ranks differ in which plan comes first.
  for (const int i : rank_ % 2 == 0 ? std::array{0, 1, 2, 3} : std::array{2, 3, 0, 1}) {
    set(source, 10 * rank_ + i);
    pending[i] = i < 2    ? one->begin_gather(context_, results[i], source)
                 : i == 2 ? other.begin_gather(context_, results[i], source)
                          : other.begin_reduce(context_, results[i], source);
  }
  set(source, -5);
  set(results[3], 1000);  // a reduction reads its destination only at the end
  one.reset();
  expect_ring_works(ring(3), 3);
  for (int k = 0; k < 5; ++k) pending[(k + rank_) % 4].finish(context_);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(holds(results[i], Values(rows, 10 * previous() + i)));
  EXPECT_TRUE(holds(results[3], Values(rows, 1000 + 10 * next() + 3)));
}

TEST_F(Exchanges, AFaultInASplitCallReachesThoseWhoWaitForIt) {
  for (const int rows : {1, 20'000}) {
    const DistributedPlan plan = ring(rows);
    const Tensor table = filled(DType::float64, {rows}, 1);
    const Tensor ghosts = filled(DType::float64, {rows + (rank_ == 0 ? 1 : 0)}, 2);
    const auto expected = [&](bool waits, const std::string& cause) {
      return rank_ == 0 ? cause : waits ? "rank 0 failed: " + cause : "nothing was thrown";
    };
    EXPECT_TRUE(
        mentions(message_of([&] { plan.begin_gather(context_, ghosts, table).finish(context_); }),
                 expected(previous() == 0, "result has shape")));
    EXPECT_TRUE(
        mentions(message_of([&] { plan.begin_reduce(context_, table, ghosts).finish(context_); }),
                 expected(next() == 0, "src has shape")));
    EXPECT_EQ(static_cast<bool>(holds(table, Values(rows, 1))), rank_ == 0 || next() == 0);
    expect_ring_works(plan, rows);
  }
}

TEST_F(Exchanges, RowsOfAnotherFormAreRefusedAndOverrunNothing) {
  if (size_ == 1) GTEST_SKIP() << "one rank agrees with itself";
  constexpr int rows = 20'000;
  const DistributedPlan plan = ring(rows);
  for (const DType odd : {DType::complex128, DType::int64, DType::int8}) {
    const DType dtype = rank_ == 0 ? odd : DType::float64;
    const Tensor room = filled(dtype, {2L * rows}, 7);
    const Tensor ghosts(room.data(), dtype, {rows}, {1}, room.memory());
    const std::string message = message_of(
        [&] { plan.begin_gather(context_, ghosts, filled(dtype, {rows}, 1)).finish(context_); });
    EXPECT_TRUE(mentions(message, rank_ <= 1 ? text(name_of(odd), " [1] on rank 0") : "nothing"));
    EXPECT_EQ(numbers_of(room)[rows], 7);
    expect_ring_works(plan, rows);
  }
}

TEST_F(Exchanges, AnUnfinishedCallIsReportedAndHarmsNoLaterOne) {
  const DistributedPlan plan = ring(1);
  const Tensor table = floats({1});
  testing::internal::CaptureStderr();
  static_cast<void>(plan.begin_reduce(context_, table, table));
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), "without finish"));
  expect_ring_works(plan, 1);
}

TEST_F(Exchanges, APlanOutlivesItsCommunicator) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_, &reversed);
  const auto plan =
      DistributedPlan::for_exports(context_, reversed, longs({0}), longs({size_ - 1 - next()}), 1);
  MPI_Comm_free(&reversed);
  expect_ring_works(plan, 1);
}

}  // namespace
}  // namespace strew::test
