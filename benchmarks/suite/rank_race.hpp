#pragma once

// Timing calls that all MPI ranks make together.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "strew/distributed.hpp"
#include "strew/strew.hpp"

namespace strew::bench_ranks {

using std::int64_t;
using Values = Kokkos::View<double*, Kokkos::HostSpace>;
using Ids = Kokkos::View<int64_t*, Kokkos::HostSpace>;
using Contenders = std::vector<std::pair<std::string, std::function<void()>>>;

inline int world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  question(MPI_COMM_WORLD, &answer);
  return answer;
}

inline Values normal_values(std::size_t count) {
  std::mt19937_64 random(static_cast<unsigned>(world(MPI_Comm_rank)));
  std::normal_distribution<double> normal;
  Values values("values", count);
  std::generate_n(values.data(), count, [&] { return normal(random); });
  return values;
}

/// Times the contenders in alternation, and prints for each the median of the slowest rank's times.
inline void race(
    const std::string& job, const Contenders& contenders,
    const std::function<void()>& reset = [] {}, int repeats = 1) {
  constexpr std::size_t turns = 31;
  std::vector<std::vector<double>> times(contenders.size(), std::vector<double>(turns));
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      reset();
      MPI_Barrier(MPI_COMM_WORLD);
      const double start = MPI_Wtime();
      for (int k = 0; k < repeats; ++k) contenders[i].second();
      const double seconds = (MPI_Wtime() - start) / repeats;
      MPI_Allreduce(&seconds, &times[i][turn], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
  }
  for (std::size_t i = 0; world(MPI_Comm_rank) == 0 && i < contenders.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    std::printf("%-40s%-24s%12.6f ms\n", job.c_str(), contenders[i].first.c_str(),
                1e3 * times[i][turns / 2]);
  }
}

/// Each rank sends `ghosts` rows to the next rank; each distinct row is among them `copies` times.
void race_halo(Context& context, int ghosts, int copies);

}  // namespace strew::bench_ranks
