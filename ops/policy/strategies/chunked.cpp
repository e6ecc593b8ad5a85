// `chunked`: each thread takes a consecutive part of the indices, and has its own accumulators for
// all destinations.

#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace chunked {

/// In exact order, the threads' sums should take no more than half of their budget.
static int64_t workers(const Workload& work) {
  const Features& f = work.f;
  if (!f.is_exact()) return chunk_count(work.device, f.count, f.row_cost());
  // Each worker beyond the first duplicates about as many rows as a block of indices spans.
  const int64_t spare_rows = exact_sum_budget(f) / f.width / 2 - f.slices * f.extent;
  const double repeated = std::max(f.spread * static_cast<double>(f.extent), 1.0);
  return static_cast<int64_t>(std::clamp(1 + static_cast<double>(spare_rows) / repeated, 1.0,
                                         static_cast<double>(work.threads())));
}

static std::string_view why_illegal(const Features& f) {
  if (f.extent > INT32_MAX) return needs_narrow_keys;
  if (f.is_exact()) {
    if (f.chunking == Chunking::none || f.row_bytes() > threshold::short_row_bytes)
      return "in exact order it is for sums and real means of short rows, of 32- or 64-bit floats";
    return why_not_a_list(f, Spacing::periodic);
  }
  if (f.chunking == Chunking::none) {
    return "it is for a real sum or mean or, with include_self, a real amin or amax "
           "or a sum of 32- or 64-bit integers";
  }
  return f.width > 1 ? needs_scalars : why_not_a_list(f, Spacing::even);
}

static std::string_view preference(const Workload& work) {
  const Features& f = work.f;
  const int64_t threads = workers(work);
  if (f.is_exact()) {
    const bool pays = !f.is_sparse() && f.count > threshold::short_list &&
                      threads * threshold::exact_thread_share >= work.threads();
    return pays ? "each thread keeps exact sums for the rows that it meets" : "";
  }
  if (threads == 1 || f.slices >= threads || f.looks_sorted) return {};
  const int64_t per_destination = f.count / f.extent / threads;
  if (f.chunking == Chunking::free) {
    const bool pays = per_destination >= threshold::free_chunk_list &&
                      f.extent * f.accumulator_bytes() <= 2 * work.device.private_cache_bytes;
    return pays ? "the order cannot show, so each thread has its own copy of the destination" : "";
  }
  // Chunks in fixed order have to count the indices, which a plan's segments do not.
  const bool pays = per_destination >= threshold::ordered_chunk_list * (threads - 1) &&
                    f.skew != Skew::dominant && work.is_cached() &&
                    (f.planned != Planned::segments || reason_for(Strategy::direct, work).empty());
  return pays ? "lists are so long that threads can share them, once they are counted" : "";
}

static void size(const Workload& work, const Knobs& /*knobs*/, Choice& choice) {
  choice.workers = workers(work);
}

}  // namespace chunked

const StrategyRules chunked_rules{chunked::why_illegal, chunked::preference, chunked::size};

int64_t exact_sum_budget(const Features& f) {
  return f.slices * f.width * (f.count + threshold::exact_copies * f.extent);
}

}  // namespace strew::detail
