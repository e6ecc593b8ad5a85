// A cloud-in-cell deposit from inside the caller's kernel: the Accumulator beside Kokkos' own ways.

#include <Kokkos_ScatterView.hpp>
#include <algorithm>
#include <array>
#include <random>

#include "benchmarks/suite/job.hpp"
#include "strew/accumulator.hpp"

namespace strew::bench {
namespace {

using Grid = Kokkos::View<double***, Kokkos::LayoutLeft, ExecutionSpace>;
using Particles = Kokkos::View<double* [4], Kokkos::LayoutLeft, ExecutionSpace>;  // x, y, z, charge
using GridCopies = Kokkos::Experimental::ScatterView<double***, Kokkos::LayoutLeft, ExecutionSpace>;

struct AtomicGrid {
  Kokkos::View<double***, Kokkos::LayoutLeft, ExecutionSpace, Kokkos::MemoryTraits<Kokkos::Atomic>>
      grid;

  [[nodiscard]] KOKKOS_FUNCTION const auto& access() const { return grid; }
};

template <class Target>
struct Deposit {
  Target target;
  Particles particles;
  int side;

  KOKKOS_FUNCTION void operator()(int p) const {
    auto&& cell = target.access();
    int nodes[3][2];
    double shares[3][2];
    for (int axis = 0; axis < 3; ++axis) {
      const double x = particles(p, axis);
      const auto below = static_cast<int>(x);
      nodes[axis][0] = below;
      nodes[axis][1] = below + 1 < side ? below + 1 : 0;
      shares[axis][1] = x - below;
      shares[axis][0] = 1 - shares[axis][1];
    }
    const double charge = particles(p, 3);
    for (int k = 0; k < 2; ++k) {
      for (int j = 0; j < 2; ++j) {
        const double share = charge * shares[2][k] * shares[1][j];
        cell(nodes[0][0], nodes[1][j], nodes[2][k]) += share * shares[0][0];
        cell(nodes[0][1], nodes[1][j], nodes[2][k]) += share * shares[0][1];
      }
    }
  }
};

Particles particles_in(int side, int count, bool are_sorted) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> place(0, side);
  std::uniform_real_distribution<double> charge(0.5, 1.5);
  std::vector<std::array<double, 4>> all(static_cast<std::size_t>(count));
  for (auto& one : all) one = {place(random), place(random), place(random), charge(random)};
  const auto cell_of = [](const std::array<double, 4>& one) {
    return std::array{static_cast<int>(one[2]), static_cast<int>(one[1]), static_cast<int>(one[0])};
  };
  if (are_sorted) {
    std::sort(all.begin(), all.end(),
              [&](const auto& a, const auto& b) { return cell_of(a) < cell_of(b); });
  }
  Particles particles("particles", all.size());
  const auto mirror = Kokkos::create_mirror_view(particles);
  for (std::size_t p = 0; p < all.size(); ++p) {
    for (std::size_t part = 0; part < 4; ++part) mirror(p, part) = all[p][part];
  }
  Kokkos::deep_copy(particles, mirror);
  return particles;
}

void race_deposits(benchmark::State& state, int side, int count, bool are_sorted) {
  Context context;
  const Particles particles = particles_in(side, count, are_sorted);
  Grid grid("grid", side, side, side);
  const Accumulator sums(context, grid);
  GridCopies copies(grid);
  const auto deposit = [&](const auto& target) {
    Kokkos::parallel_for(Kokkos::RangePolicy<ExecutionSpace>(0, count),
                         Deposit<std::decay_t<decltype(target)>>{target, particles, side});
  };
  const std::vector<Contender> contenders{{"Accumulator",
                                           [&] {
                                             deposit(sums);
                                             sums.contribute(context);
                                           }},
                                          {"ScatterView",
                                           [&] {
                                             copies.reset_except(grid);
                                             deposit(copies);
                                             Kokkos::Experimental::contribute(grid, copies);
                                           }},
                                          {"atomic_add", [&] { deposit(AtomicGrid{grid}); }}};
  const double charge = total(context, Kokkos::subview(particles, Kokkos::ALL, 3));
  for (const Contender& contender : contenders) {
    Kokkos::deep_copy(grid, 0.0);
    contender.call();
    if (std::abs(total(context, grid) / charge - 1) > 1e-12)
      return state.SkipWithError((contender.name + " loses charge").c_str());
  }
  take_turns(state, contenders);
  state.counters["grids_of_memory"] =
      static_cast<double>(sums.bytes()) / static_cast<double>(grid.size() * sizeof(double));
}

}  // namespace

void add_deposits() {
  for (const int side : {16, 32, 64, 128}) {
    for (const bool are_sorted : {true, false}) {
      add_benchmark(
          "deposit/" + std::to_string(side) + (are_sorted ? "_sorted" : "_unsorted"),
          [=](benchmark::State& state) { race_deposits(state, side, 4'000'000, are_sorted); });
    }
  }
}

}  // namespace strew::bench
