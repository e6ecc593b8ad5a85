#include "benchmarks/suite/job.hpp"

#include <cmath>
#include <random>

#include "framework/batch/operators/timing.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::bench {

std::string Sizes::name() const {
  constexpr auto patterns =
      detail::name_list("uniform", "zipf", "hot", "banded", "sorted", "equal");
  return detail::text(count, 'x', width, "_into_", extent, '_',
                      patterns[static_cast<std::size_t>(pattern)]);
}

Keys keys_for(const Sizes& sizes) {
  Keys keys("keys", static_cast<std::size_t>(sizes.count));
  const auto on_host = Kokkos::create_mirror_view(keys);
  std::mt19937_64 random(1);
  const int64_t extent = sizes.extent;
  const auto below = [&](int64_t limit) {
    return std::uniform_int_distribution<int64_t>(0, limit - 1)(random);
  };
  const auto draw = [&](int64_t i) {
    switch (sizes.pattern) {
      case Pattern::zipf: {
        const double rank = std::pow(extent, std::uniform_real_distribution<>()(random));
        return static_cast<int64_t>(rank) * 1'000'003 % extent;  // a prime spreads the ranks
      }
      case Pattern::hot: return below(2) == 0 ? extent / 3 : below(extent);
      case Pattern::banded: return (i * extent / sizes.count + below(500)) % extent;
      case Pattern::equal: return extent / 3;
      default: return below(extent);
    }
  };
  for (int64_t i = 0; i < sizes.count; ++i) on_host(i) = draw(i);
  if (sizes.pattern == Pattern::sorted) std::sort(on_host.data(), on_host.data() + sizes.count);
  Kokkos::deep_copy(keys, on_host);
  return keys;
}

Job::Job(const Sizes& sizes)
    : table("table", static_cast<std::size_t>(sizes.extent), static_cast<std::size_t>(sizes.width)),
      source("source", static_cast<std::size_t>(sizes.count),
             static_cast<std::size_t>(sizes.width)),
      index(keys_for(sizes)) {
  Kokkos::deep_copy(source, 1.0F);
}

void take_turns(benchmark::State& state, const std::vector<Contender>& contenders, int calls) {
  const Context context;
  std::vector<std::vector<double>> times(contenders.size());
  for (const Contender& contender : contenders) contender.call();
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      times[i].push_back(detail::seconds_for(context, [&] {
        for (int call = 0; call < calls; ++call) contenders[i].call();
      }));
    }
  }
  for (std::size_t i = 0; i < contenders.size(); ++i)
    state.counters[contenders[i].name] = detail::median(times[i]) / calls * 1e6;
}

void add_benchmark(const std::string& name, const std::function<void(benchmark::State&)>& run) {
  constexpr int turns = 7;
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(turns)->Unit(benchmark::kMillisecond);
}

}  // namespace strew::bench
