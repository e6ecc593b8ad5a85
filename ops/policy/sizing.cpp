#include "ops/policy/sizing.hpp"

#include <algorithm>

#include "ops/policy/cpu_heuristics.hpp"
#include "ops/policy/gpu_heuristics.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {

int64_t LaunchSizing::grain() const {
  return task_grain(device, f.slices * f.count, row_cost(f), knobs);
}

int64_t LaunchSizing::lookahead(bool is_wanted, int64_t bytes_per_step, int64_t window) const {
  if (device.is_gpu) return 0;
  const int64_t rows =
      is_wanted ? std::clamp<int64_t>(window / bytes_per_step, 2, threshold::prefetch_rows) : 0;
  return knobs.pick(Knob::lookahead, rows, 0, threshold::prefetch_rows);
}

bool LaunchSizing::bypasses_cache(int64_t written_bytes) const {
  return knobs.pick(Knob::bypass_cache, written_bytes > device.shared_cache_bytes ? 1 : 0) != 0;
}

void LaunchSizing::gradient(Choice& choice) const { choice.grain = grain(); }

void LaunchSizing::gather(Choice& choice) const {
  choice.word_bytes = choice.strategy == Strategy::strided ? f.element_bytes : word_bytes_for(f);
  if (choice.by_teams) return;
  choice.grain = grain();
  choice.lookahead =
      lookahead(f.table_bytes > 2 * device.private_cache_bytes,
                min(row_bytes(f), threshold::prefetch_row_bytes), threshold::prefetch_bytes);
  choice.bypass_cache = f.packed_list && bypasses_cache(f.slices * f.count * row_bytes(f));
}

void LaunchSizing::sort(Choice& choice) const {
  const int key_bits = std::max(bits_for(f.extent), 1);
  choice.workers = chunk_count(device, f.count, threshold::row_overhead_bytes);
  choice.has_64_bit_positions = f.count >= UINT32_MAX || f.extent >= UINT32_MAX;
  const auto evened = [&](int64_t most) { return divide_up(key_bits, divide_up(key_bits, most)); };
  const auto is_affordable = [&](int64_t counters) {
    return counters * choice.workers <= f.count * threshold::counters_per_index;
  };
  const bool has_one_pass = f.extent <= threshold::counting_sort_extent && is_affordable(f.extent);
  const bool long_chunks = f.count / choice.workers >= int64_t{1} << threshold::host_digit_bits;
  const int64_t standard = has_one_pass  ? key_bits
                           : long_chunks ? threshold::host_digit_bits
                                         : threshold::small_digit_bits;
  const auto is_legal = [&](int64_t most) {
    return !choice.by_teams && !f.has_only_groups && evened(most) != evened(standard) &&
           is_affordable(int64_t{1} << evened(most));
  };
  choice.digit_bits = static_cast<int>(evened(knobs.pick(Knob::digit_bits, standard, is_legal)));
}

void LaunchSizing::bins(Choice& choice) const {
  choice.joint_slices = binned_slices_together(f);
  choice.has_runs = f.may_need_runs;
  const int64_t width = f.width * choice.joint_slices;
  const int64_t bytes = width * f.element_bytes;
  choice.workers = chunk_count(device, f.count, bytes + threshold::row_overhead_bytes);
  choice.bypass_cache = bypasses_cache(f.count * bytes);
  const int fits_cache =
      bits_for(device.private_cache_bytes / 2 / (width == 1 ? accumulator_bytes(f) : bytes));
  // In a bin of very few rows, an addition would often wait for the one before.
  const int64_t least_rows = min(threshold::min_bin_rows, f.extent / choice.workers / 2);
  const int feeds_threads =
      bits_for(max(f.extent / (choice.workers * threshold::bins_per_thread), least_rows));
  const int least = bits_for(divide_up(f.extent, threshold::max_bins));
  const int standard =
      std::clamp(std::min(fits_cache, feeds_threads), least, threshold::max_bin_bits);
  choice.bin_bits = static_cast<int>(knobs.pick(
      Knob::bin_bits, standard, least, std::min(bits_for(f.extent), threshold::max_bin_bits)));

  // The open pages should stay in cache. With banded indices only some are in use at a time.
  const int64_t bins = divide_up(f.extent, int64_t{1} << choice.bin_bits);
  const int64_t cached =
      device.private_cache_bytes * (is_banded(f) ? 2 : 1) / (bytes + bytes_of<std::uint16_t>);
  const auto entries = static_cast<std::uint64_t>(
      std::min({cached, f.count / choice.workers, int64_t{1} << 20}) / bins);
  choice.bin_page = std::clamp(static_cast<int64_t>(std::bit_floor(entries)),
                               threshold::min_bin_page, threshold::max_bin_page);
}

void LaunchSizing::direct(Choice& choice) const {
  const DirectShares shares = direct_shares(f, device);
  choice.grain = grain();
  choice.workers = shares.workers;
  choice.owners = shares.owners;
  choice.joint_slices = shares.joint_slices;
  choice.surveys = shares.owners > 1 && is_banded(f) && !f.index_per_slice;
  choice.has_runs = f.may_need_runs && can_end_runs_in_place(f);
  choice.counts_lists = f.works_with_lengths;
  choice.copies_rows = shares.owners > 1 && f.every_key_is_a_row &&
                       f.count >= f.extent * threshold::copied_mean_list;
  choice.rows_are_cached =
      f.extent / shares.owners * shares.row_bytes <= device.private_cache_bytes;
  // Words are faster while they stay in cache, and if each is used a few times.
  const int64_t rows = f.extent / (is_banded(f) ? 1 : shares.owners);
  constexpr int64_t least_uses = 4;
  constexpr double usable_cache = 0.75;  // the indices and the source pass through the rest
  const double band_bytes =
      f.spread * static_cast<double>(rows * (shares.row_bytes + bytes_of<std::uint32_t>));
  choice.counts_in_words =
      f.count >= least_uses * f.extent &&
      band_bytes <= usable_cache * static_cast<double>(device.private_cache_bytes);
  choice.lookahead =
      lookahead(!choice.rows_are_cached || shares.owners > 1,
                min(row_bytes(f), threshold::wide_fold_bytes), threshold::prefetch_bytes);
}

void LaunchSizing::scatter(Choice& choice) const {
  const int64_t busy = chunk_count(device, f.slices * f.count, row_cost(f));
  const int64_t step_bytes = min(row_bytes(f), threshold::wide_fold_bytes);
  choice.fold = fold_kernel_for(choice.strategy, f, device);
  switch (choice.strategy) {
    case Strategy::atomic: return;
    case Strategy::binned: return bins(choice);
    case Strategy::streamed:
      choice.workers = min(f.slices, busy);
      choice.band = widest_band(f, device);
      return;
    case Strategy::chunked:
      choice.workers =
          f.is_exact ? exact_workers(f, device) : chunk_count(device, f.count, row_cost(f));
      return;
    case Strategy::direct: return direct(choice);
    default: sort(choice);
  }
  if (choice.by_teams) return;
  choice.grain = grain();
  choice.lookahead = lookahead(true, step_bytes,
                               choice.strategy == Strategy::wide ? threshold::wide_prefetch_bytes
                                                                 : threshold::prefetch_bytes);
}

}  // namespace strew::detail
