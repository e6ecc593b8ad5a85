// Sorting particles by cell: argsort beside the permutation of Kokkos::BinSort.

#include <Kokkos_Core.hpp>
#include <Kokkos_Sort.hpp>

#include "benchmarks/suite/job.hpp"

namespace strew::bench {
namespace {

using Cells = Kokkos::View<int*, ExecutionSpace>;

/// A key is its own bin. BinOp1D would divide to find that out.
struct CellBins {
  int count;

  template <class View>
  KOKKOS_FUNCTION int bin(const View& keys, int i) const {
    return keys(i);
  }
  [[nodiscard]] KOKKOS_FUNCTION int max_bins() const { return count; }
  template <class View, class First, class Second>
  KOKKOS_FUNCTION bool operator()(const View& keys, First a, Second b) const {
    return keys(a) < keys(b);
  }
};

void sorts(benchmark::State& state, const Sizes& sizes) {
  Context context;
  const Cells keys("keys", static_cast<std::size_t>(sizes.count));
  const Cells order("order", keys.size());
  Kokkos::deep_copy(keys, keys_for(sizes));
  Kokkos::BinSort<Cells, CellBins> bins(keys, {static_cast<int>(sizes.extent)});
  const auto sort_into_bins = [&] {
    Kokkos::deep_copy(bins.bin_count_atomic, 0);
    bins.create_permute_vector();
  };
  take_turns(state,
             {{"argsort", [&] { argsort(context, order, keys); }}, {"BinSort", sort_into_bins}},
             sizes.count < 10'000 ? 100 : 1);
}

}  // namespace

void add_sorts() {
  for (const Pattern pattern : {Pattern::uniform, Pattern::banded, Pattern::sorted}) {
    for (const Sizes& sizes : {Sizes{100, 1000, 1, pattern},
                               {4000, 100'000, 1, pattern},
                               {100'000, 100'000, 1, pattern},
                               {32'768, 4'000'000, 1, pattern},
                               {2'000'000, 4'000'000, 1, pattern},
                               {8'000'000, 1'000'000, 1, pattern}}) {
      add_benchmark("sorts/" + sizes.name(), [=](benchmark::State& state) { sorts(state, sizes); });
    }
  }
}

}  // namespace strew::bench
