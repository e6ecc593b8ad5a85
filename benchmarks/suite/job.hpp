#pragma once

// A scatter-add of float32 rows, and a timer that alternates between several implementations. The
// machine's noise then affects all alike, so their ratios are reliable.

#include <benchmark/benchmark.h>
#include <Kokkos_Core.hpp>
#include <functional>
#include <string>
#include <vector>

#include "strew/strew.hpp"

namespace strew::bench {

using std::int64_t;
using Rows = Kokkos::View<float**, Kokkos::LayoutRight, ExecutionSpace>;
using Keys = Kokkos::View<int64_t*, ExecutionSpace>;

enum class Pattern : std::uint8_t { uniform, zipf, hot, banded, sorted, equal };

struct Sizes {
  int64_t extent;
  int64_t count;
  int64_t width = 1;
  Pattern pattern = Pattern::uniform;

  [[nodiscard]] std::string name() const;
};

Keys keys_for(const Sizes& sizes);

struct Job {
  explicit Job(const Sizes& sizes);

  void reduce(Order order = Order::fixed) {
    index_reduce(context, table, 0, index, source, {.order = order});
  }

  Context context;
  Rows table;
  Rows source;  ///< all ones, so that every order gives the same sums
  Keys index;
};

struct Contender {
  std::string name;
  std::function<void()> call;
};

/// Reports each contender's median time per call, in microseconds, as a benchmark counter. Each
/// timing covers `calls` calls.
void take_turns(benchmark::State& state, const std::vector<Contender>& contenders, int calls = 1);

void add_benchmark(const std::string& name, const std::function<void(benchmark::State&)>& run);

void add_rivals();
void add_costs();
void add_deposits();
void add_sorts();

}  // namespace strew::bench
