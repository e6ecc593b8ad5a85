// Ghost rows of three doubles, beside packing them by hand for MPI_Sendrecv.

#include <numeric>

#include "rank_race.hpp"
#include "strew/accumulator.hpp"

namespace strew::bench_ranks {
namespace {

using Rows = Kokkos::View<double* [3], Kokkos::LayoutRight, Kokkos::HostSpace>;
using Ints = Kokkos::View<int*, Kokkos::HostSpace>;

Rows normal_rows(int count) {
  Rows rows("rows", static_cast<std::size_t>(count));
  std::copy_n(normal_values(rows.size()).data(), rows.size(), rows.data());
  return rows;
}

/// A sorted random sample of the owned rows, repeated `copies` times.
Ints exported_rows(int own, int ghosts, int copies) {
  std::vector<int> all(static_cast<std::size_t>(own));
  std::iota(all.begin(), all.end(), 0);
  Ints rows("rows", static_cast<std::size_t>(ghosts));
  const int distinct = ghosts / copies;
  std::sample(all.begin(), all.end(), rows.data(), distinct, std::mt19937(1));
  for (int k = distinct; k < ghosts; ++k) rows(k) = rows(k - distinct);
  return rows;
}

}  // namespace

void race_halo(Context& context, int ghosts, int copies) {
  const int own = 4 * ghosts;
  const int next = (world(MPI_Comm_rank) + 1) % world(MPI_Comm_size);
  const int previous = (world(MPI_Comm_rank) + world(MPI_Comm_size) - 1) % world(MPI_Comm_size);
  const Ints rows = exported_rows(own, ghosts, copies);
  const Ints ranks("ranks", rows.size());
  Kokkos::deep_copy(ranks, next);
  const Rows all = normal_rows(own + ghosts);
  const Rows x = Kokkos::subview(all, std::pair(0, own), Kokkos::ALL);
  const Rows halo = Kokkos::subview(all, std::pair(own, own + ghosts), Kokkos::ALL);
  const Rows buffer("buffer", rows.size());
  const std::string job = std::to_string(ghosts) + " rows, " + std::to_string(copies) + " each";
  const int repeats = std::max(100'000 / std::max(ghosts, 1000), 1);
  const auto no_reset = [] {};

  const auto make = [&] {
    return DistributedPlan::for_exports(context, MPI_COMM_WORLD, rows, ranks, own);
  };
  race("for_exports, " + job, {{"strew", make}}, no_reset, repeats);
  const DistributedPlan plan = make();
  const auto swap = [&](const Rows& leaving, int to, const Rows& arriving, int from) {
    MPI_Sendrecv(leaving.data(), 3 * ghosts, MPI_DOUBLE, to, 0, arriving.data(), 3 * ghosts,
                 MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };

  const auto gather_by_hand = [&] {
    for (int k = 0; k < ghosts; ++k) {
      for (int c = 0; c < 3; ++c) buffer(k, c) = x(rows(k), c);
    }
    swap(buffer, next, halo, previous);
  };
  race("gather, " + job,
       {{"split", [&] { plan.begin_gather(context, halo, x).finish(context); }},
        {"blocking", [&] { plan.gather(context, halo, x); }},
        {"by hand", gather_by_hand}},
       no_reset, repeats);

  const Rows forces = normal_rows(ghosts);
  const auto sum_by_hand = [&] {
    Kokkos::deep_copy(halo, forces);
    swap(halo, previous, buffer, next);
    for (int k = 0; k < ghosts; ++k) {
      for (int c = 0; c < 3; ++c) x(rows(k), c) += buffer(k, c);
    }
  };
  const auto split_sum = [&](Order order) {
    return [&, order] { plan.begin_reduce(context, x, forces, {.order = order}).finish(context); };
  };
  race("sum, " + job,
       {{"exact, split", split_sum(Order::exact)},
        {"exact, blocking", [&] { plan.reduce(context, x, forces, {.order = Order::exact}); }},
        {"fixed, split", split_sum(Order::fixed)},
        {"by hand", sum_by_hand}},
       no_reset, repeats);

  // Each element gets three items first. The hand-written rival's bits depend on the rank count.
  for (const double resolution : {0.0, 0x1p-36}) {
    const Accumulator sums(context, all, {.resolution = resolution});
    const Values items = normal_values(all.size());
    const auto add_items = [&] {
      sums.reset(context);
      auto cell = sums.access();
      for (int turn = 1; turn <= 3; ++turn) {
        for (int i = 0; i < own + ghosts; ++i) {
          for (int c = 0; c < 3; ++c) cell(i, c) += items(3 * i + c) / (turn + 4);
        }
      }
    };
    race((resolution == 0 ? "contribute, " : "with a resolution, ") + job,
         {{"over ranks", [&] { plan.contribute(context, all, sums); }},
          {"alone", [&] { sums.contribute(context); }},
          {"alone, then by hand", [&] { sums.contribute(context), sum_by_hand(); }}},
         add_items);
  }
}

}  // namespace strew::bench_ranks
