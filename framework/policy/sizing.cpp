#include "framework/policy/sizing.hpp"

#include <algorithm>

#include "framework/policy/cpu_heuristics.hpp"
#include "framework/policy/gpu_heuristics.hpp"
#include "framework/policy/tasks.hpp"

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
      lookahead(f.table_bytes > device.private_cache_bytes,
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
  choice.workers = chunk_count(device, f.count, row_cost(f));
  const int fits_cache = bits_for(device.private_cache_bytes / 2 / accumulator_bytes(f));
  const int feeds_threads = bits_for(f.extent / (choice.workers * threshold::tasks_per_thread));
  const int least = bits_for(divide_up(f.extent, threshold::max_bins));
  choice.bin_bits = static_cast<int>(
      knobs.pick(Knob::bin_bits,
                 std::clamp(std::min(fits_cache, feeds_threads), least, threshold::max_bin_bits),
                 least, std::min(bits_for(f.extent), threshold::max_bin_bits)));
  choice.bypass_cache = bypasses_cache(f.count * f.element_bytes);
  const int64_t bins = divide_up(f.extent, int64_t{1} << choice.bin_bits);
  choice.tile = min(max(threshold::min_tile, bins * threshold::tile_items_per_bin),
                    divide_up(f.count, choice.workers));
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
      choice.owners = stream_owners(f, device);
      choice.band = widest_band(f, device);
      return;
    case Strategy::chunked: choice.workers = chunk_count(device, f.count, row_cost(f)); return;
    case Strategy::direct:
      choice.grain = grain();
      choice.workers = chunk_count(device, f.count, threshold::row_overhead_bytes);
      if (busy > f.slices) choice.owners = divide_up(min(busy, f.extent), f.slices);
      choice.lookahead = lookahead(f.extent * row_bytes(f) > device.private_cache_bytes, step_bytes,
                                   threshold::prefetch_bytes);
      return;
    default: sort(choice);
  }
  if (choice.by_teams) return;
  choice.grain = grain();
  choice.lookahead = lookahead(true, step_bytes,
                               choice.strategy == Strategy::wide ? threshold::wide_prefetch_bytes
                                                                 : threshold::prefetch_bytes);
}

}  // namespace strew::detail
