// How the cost of a call depends on its size and its indices.

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include <cmath>
#include <stdexcept>

#include "benchmarks/suite/job.hpp"
#include "ops/core/runtime.hpp"

namespace strew::bench {
namespace {

constexpr int64_t million = 1'000'000;

/// The serial baseline. Like strew, its scatter checks all indices before it writes anything.
__attribute__((noinline)) void plain_loop(const Job& job, bool gathers) {
  const auto count = static_cast<int64_t>(job.index.size());
  const int64_t* const index = job.index.data();
  float* const table = job.table.data();
  float* const source = job.source.data();
  for (int64_t i = 0; i < count; ++i) {
    if (static_cast<std::size_t>(index[i]) >= job.table.size()) throw std::out_of_range("index");
    if (gathers) source[i] = table[index[i]];
  }
  for (int64_t i = 0; !gathers && i < count; ++i) table[index[i]] += source[i];
}

void small_calls(benchmark::State& state, const Sizes& sizes) {
  Job job(sizes);
  const Plan plan(job.context, job.index, sizes.extent);
  Job read(sizes);
  take_turns(
      state,
      {{"gather", [&] { index_select(read.context, read.source, read.table, 0, read.index); }},
       {"gather_loop", [&] { plain_loop(read, true); }},
       {"sum", [&] { job.reduce(); }},
       {"sum_planned", [&] { plan.reduce(job.context, job.table, job.source); }},
       {"sum_loop", [&] { plain_loop(job, false); }}},
      2000);
}

void patterns(benchmark::State& state, const Sizes& sizes) {
  Job job(sizes);
  const auto with = [&](const char* name, Pattern pattern) {
    return Contender{name,
                     [&, index = keys_for({sizes.extent, sizes.count, sizes.width, pattern})] {
                       index_reduce(job.context, job.table, 0, index, job.source);
                     }};
  };
  take_turns(state, {with("random", Pattern::uniform), with("sorted", Pattern::sorted),
                     with("equal", Pattern::equal)});
}

/// The bytes that the program has allocated, or NaN if the C library cannot tell.
double allocated() {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
  return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
#else
  return std::nan("");
#endif
}

/// What a plan costs to make and to keep, beside what it saves.
void plans(benchmark::State& state, const Sizes& sizes) {
  Job job(sizes);
  const auto make = [&] { return Plan(job.context, job.index, sizes.extent); };
  make();  // grow the workspace first, so that it is not counted as the plan's memory
  const double before = allocated();
  const Plan plan = make();
  state.counters["bytes_per_index"] = (allocated() - before) / static_cast<double>(sizes.count);
  take_turns(state, {{"making", [&] { make(); }},
                     {"one_call", [&] { job.reduce(); }},
                     {"planned", [&] { plan.reduce(job.context, job.table, job.source); }}});
}

/// The same job at two sizes; the second has `more` times the indices and `larger` times the rows.
void growth(benchmark::State& state, const Sizes& sizes, int64_t more, int64_t larger, int calls) {
  Job small(sizes);
  Job large({sizes.extent * larger, sizes.count * more, sizes.width, sizes.pattern});
  take_turns(state, {{"small", [&] { small.reduce(); }}, {"large", [&] { large.reduce(); }}},
             calls);
  state.counters["large_count"] = static_cast<double>(large.index.size());
  state.counters["small_count"] = static_cast<double>(small.index.size());
  state.counters["large_workspace"] =
      static_cast<double>(detail::Runtime::of(large.context).workspace.bytes_held());
}

}  // namespace

void add_costs() {
  if (!detail::on_gpu) {
    for (const Sizes& sizes : {Sizes{100, 256}, {100'000, 256}})
      add_benchmark("small/" + sizes.name(),
                    [=](benchmark::State& state) { small_calls(state, sizes); });
    for (const Sizes& sizes : {Sizes{million, 6 * million, 1, Pattern::banded},
                               {million, 4 * million, 3, Pattern::banded},
                               {2000, 10 * million},
                               {100'000, 5 * million},
                               {5 * million, 5 * million},
                               {100'000, 500'000, 40}}) {
      add_benchmark("plans/" + sizes.name(), [=](benchmark::State& state) { plans(state, sizes); });
    }
  }
  for (const Sizes& sizes : {Sizes{500, 10 * million},
                             {50'000, 5 * million},
                             {3 * million, 3 * million},
                             {20'000, 2 * million, 3},
                             {50'000, 500'000, 40}}) {
    add_benchmark("patterns/" + sizes.name(),
                  [=](benchmark::State& state) { patterns(state, sizes); });
  }
  for (const Sizes& sizes :
       {Sizes{5 * million, 5 * million}, {500'000, 2 * million, 3}, {50'000, 200'000, 40}}) {
    add_benchmark("tenfold/" + sizes.name(),
                  [=](benchmark::State& state) { growth(state, sizes, 10, 10, 1); });
  }
  const Sizes few{million, 1000};
  add_benchmark("thousandfold/" + few.name(),
                [=](benchmark::State& state) { growth(state, few, 1, 1000, 100); });
}

}  // namespace strew::bench
