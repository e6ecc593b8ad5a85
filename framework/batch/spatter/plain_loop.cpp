#include "framework/batch/spatter/plain_loop.hpp"

#include "ops/core/portable.hpp"

namespace strew::detail {

void run_plain_loop(const Trace& trace, const double* source, double* destination, double* dense,
                    int64_t dense_stride, int threads) {
  const int64_t length = trace.length();
  const int64_t share = divide_up(trace.count, threads);
  const int64_t* const from = trace.reads ? trace.reads->pattern.data() : nullptr;
  const int64_t* const to = trace.writes ? trace.writes->pattern.data() : nullptr;
  const int64_t from_delta = trace.reads ? trace.reads->delta : 0;
  const int64_t to_delta = trace.writes ? trace.writes->delta : 0;
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads)
#endif
  for (int thread = 0; thread < threads; ++thread) {
    const int64_t last = min((thread + 1) * share, trace.count);
    int64_t row = thread * share % trace.wrap;
    for (int64_t i = thread * share; i < last; ++i, row = row + 1 == trace.wrap ? 0 : row + 1) {
      double* const own = dense + thread * dense_stride + row * length;
      const double* const read = source + from_delta * i;
      double* const written = destination + to_delta * i;
      if (to == nullptr) {
        for (int64_t j = 0; j < length; ++j) own[j] = read[from[j]];
      } else if (from == nullptr) {
        for (int64_t j = 0; j < length; ++j) written[to[j]] = own[j];
      } else {
        for (int64_t j = 0; j < length; ++j) written[to[j]] = read[from[j]];
      }
    }
  }
}

}  // namespace strew::detail
