#include "ops/policy/cpu_heuristics.hpp"

#include <algorithm>

#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

Choice by_rows(Direction direction, const Features& f) {
  if (f.width == 1) return {Strategy::scalar, "one element per index"};
  if (!f.contiguous_rows) return {Strategy::strided, "the elements of a row are not adjacent"};
  if (why_illegal(direction, Strategy::narrow, f).empty()) {
    return {Strategy::narrow, "short contiguous rows fit in registers"};
  }
  return {Strategy::wide, "long contiguous rows fill vector instructions"};
}

bool is_small(const Features& f, const DeviceProfile& device) {
  return chunk_count(device, f.slices * f.count, row_cost(f)) == 1;
}

/// Whether an accumulator for each destination fits in one thread's cache.
bool is_cached(const Features& f, const DeviceProfile& device) {
  return f.extent * f.width * accumulator_bytes(f) <= device.private_cache_bytes;
}

bool suits_bins(const Features& f) {
  return !f.looks_sorted && f.extent <= f.count * threshold::destinations_per_index &&
         f.slices <= threshold::binned_slices * binned_slices_together(f) &&
         (f.width == 1 || !f.has_hot_keys) &&
         why_illegal(Direction::scatter, Strategy::binned, f).empty();
}

/// Whether one of these owners would be left with much more than its share of the contributions.
bool is_too_skewed(const Features& f, const DeviceProfile& device, int64_t owners) {
  // Each addition to a dominant key also waits for the one before. Even so, that is faster than a
  // sort, or than binning several large slices one by one.
  const bool has_groups = f.looks_sorted || (f.is_grouped && f.width > 1 && f.contiguous_rows);
  const bool bins_well = suits_bins(f) && (f.slices == 1 || is_cached(f, device));
  if (f.has_dominant_key && (has_groups || bins_well)) return true;
  if (f.has_hot_keys) return owners > threshold::sample_size / threshold::dominant_samples;
  return f.has_frequent_keys && owners > threshold::sample_size / threshold::hot_samples;
}

/// `direct` needs a pass of its own for the lengths of the lists, which the others find as they go.
bool counting_first_pays(const Features& f, const DeviceProfile& device) {
  const bool is_scalar = direct_shares(f, device).row_bytes == f.element_bytes;
  return is_scalar ? is_banded(f) && !f.looks_sorted : row_bytes(f) <= threshold::direct_row_bytes;
}

/// The reason to choose `direct`, or empty if it should not be chosen.
std::string_view reason_for_direct(const Features& f, const DeviceProfile& device) {
  if (!why_illegal(Direction::scatter, Strategy::direct, f).empty()) return {};
  if (f.works_with_lengths && !counting_first_pays(f, device)) return {};
  if (is_small(f, device)) return "a small call is not worth sorting";
  const DirectShares shares = direct_shares(f, device);
  if (is_too_skewed(f, device, shares.owners)) return {};
  if (shares.owners == 1 && f.slices > shares.joint_slices &&
      (f.width == 1 || !f.index_per_slice)) {
    const bool is_sequential =
        f.packed_list || f.packed_corners || f.count <= threshold::short_list;
    return is_sequential ? "each thread updates whole slices in place" : "";
  }
  if (f.index_per_slice || (!f.contiguous_rows && f.width > threshold::joint_slices)) return {};
  const bool is_scalar = shares.row_bytes == f.element_bytes && f.source_is_evenly_spaced;
  const double readers = 1 + f.spread * static_cast<double>(shares.owners - 1);
  // Binning copies every row, so the longer they are, the more often the indices may be read
  // instead.
  const int64_t most_readers =
      suits_bins(f) && !f.has_segments
          ? min(threshold::owners_per_block + shares.row_bytes / threshold::row_bytes_per_owner,
                threshold::most_owners_per_block)
          : threshold::most_owners_per_block;
  if (readers > static_cast<double>(most_readers)) return {};
  if (f.looks_sorted && (f.has_frequent_keys || f.count > f.extent * threshold::sorted_mean_list))
    return {};
  const bool is_sparse =
      f.extent >= f.count * (f.width == 1 ? threshold::destinations_per_index : 1);
  const bool band_is_cached = f.spread * static_cast<double>(f.extent * shares.row_bytes) <=
                              static_cast<double>(device.shared_cache_bytes);
  if (is_sparse || (is_scalar ? band_is_cached : row_bytes(f) <= threshold::direct_row_bytes)) {
    return is_banded(f)
               ? "the indices are banded, so each thread reads only those near its own rows"
               : "each thread updates a range of rows in place";
  }
  return {};
}

/// The reason to choose `chunked`, or empty if it should not be chosen.
std::string_view reason_for_chunks(const Features& f, const DeviceProfile& device) {
  const int64_t threads = chunk_count(device, f.count, row_cost(f));
  if (threads == 1 || f.slices >= threads || f.looks_sorted ||
      !why_illegal(Direction::scatter, Strategy::chunked, f).empty()) {
    return {};
  }
  const int64_t per_destination = f.count / f.extent / threads;
  if (f.chunking == Chunking::free) {
    const bool pays = per_destination >= threshold::free_chunk_list &&
                      f.extent * accumulator_bytes(f) <= 2 * device.private_cache_bytes;
    return pays ? "the order cannot show, so each thread has its own copy of the destination" : "";
  }
  const bool pays = threads <= threshold::ordered_chunk_threads && !f.has_dominant_key &&
                    per_destination >= threshold::ordered_chunk_list * (threads - 1) &&
                    f.extent * accumulator_bytes(f) <= device.private_cache_bytes;
  return pays ? "lists are so long that threads can share them, once they are counted" : "";
}

/// Whether `streamed` should process bands of interleaved slices.
bool should_stream_bands(const Features& f, const DeviceProfile& device) {
  if (f.interleaved == 1 || is_small(f, device) ||
      (f.is_grouped && f.count >= f.extent * threshold::grouped_mean_list)) {
    return false;
  }
  return widest_band(f, device) >= threshold::min_band &&
         f.slices >= chunk_count(device, f.slices * f.count, row_cost(f)) * threshold::min_band &&
         f.extent <= f.count * threshold::destinations_per_index &&
         why_illegal(Direction::scatter, Strategy::streamed, f).empty();
}

Choice exact_heuristic(const Features& f, const DeviceProfile& device) {
  // Groups read the source in the order of their rows, and `chunked` the table in that of the
  // source.
  const bool misses_source =
      !is_banded(f) && f.count > f.extent && f.count * row_bytes(f) > device.private_cache_bytes;
  if (f.has_short_groups && !misses_source)
    return {by_rows(Direction::scatter, f).strategy, "a plan knows that all lists are short"};
  const int64_t busy = chunk_count(device, f.slices * f.count, row_cost(f));
  const bool pays = why_illegal(Direction::scatter, Strategy::chunked, f).empty() &&
                    f.extent <= f.count * threshold::destinations_per_index &&
                    f.count > threshold::short_list &&
                    exact_workers(f, device) * threshold::few_threads >= busy;
  if (pays) return {Strategy::chunked, "each thread keeps exact sums for the rows that it meets"};
  return {by_rows(Direction::scatter, f).strategy, "each list is summed exactly after a sort"};
}

}  // namespace

int64_t exact_workers(const Features& f, const DeviceProfile& device) {
  // Each worker beyond the first repeats the rows that a block of indices spans.
  const int64_t spare_rows = exact_sum_budget(f) / f.width / 2 - f.slices * f.extent;
  const auto spare = static_cast<double>(spare_rows);
  const double repeated = std::max(f.spread * static_cast<double>(f.extent), 1.0);
  const int64_t busy = chunk_count(device, f.slices * f.count, row_cost(f));
  return static_cast<int64_t>(std::clamp(1 + spare / repeated, 1.0, static_cast<double>(busy)));
}

int64_t widest_band(const Features& f, const DeviceProfile& device) {
  const int64_t cached = device.private_cache_bytes / (f.extent * accumulator_bytes(f));
  return f.has_fast_kernels ? max(min(min(f.interleaved, threshold::key_block), cached), 1) : 1;
}

int64_t binned_slices_together(const Features& f) {
  return f.width == 1 && !f.has_hot_keys && can_bin_rows(f, f.slices) ? f.slices : 1;
}

DirectShares direct_shares(const Features& f, const DeviceProfile& device) {
  const int64_t busy = chunk_count(device, f.slices * f.count, row_cost(f));
  // The columns of a row that is not contiguous count as slices.
  const int64_t slices = f.slices * (f.contiguous_rows ? 1 : f.width);
  const int64_t joint = f.index_per_slice ? 1 : min(slices, threshold::joint_slices);
  const int64_t workers = slices > joint && slices >= busy ? busy : divide_up(slices, joint);
  return {workers, std::clamp<int64_t>(busy / workers, 1, f.extent), joint,
          joint * (f.contiguous_rows ? row_bytes(f) : f.element_bytes)};
}

int64_t planned_owners(Features f, const DeviceProfile& device) {
  // A plan serves any rows, so this asks about those that are most common.
  f.element_bytes = bytes_of<double>;
  f.width = 3;
  f.works_in_place = f.is_grouped = f.has_segments = true;
  return reason_for_direct(f, device).empty() ? 0 : direct_shares(f, device).owners;
}

Choice cpu_gather_heuristic(const Features& f) { return by_rows(Direction::gather, f); }

Choice cpu_scatter_heuristic(const Features& f, const DeviceProfile& device) {
  if (f.is_exact) return exact_heuristic(f, device);
  const std::string_view for_direct = reason_for_direct(f, device);
  if (f.is_grouped && f.keeps_last &&
      f.count >= f.extent * (for_direct.empty() ? 2 : threshold::grouped_mean_list)) {
    return {by_rows(Direction::scatter, f).strategy, "a plan knows the last of each list"};
  }
  if (should_stream_bands(f, device)) {
    return {Strategy::streamed, "each thread takes bands of columns, which fit in its cache"};
  }
  // Chunks in fixed order have to count the indices, which a plan's segments do not.
  const bool is_planned = f.has_segments && !for_direct.empty() && f.chunking != Chunking::free;
  if (const auto why = reason_for_chunks(f, device); !why.empty() && !is_planned)
    return {Strategy::chunked, why};
  if (!for_direct.empty()) return {Strategy::direct, for_direct};
  if (f.width == 1 && f.looks_sorted) return {Strategy::scalar, "the indices look sorted"};
  if (f.width == 1 && f.extent > f.count * threshold::destinations_per_index) {
    return {Strategy::scalar, "few indices into a large destination"};
  }

  if (is_cached(f, device) && (f.packed_list || f.slices == 1 || is_small(f, device)) &&
      why_illegal(Direction::scatter, Strategy::streamed, f).empty()) {
    if (f.slices >= device.threads && f.slices > 1) {
      return {Strategy::streamed, "each thread owns whole slices, which fit in its cache"};
    }
    if (is_small(f, device) || (device.threads <= threshold::few_threads && !f.has_hot_keys)) {
      return {Strategy::streamed, "the destination fits in cache, and one pass beats two"};
    }
  }
  // Groups read the source out of order, which costs little if it stays in cache.
  const double source_reach = f.spread * static_cast<double>(f.count * row_bytes(f));
  if (f.is_grouped && f.count >= f.extent * threshold::grouped_mean_list &&
      source_reach <= static_cast<double>(device.shared_cache_bytes) / 4) {
    return {by_rows(Direction::scatter, f).strategy, "the lists are long, and grouped already"};
  }
  if (suits_bins(f) && (f.width == 1 || !is_small(f, device))) {
    return {Strategy::binned,
            f.has_hot_keys ? "hot destinations are split off, the rest binned to fit in cache"
                           : "binning by destination keeps the updates in cache"};
  }
  return by_rows(Direction::scatter, f);
}

}  // namespace strew::detail
