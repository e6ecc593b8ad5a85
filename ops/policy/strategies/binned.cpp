// `binned`: the contributions are partitioned into ranges of destinations that fit in cache.

#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace binned {

/// How many slices it takes together, as the columns of a row.
static int64_t slices_together(const Features& f) {
  const bool fit = f.width == 1 && f.slices * f.element_bytes <= threshold::narrow_row_bytes;
  return fit && f.skew < Skew::hot ? f.slices : 1;
}

static std::string_view why_illegal(const Features& f) {
  if (f.width > 1 && f.row_bytes() > threshold::narrow_row_bytes) return "the rows are too long";
  if (f.count >= UINT32_MAX) return "it counts in 32 bits";
  if (f.extent > threshold::max_bins << max_bin_bits)
    return "the destination has too many elements";
  return why_not_a_list(f, Spacing::periodic);
}

static std::string_view preference(const Workload& work) {
  const Features& f = work.f;
  const bool has_hot_keys = f.skew >= Skew::hot;
  if (f.looks_sorted || f.is_sparse() || f.slices > threshold::binned_slices * slices_together(f) ||
      (f.width > 1 && (has_hot_keys || work.is_small()))) {
    return {};
  }
  return has_hot_keys ? "hot destinations are split off, the rest binned to fit in cache"
                      : "binning by destination keeps the updates in cache";
}

static void size(const Workload& work, const Knobs& knobs, Choice& choice) {
  const auto& [f, device] = work;
  choice.joint_slices = slices_together(f);
  choice.has_runs = f.may_need_runs();
  choice.copies_rows = true;
  const int64_t width = f.width * choice.joint_slices;
  const int64_t bytes = width * f.element_bytes;
  choice.workers = chunk_count(device, f.count, bytes + threshold::row_overhead_bytes);
  choice.bypass_cache = work.bypasses_cache(knobs, f.count * bytes);
  const int fits_cache =
      bits_for(device.private_cache_bytes / 2 / (width == 1 ? f.accumulator_bytes() : bytes));
  // In a bin of very few rows, successive additions would often depend on each other.
  const int64_t least_rows = min(threshold::min_bin_rows, f.extent / choice.workers / 2);
  const int feeds_threads =
      bits_for(max(f.extent / (choice.workers * threshold::bins_per_thread), least_rows));
  const int least = bits_for(divide_up(f.extent, threshold::max_bins));
  const int standard = std::clamp(std::min(fits_cache, feeds_threads), least, max_bin_bits);
  choice.bin_bits = static_cast<int>(
      knobs.pick(Knob::bin_bits, standard, least, std::min(bits_for(f.extent), max_bin_bits)));

  // The open pages should stay in cache. With banded indices only some are in use at a time.
  const int64_t bins = divide_up(f.extent, int64_t{1} << choice.bin_bits);
  const int64_t cached =
      device.private_cache_bytes * (f.is_banded() ? 2 : 1) / (bytes + bytes_of<std::uint16_t>);
  const auto entries = static_cast<std::uint64_t>(
      std::min({cached, f.count / choice.workers, int64_t{1} << 20}) / bins);
  choice.bin_page = std::clamp(static_cast<int64_t>(std::bit_floor(entries)),
                               threshold::min_bin_page, threshold::key_block);
}

}  // namespace binned

const StrategyRules binned_rules{binned::why_illegal, binned::preference, binned::size};

}  // namespace strew::detail
