// Sums from inside the caller's kernel: the Accumulator beside Kokkos' own ways.

#include <algorithm>
#include <array>
#include <random>

#include "benchmarks/suite/deposit_kernels.hpp"
#include "benchmarks/suite/deposit_race.hpp"

namespace strew::bench {
namespace {

template <class Real>
using FlatGrid = Kokkos::View<Real*, ExecutionSpace>;

/// A particle's weight, from its distance to the centre (1 at a face) and a uniform random number.
using Weights = double (*)(double distance, double uniform);

double alike(double /*distance*/, double uniform) { return 0.5 + uniform; }
double equal(double /*distance*/, double /*uniform*/) { return 1; }
double bunch(double distance, double /*uniform*/) { return std::exp(-50 * distance * distance); }
template <int Decades>
double decades(double /*distance*/, double uniform) {
  return std::pow(10, -Decades * uniform);
}

template <class View, class Row>
View uploaded(const std::vector<Row>& rows) {
  View view("uploaded", rows.size());
  const auto mirror = Kokkos::create_mirror_view(view);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if constexpr (View::rank == 1) {
      mirror(i) = rows[i];
    } else {
      for (std::size_t part = 0; part < rows[i].size(); ++part) mirror(i, part) = rows[i][part];
    }
  }
  Kokkos::deep_copy(view, mirror);
  return view;
}

struct Cloud {
  int count;
  bool is_sorted;
  Weights weights;
};

/// Spread evenly over a cube. Sorted ones are in the order of their cells, with the `slowest` axis
/// first.
template <class Real>
Particles<Real> particles_in(const Cloud& cloud, int cells, std::size_t slowest = 0) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> normal;
  std::vector<std::array<Real, 7>> all(static_cast<std::size_t>(cloud.count));
  for (auto& one : all) {
    double square = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double x = uniform(random);
      one[axis] =
          std::min(static_cast<Real>(x * cells), std::nextafter(static_cast<Real>(cells), Real{0}));
      one[velocity + axis] = static_cast<Real>(normal(random));
      square += (2 * x - 1) * (2 * x - 1);
    }
    one[weight] = static_cast<Real>(cloud.weights(std::sqrt(square), uniform(random)));
  }
  const auto cell_of = [=](const auto& one) {
    return std::array{static_cast<int>(one[slowest]), static_cast<int>(one[1]),
                      static_cast<int>(one[2 - slowest])};
  };
  if (cloud.is_sorted) {
    std::sort(all.begin(), all.end(),
              [&](const auto& a, const auto& b) { return cell_of(a) < cell_of(b); });
  }
  return uploaded<Particles<Real>>(all);
}

/// A cubic lattice with thermal displacements, and a half neighbour list of radius 2.8.
LennardJones lattice(int side) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> heat(0, 0.06);
  const int count = side * side * side;
  std::vector<std::array<double, 3>> x(static_cast<std::size_t>(count));
  for (int i = 0; auto& place : x) {
    const std::array site{i / side / side, i / side % side, i % side};
    for (std::size_t axis = 0; axis < 3; ++axis) place[axis] = 1.06 * site[axis] + heat(random);
    ++i;
  }
  std::vector<int> offsets{0};
  std::vector<int> neighbours;
  for (int i = 0; i < count; ++i) {
    for (int near = 0; near < 4 * 7 * 7; ++near) {
      const int j = i + (near / 49 * side + near / 7 % 7 - 3) * side + near % 7 - 3;
      if (j <= i || j >= count) continue;
      const auto& a = x[static_cast<std::size_t>(i)];
      const auto& b = x[static_cast<std::size_t>(j)];
      if (std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) < 2.8) neighbours.push_back(j);
    }
    offsets.push_back(static_cast<int>(neighbours.size()));
  }
  return {uploaded<decltype(LennardJones::positions)>(x), uploaded<FlatGrid<int>>(offsets),
          uploaded<FlatGrid<int>>(neighbours)};
}

std::string deposit_name(const std::string& job, const Cloud& cloud) {
  return "deposit/" + job + (cloud.is_sorted ? "_sorted" : "_unsorted");
}

template <class Real, class Kernel>
void add_in_cube(const std::string& job, const Cloud& cloud, std::size_t components) {
  add_benchmark(deposit_name(job, cloud), [=](benchmark::State& state) {
    DepositRace(FlatGrid<Real>("grid", components * cube_nodes), cloud.count,
                Kernel{particles_in<Real>(cloud, cube_cells)})
        .run(state, sizeof(Real) == 4 ? 0x1p-30 : 0x1p-46);
  });
}

void add_periodic(int side, const Cloud& cloud) {
  add_benchmark(deposit_name(std::to_string(side), cloud), [=](benchmark::State& state) {
    using Grid = Kokkos::View<double***, Kokkos::LayoutLeft, ExecutionSpace>;
    DepositRace(Grid("grid", side, side, side), cloud.count,
                PeriodicCharge{particles_in<double>(cloud, side, 2), side})
        .run(state, 0x1p-46);
  });
}

}  // namespace

void add_deposits() {
  constexpr int count = 2'000'000;
  for (const bool is_sorted : {true, false}) {
    for (const int side : {16, 32, 64, 128}) add_periodic(side, {2 * count, is_sorted, alike});
    add_in_cube<double, SplineCharge<2>>("charge", {count, is_sorted, equal}, 1);
    add_in_cube<double, SplineCharge<4>>("cubic", {count / 4, is_sorted, equal}, 1);
    add_in_cube<float, EdgeCurrent<float>>("current-float", {count, is_sorted, decades<6>}, 3);
    add_in_cube<double, EdgeCurrent<double>>("12-decades", {count, is_sorted, decades<12>}, 3);
    add_in_cube<double, EdgeCurrent<double>>("bunch", {count, is_sorted, bunch}, 3);
  }
  add_benchmark("deposit/lennard-jones", [](benchmark::State& state) {
    const LennardJones atoms = lattice(40);
    DepositRace(FlatGrid<double>("forces", atoms.positions.size()), atoms.positions.extent_int(0),
                atoms)
        .run(state, 0x1p-36);
  });
}

}  // namespace strew::bench
