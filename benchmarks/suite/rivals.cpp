// What a Kokkos user would write instead of calling strew.

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#include <Kokkos_ScatterView.hpp>

#include "benchmarks/suite/job.hpp"
#include "strew/crs_matrix.hpp"

namespace strew::bench {
namespace {

using Positions = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>>;
using Copies = Kokkos::Experimental::ScatterView<float*, Kokkos::LayoutRight, ExecutionSpace>;
using Flat = Kokkos::View<float*, Kokkos::LayoutRight, ExecutionSpace>;
using Matrix = KokkosSparse::CrsMatrix<float, int, ExecutionSpace::device_type, void, int>;

struct AddAtomically {
  Flat table;
  Flat source;
  Keys index;
  int64_t width;

  KOKKOS_FUNCTION void operator()(int64_t i) const {
    for (int64_t c = 0; c < width; ++c)
      Kokkos::atomic_add(&table(index(i) * width + c), source(i * width + c));
  }
};

struct AddToCopies {
  Copies copies;
  Flat source;
  Keys index;
  int64_t width;

  KOKKOS_FUNCTION void operator()(int64_t i) const {
    auto copy = copies.access();
    if (width == 1) return copy(index(i)) += source(i);
    const int64_t row = index(i) * width;
    for (int64_t c = 0; c < width; ++c) copy(row + c) += source(i * width + c);
  }
};

std::vector<float> sums_by(const Contender& contender, const Flat& table) {
  Kokkos::deep_copy(table, 0.0F);
  contender.call();
  const auto sums = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), table);
  return {sums.data(), sums.data() + sums.size()};
}

void race(benchmark::State& state, const Sizes& sizes) {
  Job job(sizes);
  Flat table(job.table.data(), job.table.size());
  const Flat source(job.source.data(), job.source.size());
  const Positions positions(0, sizes.count);
  // The copies and the matrix are made ahead of time, as the plan is. On a GPU a ScatterView has
  // no copies, and can only contribute to the View that it was made from.
  Copies copies(table);
  const Plan plan(job.context, job.index, sizes.extent);
  const auto matrix = to_crs_matrix<Matrix>(job.context, plan);
  const std::vector<Contender> contenders{
      {"fixed", [&] { job.reduce(); }},
      {"any", [&] { job.reduce(Order::any); }},
      {"planned", [&] { plan.reduce(job.context, job.table, job.source); }},
      {"atomic_add",
       [&] {
         Kokkos::parallel_for(positions, AddAtomically{table, source, job.index, sizes.width});
       }},
      {"ScatterView",
       [&] {
         copies.reset_except(table);
         Kokkos::parallel_for(positions, AddToCopies{copies, source, job.index, sizes.width});
         Kokkos::Experimental::contribute(table, copies);
       }},
      {"spmv", [&] {
         if (sizes.width == 1) return KokkosSparse::spmv("N", 1.0F, matrix, source, 1.0F, table);
         KokkosSparse::spmv("N", 1.0F, matrix, job.source, 1.0F, job.table);
       }}};
  const std::vector<float> expected = sums_by(contenders.front(), table);
  for (const Contender& contender : contenders) {
    if (sums_by(contender, table) != expected)
      return state.SkipWithError((contender.name + " gives other sums").c_str());
  }
  take_turns(state, contenders);
}

}  // namespace

void add_rivals() {
  constexpr int64_t million = 1'000'000;
  for (const Sizes& sizes : {Sizes{500, 10 * million},
                             {50'000, 10 * million},
                             {10 * million, 10 * million},
                             {2 * million, 10 * million, 1, Pattern::zipf},
                             {million, 10 * million, 1, Pattern::hot},
                             {million, 6 * million, 1, Pattern::banded},
                             {million, 4 * million, 3, Pattern::banded},
                             {million, 4 * million, 3},
                             {200'000, million, 20, Pattern::zipf},
                             {100'000, 300'000, 100}}) {
    add_benchmark("rivals/" + sizes.name(), [=](benchmark::State& state) { race(state, sizes); });
  }
}

}  // namespace strew::bench
