// `streamed`: each thread takes whole slices of scalars, in bands of adjacent ones.

#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace streamed {

/// The most slices whose accumulators fit in a thread's cache together.
static int64_t widest_band(const Workload& work) {
  const Features& f = work.f;
  const int64_t cached = work.device.private_cache_bytes / (f.extent * f.accumulator_bytes());
  return max(std::min({f.band, threshold::key_block, cached}), 1);
}

static std::string_view why_illegal(const Features& f) {
  if (f.extent > INT32_MAX) return needs_narrow_keys;
  return f.width > 1 ? needs_scalars : why_not_a_list(f, Spacing::even);
}

static std::string_view preference(const Workload& work) {
  const Features& f = work.f;
  const bool pays = f.band > 1 && !f.is_sparse() && !(f.works_in_place && work.is_small()) &&
                    !(f.is_grouped() && f.count >= f.extent * threshold::grouped_mean_list) &&
                    widest_band(work) >= threshold::min_band &&
                    f.slices >= work.threads() * threshold::min_band;
  return pays ? "each thread takes bands of slices, which fit in its cache" : "";
}

static void size(const Workload& work, const Knobs& /*knobs*/, Choice& choice) {
  choice.workers = min(work.f.slices, work.threads());
  choice.band = widest_band(work);
  choice.has_runs = work.f.may_need_runs();
  choice.copies_rows = choice.band == 1;  // a band is a copy already
  choice.counts_in_words = choice.band == 1;
}

}  // namespace streamed

const StrategyRules streamed_rules{streamed::why_illegal, streamed::preference, streamed::size};

}  // namespace strew::detail
