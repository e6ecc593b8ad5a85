// An accumulator's sums over ranks, and all_reduce.

#include <map>

#include "tests/kokkos/accumulating.hpp"
#include "tests/mpi/on_ranks.hpp"

namespace strew::test::accumulating {
namespace {

template <class T, class Layout>
using Block = Kokkos::View<T***, Layout, ExecutionSpace>;

/// A View of three dimensions, with items for its elements, which are numbered in row-major order.
template <class T, class Layout>
struct Field {
  Field(Context& context, const Shape& shape, const std::vector<T>& own,
        const AccumulatorOptions& options)
      : view("view", shape[0], shape[1], shape[2]), sums(context, view, options) {
    put(context, view, counting(context), upload(context, own, {std::ssize(own)}));
  }

  [[nodiscard]] Tensor counting(Context& context) const {
    std::vector<int> all(view.size());
    std::iota(all.begin(), all.end(), 0);
    return upload(context, all, {std::ssize(all)});
  }

  void add(const Items<T>& items) const {
    const Line<int> where = line_of(items.cells);
    const Line<T> what = line_of(items.values);
    const int middle = view.extent_int(1);
    const int inner = view.extent_int(2);
    const Accumulator<T, 3> to = sums;
    Kokkos::parallel_for(
        Policy(0, where.size()), KOKKOS_LAMBDA(int i) {
          to.access()(where(i) / inner / middle, where(i) / inner % middle, where(i) % inner) +=
              what(i);
        });
    Kokkos::fence();
  }

  [[nodiscard]] std::vector<T> elements(Context& context) const {
    const Tensor flat = upload(context, std::vector<T>(view.size()), {std::ssize(view)});
    take(context, flat, view, counting(context));
    return download<T>(context, flat);
  }

  Block<T, Layout> view;
  Accumulator<T, 3> sums;
};

template <class T>
testing::AssertionResult is_sum(T got, T own, std::vector<double> items) {
  items.push_back(own);
  const T sum = true_sum<T>(items);
  if (same_bits(got, sum == 0 && own == 0 ? own : sum)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text(std::hexfloat, got, " is not ", sum);
}

class GhostSums : public OnAllRanks {
 protected:
  /// `goes_to[rank][row]` names the list that each row adds to. This rank's rows from
  /// `written` on must keep their values.
  template <class T, class Layout, class Plan>
  void check(const Plan& plan, HardValues<T>& draw, const std::vector<std::vector<int>>& goes_to,
             const Shape& shape, int written, double resolution) {
    const int width = row_width_;
    std::vector<T> own(goes_to[rank_].size() * width);
    HardValues<T> own_draw(draw.between(0, 99) + rank_);
    std::generate(own.begin(), own.end(), std::ref(own_draw));
    const Field<T, Layout> field(context_, shape, own, {.resolution = resolution});
    for (int turn = 0; turn < 2; ++turn) {
      std::map<std::pair<int, int>, std::vector<double>> lists;
      Items<T> items;
      for (int rank = 0; rank < size_; ++rank) {
        const auto rows = static_cast<int>(goes_to[rank].size());
        for (int i = rows > 0 ? std::array{0, 5, 3000}[draw.between(0, 2)] : 0; i > 0; --i) {
          const int row = draw.between(0, rows - 1);
          const int column = draw.between(0, row_width_ - 1);
          const T item = draw();
          append_rounded(lists[{goes_to[rank][row], column}], item, resolution);
          if (rank == rank_) items.give(row * width + column, item);
        }
      }
      field.add(items);
      EXPECT_EQ(traffic_of([&] { plan.contribute(context_, field.view, field.sums); }).collectives,
                0);
      const std::vector<T> after = field.elements(context_);
      for (int i = 0; i < std::ssize(after); ++i) {
        const auto& list = lists[{goes_to[rank_][i / width], i % width}];
        EXPECT_TRUE(is_sum(after[i], own[i], i / width < written ? list : std::vector<double>{}))
            << "element " << i << " of " << text(shape);
      }
      own = after;
    }
  }

  /// The ranks may differ in their layouts.
  template <class T, class Plan>
  void check_a_layout(const Plan& plan, HardValues<T>& draw,
                      const std::vector<std::vector<int>>& goes_to, const Shape& shape,
                      int written) {
    const double resolution = std::array{0.0, 0.0, 0x1p-30, 0x1p100}[draw.between(0, 3)];
    if ((draw.between(0, 1) + rank_) % 2 == 0)
      return check<T, Kokkos::LayoutLeft>(plan, draw, goes_to, shape, written, resolution);
    check<T, Kokkos::LayoutRight>(plan, draw, goes_to, shape, written, resolution);
  }

  template <class T>
  void check_ghosts(int seed) {
    SCOPED_TRACE(seed);
    HardValues<T> draw(seed);
    const Shape row{draw.between(1, 2), draw.between(1, 3)};
    row_width_ = static_cast<int>(row[0] * row[1]);
    std::vector<std::vector<int>> goes_to(size_);
    RowRange owned;
    int total = 0;
    for (int rank = 0; rank < size_; ++rank) {
      const int count = draw.between(0, 2) * draw.between(1, 12);
      if (rank == rank_) owned = {total, total + count};
      for (int i = 0; i < count; ++i) goes_to[rank].push_back(total++);
    }
    for (std::vector<int>& rows : goes_to) {
      for (int i = draw.between(0, 2) * draw.between(1, 12); i > 0; --i)
        rows.push_back(draw.between(-1, total - 1));
    }
    const auto own = static_cast<int>(owned.last - owned.first);
    const std::vector<int>& mine = goes_to[rank_];
    const DistributedPlan plan(context_, MPI_COMM_WORLD,
                               rows_of(std::vector(mine.begin() + own, mine.end())), owned,
                               {.bounds = Bounds::skip});
    check_a_layout(plan, draw, goes_to, {std::ssize(mine), row[0], row[1]}, own);
  }

  template <class T>
  void check_ids(int seed) {
    SCOPED_TRACE(seed);
    HardValues<T> draw(seed);
    row_width_ = draw.between(1, 3);
    const int corners = draw.between(1, 3);
    std::vector<std::vector<int>> ids(size_);
    for (std::vector<int>& of_rank : ids) {
      of_rank.resize(std::size_t{1} * corners * draw.between(0, 2) * draw.between(1, 5));
      for (int& id : of_rank) id = draw.between(-10, 10);
    }
    const SharedIdPlan plan(context_, MPI_COMM_WORLD, rows_of(ids[rank_], corners));
    check_a_layout(plan, draw, ids, {std::ssize(ids[rank_]) / corners, corners, row_width_},
                   INT32_MAX);
  }

  int row_width_ = 1;
};

TEST_F(GhostSums, OwnersGetTheTrueSumOfAnyValues) {
  for (int seed = 0; seed < 48; ++seed) {
    check_ghosts<double>(seed);
    check_ghosts<float>(seed);
  }
}

TEST_F(GhostSums, EntriesThatShareAnIdGetTheTrueSumOfAnyValues) {
  for (int seed = 0; seed < 48; ++seed) {
    check_ids<double>(seed);
    check_ids<float>(seed);
  }
}

TEST_F(GhostSums, HardListsAreSplitBetweenARowAndItsGhost) {
  auto lists = hard_lists<double>();
  lists.push_back({1, 1e-20, -1});
  // The ghost's own sum is far beyond any double.
  lists.emplace_back(200'000, std::numeric_limits<double>::max());
  for (std::size_t i = 0; i < 100'000; ++i) lists.back()[i] *= -1;
  lists.back().push_back(0.25);
  const auto rows = static_cast<int>(lists.size());
  const DistributedPlan plan = ring(rows);
  Items<double> items;
  for (int row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < lists[row].size(); ++k)
      items.give(k < (lists[row].size() + 1) / 2 ? rows + row : row, lists[row][k]);
  }
  const Line<double> view("view", 2UL * rows);
  const Accumulator sums(context_, view);
  add_all(sums, items.cells, items.values);
  plan.contribute(context_, view, sums);
  const std::vector<double> after = download<double>(context_, view);
  for (int row = 0; row < rows; ++row) {
    EXPECT_TRUE(is_sum(after[row], 0.0, lists[row])) << row;
    EXPECT_EQ(after[rows + row], 0);
  }
}

/// On a GPU there are too many such cells for the pool of long sums, so bounds must travel too.
TEST_F(GhostSums, ManyRowsMayHaveValuesOfAllSizes) {
  constexpr int rows = 6000;
  const DistributedPlan plan = ring(rows);
  HardValues<double> draw(3);
  Items<double> items;
  std::vector<std::vector<double>> lists(rows);
  for (int i = 0; i < 40 * rows; ++i) {
    const int cell = draw.between(0, 2 * rows - 1);
    items.give(cell, lists[cell % rows].emplace_back(
                         std::ldexp(1 + 0.1 * (i % 7), draw.between(-900, 900))));
  }
  const Line<double> view("view", 2UL * rows);
  const Accumulator sums(context_, view);
  add_all(sums, items.cells, items.values);
  plan.contribute(context_, view, sums);
  const std::vector<double> after = download<double>(context_, view);
  for (int row = 0; row < rows; ++row) ASSERT_TRUE(is_sum(after[row], 0.0, lists[row])) << row;

  // If the large values then cancel, what a GPU has dropped matters, and it must say so.
  for (int i = 0; i < 40 * rows; ++i) {
    if (items.values[i] > 1) items.give(items.cells[i] % rows, -items.values[i]);
  }
  Kokkos::deep_copy(view, 0);
  add_all(sums, items.cells, items.values);
  const auto contribute = [&] { plan.contribute(context_, view, sums); };
  if (has_shared_cells(context_)) {
    EXPECT_TRUE(mentions(message_of<ResourceError>(contribute), "range_bits"));
    return;
  }
  contribute();
  for (int row = 0;
       const double got : download<double>(context_, Kokkos::subview(view, std::pair(0, rows)))) {
    std::erase_if(lists[row], [](double item) { return item > 1; });
    ASSERT_TRUE(is_sum(got, 0.0, lists[row++]));
  }
}

TEST_F(GhostSums, AFaultLeavesTheViewAloneAndTheAccumulatorEmpty) {
  const DistributedPlan plan = ring(1);
  const Line<double> view("view", 2);
  const Accumulator sums(context_, view);
  const bool waits_for_first = next() == 0;
  const auto expect = [&](const std::string& message, const std::string& cause) {
    const bool fails = rank_ == 0 || waits_for_first;
    EXPECT_TRUE(mentions(message, fails ? cause : "nothing was thrown"));
    plan.contribute(context_, view, sums);
    EXPECT_TRUE(holds(view, {fails ? 0 : 3, 0}));
    Kokkos::deep_copy(view, 0);
  };
  add_all<double>(sums, {0, 1, rank_ == 0 ? 2 : 0}, {1, 2, 0});
  expect(message_of<IndexError>([&] { plan.contribute(context_, view, sums); }),
         "outside the View");

  add_all<double>(sums, {0, 1}, {1, 2});
  const Tensor other = rank_ == 0 ? floats({0, 0}) : Tensor(view);
  expect(message_of<TypeError>([&] { plan.contribute(context_, other, sums); }),
         "the View is float32");

  const Line<double> longer("longer", 3);
  EXPECT_TRUE(mentions(
      message_of([&] { plan.contribute(context_, longer, Accumulator(context_, longer)); }),
      "owns 1 rows and has 1 ghost rows"));
  if (size_ == 1) return;
  const Accumulator coarse(context_, view, {.resolution = rank_ == 0 ? 1.0 : 0.0});
  EXPECT_TRUE(mentions(message_of([&] { plan.contribute(context_, view, coarse); }),
                       rank_ == 0 || waits_for_first ? "the resolution is" : "nothing"));
}

TEST_F(GhostSums, AllReduceJoinsManySumsUnroundedInOneCollective) {
  const auto check_type = [&]<class T>(T /*zero*/) {
    const auto lists = hard_lists<T>();
    std::vector<ExactSum<T>> sums(lists.size() + 1);
    for (std::size_t i = 0; i < lists.size(); ++i) {
      for (std::size_t k = rank_; k < lists[i].size(); k += size_)
        sums[i] += static_cast<T>(lists[i][k]);
    }
    EXPECT_EQ(traffic_of([&] { all_reduce(MPI_COMM_WORLD, std::span(sums)); }).collectives, 1);
    for (std::size_t i = 0; i < lists.size(); ++i)
      EXPECT_TRUE(same_bits(sums[i].value(), true_sum<T>(lists[i]))) << i;
    EXPECT_TRUE(same_bits(sums.back().value(), T{0}));

    ExactSum<T> one = rank_ == 0 ? T{1} : T{0};
    one += T{0x1p-70};
    all_reduce(MPI_COMM_WORLD, one);
    EXPECT_EQ((one -= 1).value(), static_cast<T>(size_) * T{0x1p-70});
  };
  check_type(0.0);
  check_type(0.0F);
}

}  // namespace
}  // namespace strew::test::accumulating
