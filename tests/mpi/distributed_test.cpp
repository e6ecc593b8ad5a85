// Every rank draws the same whole case, computes it alone, and compares its part.

#include "strew/distributed.hpp"

#include <numeric>
#include <random>

#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

int ask_world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  question(MPI_COMM_WORLD, &answer);
  return answer;
}

class Distributed : public testing::Test {
 protected:
  static constexpr int cases = 60;

  /// Ranges of any length, empty ones too, in any order of the ranks.
  RowRange draw_range(int64_t rows) {
    std::vector<int64_t> cuts{0, rows};
    for (int i = 1; i < size_; ++i) cuts.push_back(below(3) == 0 ? 0 : below(rows + 1));
    std::sort(cuts.begin(), cuts.end());
    const auto turn = (rank_ + below(size_)) % size_;
    return {cuts[turn], cuts[turn + 1]};
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Reduce draw_reduce(Order order) {
    const Reduce reduce = every<Reduce>()[below(6)];
    return order == Order::exact && reduce >= Reduce::prod ? Reduce::mean : reduce;
  }

  /// With a hot row, so that lists are longer than a run.
  Tensor draw_index(int64_t count, int64_t extent, Bounds bounds) {
    Values values;
    const int64_t margin = bounds == Bounds::error ? 0 : 2;
    for (int64_t i = 0; i < count; ++i)
      values.emplace_back(below(2) == 0 ? extent / 2 : below(extent + 2 * margin) - margin);
    return make(DType::int32, values);
  }

  Tensor draw_values(const Shape& shape) {
    return make(dtype_, shape, values_.strides(shape),
                values_.values(dtype_, element_count(shape), Reduce::sum));
  }

  /// Draws a case and assigns its contributions to the ranks: in consecutive parts or, if they are
  /// explicitly numbered, at random.
  void draw_case() {
    dtype_ = std::array{DType::float32, DType::float64, DType::bfloat16}[below(3)];
    bounds_ = every<Bounds>()[below(4)];
    count_ = std::array{0, 2, 40, 1500}[below(4)];
    width_ = std::array{1, 3, 20}[below(3)];
    const bool has_numbers = below(2) == 0;
    std::vector<int64_t> holders(count_);
    for (int64_t& holder : holders) holder = below(size_) / (1 + below(2));
    if (!has_numbers) std::sort(holders.begin(), holders.end());
    Values mine;
    for (int64_t i = 0; i < count_; ++i) {
      if (holders[i] == rank_) mine.emplace_back(i);
    }
    if (has_numbers) std::reverse(mine.begin(), mine.end());
    mine_ = longs(mine);
    options_ = {bounds_, has_numbers ? std::optional(mine_) : std::nullopt};
  }

  /// This rank's contributions, or its rows, as a new tensor.
  Tensor part(const ConstTensor& whole) { return rows_at(whole, mine_); }
  Tensor part(const ConstTensor& whole, RowRange rows) {
    Values numbers;
    for (int64_t row = rows.first; row < rows.last; ++row) numbers.emplace_back(row);
    return rows_at(whole, longs(numbers));
  }
  Tensor rows_at(const ConstTensor& whole, const ConstTensor& rows) {
    Tensor result = filled(whole.dtype(), index_select_shape(whole, 0, rows), 0);
    index_select(context_, result, whole, 0, rows);
    return result;
  }
  static Tensor like(const ConstTensor& model) { return filled(model.dtype(), model.shape(), 7); }

  int rank_ = ask_world(MPI_Comm_rank);
  int size_ = ask_world(MPI_Comm_size);
  Context context_;
  std::mt19937_64 random_{6};
  RandomCase values_{6};
  DType dtype_{};
  Bounds bounds_{};
  int64_t count_ = 0;
  int64_t width_ = 0;
  ConstTensor mine_;
  DistributedOptions options_;
};

TEST_F(Distributed, RowsHaveTheBitsOfOneProcess) {
  for (int k = 0; k < cases; ++k) {
    SCOPED_TRACE(k);
    draw_case();
    const int64_t extent = 1 + below(30);
    const RowRange owned = draw_range(extent);
    const Tensor index = draw_index(count_, extent, bounds_);
    const Tensor table = draw_values({extent, width_});
    const Tensor src = draw_values({count_, width_});
    const Plan alone(context_, index, extent, {.bounds = bounds_});
    const DistributedPlan plan(context_, MPI_COMM_WORLD, part(index), owned, options_);

    const Tensor rows = like(src);
    const Tensor my_rows = part(rows);
    alone.gather(context_, rows, table, {.fill = 3});
    plan.gather(context_, my_rows, part(table, owned), {.fill = 3});
    EXPECT_TRUE(holds(my_rows, values_of(part(rows))));

    const Tensor sums = like(table);
    const Tensor my_sums = part(sums, owned);
    const Order order = k % 2 == 0 ? Order::fixed : Order::exact;
    alone.gather_backward(context_, sums, src, {.order = order});
    plan.gather_backward(context_, my_sums, part(src), {.order = order});
    EXPECT_TRUE(holds(my_sums, values_of(part(sums, owned))));

    const ScatterOptions sum{.include_self = below(2) == 0};
    alone.reduce_backward(context_, {sums, rows}, table, src, table, sum);
    plan.reduce_backward(context_, {my_sums, my_rows}, part(table, owned), part(src),
                         part(table, owned), sum);
    EXPECT_TRUE(holds(my_sums, values_of(part(sums, owned))));
    EXPECT_TRUE(holds(my_rows, values_of(part(rows))));

    const ScatterOptions any{draw_reduce(order), sum.include_self, {}, order};
    const Tensor my_table = part(table, owned);
    const Tensor scalar = filled(dtype_, {}, 0.3);
    alone.reduce(context_, table, src, any);
    alone.reduce(context_, table, scalar);
    plan.reduce(context_, my_table, part(src), any);
    plan.reduce(context_, my_table, scalar);
    EXPECT_TRUE(holds(my_table, values_of(part(table, owned))));
  }
}

TEST_F(Distributed, EdgesHaveTheBitsOfOneProcess) {
  for (int k = 0; k < cases; ++k) {
    SCOPED_TRACE(k);
    draw_case();
    const int64_t extent = 1 + below(30);
    const int64_t src_extent = 1 + below(30);
    const RowRange owned = draw_range(extent);
    const RowRange src_owned = draw_range(src_extent);
    const Tensor index = draw_index(count_, extent, bounds_);
    const Tensor src_index = draw_index(count_, src_extent, bounds_);
    const Tensor table = draw_values({extent, width_});
    const Tensor src = draw_values({src_extent, width_});
    const Tensor weights = draw_values({count_});
    const EdgePlan alone(context_, index, extent, src_index, src_extent, bounds_);
    const DistributedEdgePlan plan(context_, MPI_COMM_WORLD, part(index), owned, part(src_index),
                                   src_owned, options_);

    FusedOptions whole{.include_self = below(2) == 0,
                       .order = k % 2 == 0 ? Order::fixed : Order::exact};
    FusedOptions mine = whole;
    Gradients gradients{like(table), like(src)};
    Gradients my_gradients{part(like(table), owned), part(like(src), src_owned)};
    if (below(2) == 0) {
      whole.weights = weights;
      mine.weights = part(weights);
      gradients.weights = like(weights);
      my_gradients.weights = like(*mine.weights);
    }
    const Tensor my_table = part(table, owned);
    alone.reduce_backward(context_, gradients, table, src, table, whole);
    plan.reduce_backward(context_, my_gradients, my_table, part(src, src_owned), my_table, mine);
    EXPECT_TRUE(holds(*my_gradients.input, values_of(part(*gradients.input, owned))));
    EXPECT_TRUE(holds(*my_gradients.src, values_of(part(*gradients.src, src_owned))));
    if (whole.weights) {
      EXPECT_TRUE(holds(*my_gradients.weights, values_of(part(*gradients.weights))));
    }

    whole.reduce = mine.reduce = draw_reduce(whole.order);
    alone.reduce(context_, table, src, whole);
    plan.reduce(context_, my_table, part(src, src_owned), mine);
    EXPECT_TRUE(holds(my_table, values_of(part(table, owned))));
  }
}

TEST_F(Distributed, PlansServeOnlyTheUseThatTheyWereMadeFor) {
  const RowRange owned{rank_, rank_ + 1};
  const Tensor next = longs({(rank_ + 1) % size_});
  const auto plan_for = [&](PlanUse use) {
    return DistributedPlan(context_, MPI_COMM_WORLD, next, owned, {.use = use});
  };
  const Tensor mine = floats({rank_});
  const Tensor fetched = floats({-1});
  plan_for(PlanUse::gather).gather(context_, fetched, mine);
  EXPECT_TRUE(holds(fetched, values_of(next)));
  plan_for(PlanUse::reduce).reduce(context_, mine, fetched);
  EXPECT_TRUE(holds(mine, {2 * rank_}));

  EXPECT_THROW(plan_for(PlanUse::gather).reduce(context_, mine, fetched), ArgumentError);
  EXPECT_THROW(plan_for(PlanUse::reduce).gather(context_, fetched, mine), ArgumentError);
  const DistributedEdgePlan edges(context_, MPI_COMM_WORLD, next, owned, next, owned,
                                  {.use = PlanUse::reduce});
  EXPECT_THROW(edges.reduce_backward(context_, {.src = fetched}, mine, mine, mine), ArgumentError);
  if (size_ > 1) {
    EXPECT_TRUE(mentions(message_of([&] { plan_for(rank_ == 0 ? PlanUse::gather : PlanUse::all); }),
                         "rank 1 has another PlanUse than rank 0"));
  }
}

TEST_F(Distributed, AFaultOnTheLastRankIsThrownOnAll) {
  const bool is_last = rank_ == size_ - 1;
  const RowRange owned{rank_, rank_ + 1};
  const auto plan_for = [&](const Values& index, RowRange rows,
                            const DistributedOptions& options = {}) {
    return DistributedPlan(context_, MPI_COMM_WORLD, longs(index), rows, options);
  };
  EXPECT_EQ(message_of<IndexError>([&] {
              plan_for({0, is_last ? 99 : 0}, owned);
            }),
            text("DistributedPlan: index has the value 99 at position ", 2 * size_ - 1,
                 ", which is out of range for dimension 0 of extent ", size_));
  EXPECT_TRUE(mentions(message_of([&] {
                         plan_for({0}, is_last ? RowRange{size_, size_ + 1} : owned);
                       }),
                       "every row has one owner"));
  EXPECT_TRUE(mentions(message_of([&] {
                         plan_for({0, 0}, owned, {.numbers = longs({4, 4})});
                       }),
                       "have the number 4"));

  const DistributedPlan plan = plan_for({0}, owned);
  const Tensor mine = floats({1});
  EXPECT_TRUE(mentions(message_of([&] {
                         plan.reduce(context_, mine, is_last ? floats({1, 2}) : mine);
                       }),
                       "src has shape [2]"));
  if (size_ > 1) {
    const Tensor other = is_last ? longs({1}) : mine;
    EXPECT_TRUE(mentions(message_of([&] { plan.reduce(context_, other, other); }),
                         "but float32 [1] on rank 0"));
  }
  EXPECT_TRUE(holds(mine, {1}));
  plan.reduce(context_, mine, mine);
  EXPECT_TRUE(holds(mine, {rank_ == 0 ? 1 + size_ : 1}));
}

TEST_F(Distributed, RanksThatDifferInAnOptionAreRefused) {
  if (size_ == 1) GTEST_SKIP() << "it takes two to differ";
  const RowRange owned{rank_, rank_ + 1};
  const Tensor next = longs({(rank_ + 1) % size_, (rank_ + 1) % size_, rank_, rank_});
  const DistributedOptions unlike{.bounds = rank_ == 1 ? Bounds::wrap : Bounds::clamp};
  for (const std::string& message :
       {message_of([&] { DistributedPlan(context_, MPI_COMM_WORLD, next, owned, unlike); }),
        message_of([&] {
          DistributedEdgePlan(context_, MPI_COMM_WORLD, next, owned, next, owned, unlike);
        })}) {
    EXPECT_TRUE(mentions(message, "bounds is wrap on rank 1, but clamp on rank 0"));
  }

  const DistributedPlan plan(context_, MPI_COMM_WORLD, next, owned);
  const DistributedEdgePlan edges(context_, MPI_COMM_WORLD, next, owned, next, owned);
  const Tensor mine = floats({1});
  const Tensor src = floats({1, 2, 3, 4});
  const bool is_first = rank_ == 0;
  for (const Order order : {Order::fixed, Order::exact, Order::any}) {
    for (const std::string& message :
         {message_of([&] {
            plan.reduce(context_, mine, src, {.include_self = is_first, .order = order});
          }),
          message_of([&] {
            edges.reduce(context_, mine, floats({2}), {.include_self = is_first, .order = order});
          })}) {
      EXPECT_TRUE(mentions(message, "include_self"));
    }
  }
  EXPECT_TRUE(holds(mine, {1}));
}

TEST_F(Distributed, AGpuBuildServesTheHostToo) {
  if (!on_gpu) GTEST_SKIP() << "all contexts are on the host";
  Context host = host_context();
  const int rank = ask_world(MPI_Comm_rank);
  const int next = (rank + 1) % ask_world(MPI_Comm_size);
  const DistributedPlan plan(host, MPI_COMM_WORLD, upload(host, std::vector{next, next}, {2}),
                             {rank, rank + 1});
  for (const Order order : {Order::exact, Order::fixed}) {
    EXPECT_TRUE(mentions(message_of([&] {
                           plan.reduce(context_, floats({0}), floats({1, 2}), {.order = order});
                         }),
                         "in host memory"));
    const Tensor table = filled(host, DType::float32, {1}, 1);
    plan.reduce(host, table, filled(host, DType::float32, {2}, 3), {.order = order});
    EXPECT_TRUE(holds(table, {7}));
  }
}

}  // namespace
}  // namespace strew::test
