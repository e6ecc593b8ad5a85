#pragma once

// Races one kernel with each way of summing inside it. Every time includes resetting and
// contributing.

#include <Kokkos_ScatterView.hpp>
#include <cmath>

#include "benchmarks/suite/cell_designs.hpp"
#include "benchmarks/suite/job.hpp"
#include "ops/kernels/exact/cell_store.hpp"
#include "strew/accumulator.hpp"

namespace strew::bench {

template <class Grid>
struct AtomicGrid {
  Kokkos::View<typename Grid::data_type, typename Grid::array_layout, ExecutionSpace,
               Kokkos::MemoryTraits<Kokkos::Atomic>>
      grid;

  [[nodiscard]] KOKKOS_FUNCTION const auto& access() const { return grid; }
};

template <class Kernel, class Sums>
struct WithAccess {
  Kernel kernel;
  Sums sums;

  KOKKOS_FUNCTION void operator()(int i) const { kernel(i, sums.access()); }
};

/// `Kernel` is called as kernel(i, access), for i below `count`. The grid is contiguous.
template <class Grid, class Kernel>
class DepositRace {
  using Real = typename Grid::value_type;

 public:
  DepositRace(Grid grid, int count, Kernel kernel)
      : grid_(std::move(grid)), count_(count), kernel_(std::move(kernel)) {}

  void run(benchmark::State& state, double resolution) {
    const Accumulator exact(context_, grid_);
    const Accumulator rounded(context_, grid_, {.resolution = resolution});
    auto copies = Kokkos::Experimental::create_scatter_view(grid_);
    const auto accumulate = [&](const auto& sums) {
      launch(sums);
      sums.contribute(context_);
    };
    std::vector<Contender> all{{"Accumulator", [&] { accumulate(exact); }},
                               {"resolution", [&] { accumulate(rounded); }},
                               {"ScatterView",
                                [&] {
                                  copies.reset_except(grid_);
                                  launch(copies);
                                  Kokkos::Experimental::contribute(grid_, copies);
                                }},
                               {"atomic_add", [&] { launch(AtomicGrid<Grid>{grid_}); }}};
    const std::vector<Real> truth = result_of(all[0]);
    const std::vector<Real> rounded_truth = result_of(all[1]);
    double largest = 0;
    for (const Real sum : truth) largest = std::max(largest, std::abs(double{sum}));
    const double tolerance = largest * (sizeof(Real) == 4 ? 1e-4 : 1e-9);
    for (const Contender& contender : all) {
      if (!is_near(result_of(contender), truth, tolerance))
        return state.SkipWithError((contender.name + " has other sums").c_str());
    }

    if (runtime().device.is_gpu) {
      const double bound = std::ldexp(1.0, std::ilogb(largest) + 6);  // partial sums may be larger
      for (const Contender& design :
           {designed("chained", Chained()), designed("lanes_alone", LanesAlone()),
            designed("fixed_scale", FixedScale::for_sums_below(bound)),
            designed("unchecked_counts", UncheckedCounts(), resolution)}) {
        if (result_of(design) != (design.name == "unchecked_counts" ? rounded_truth : truth))
          return state.SkipWithError((design.name + " has other bits").c_str());
        all.push_back(design);
      }
    }
    take_turns(state, all);
    const auto grid_bytes = static_cast<double>(grid_.size() * sizeof(double));
    state.counters["grids_of_memory"] = static_cast<double>(exact.bytes()) / grid_bytes;
    state.counters["grids_with_resolution"] = static_cast<double>(rounded.bytes()) / grid_bytes;
  }

 private:
  detail::Runtime& runtime() { return detail::Runtime::of(context_); }

  template <class Sums>
  void launch(const Sums& sums) const {
    Kokkos::parallel_for(Kokkos::RangePolicy<ExecutionSpace>(0, count_),
                         WithAccess<Kernel, Sums>{kernel_, sums});
  }

  template <class Design>
  Contender designed(const char* name, Design design, double resolution = 0) {
    const Tensor table = grid_;
    const detail::CellStore store(runtime(), table.size(), table.dtype(),
                                  {.resolution = resolution});
    DesignedSums<Real, Design> sums{store.handle(), design, {}};
    for (int dim = 0; dim < table.rank(); ++dim) sums.strides[dim] = table.strides()[dim];
    detail::StridedLoop elements;
    elements.push({table.size(), {.table = 1}});
    return {name, [=, this] {
              launch(sums);
              if (store.write(runtime(), elements, {}, table.data(), false) != 0)
                throw Error("a design has lost bits");
            }};
  }

  std::vector<Real> result_of(const Contender& contender) {
    Kokkos::deep_copy(grid_, 0);
    contender.call();
    const auto on_host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), grid_);
    std::vector<Real> result(on_host.size());
    std::copy_n(on_host.data(), result.size(), result.begin());
    return result;
  }

  static bool is_near(const std::vector<Real>& a, const std::vector<Real>& b, double tolerance) {
    return std::equal(a.begin(), a.end(), b.begin(),
                      [=](Real x, Real y) { return std::abs(x - y) <= tolerance; });
  }

  Context context_;
  Grid grid_;
  int count_;
  Kernel kernel_;
};

}  // namespace strew::bench
