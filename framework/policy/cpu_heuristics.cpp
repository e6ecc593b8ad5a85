#include "framework/policy/cpu_heuristics.hpp"

#include "framework/policy/tasks.hpp"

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

/// The reason to choose `direct`, or empty if it should not be chosen.
std::string_view reason_for_direct(const Features& f, const DeviceProfile& device) {
  if (!why_illegal(Direction::scatter, Strategy::direct, f).empty() || f.has_frequent_keys ||
      (f.may_need_runs && f.count > f.extent * threshold::direct_mean_list)) {
    return {};
  }
  if (is_small(f, device)) return "a small call is not worth sorting";
  if (f.slices >= device.threads && f.slices > 1 && (f.width == 1 || !f.index_per_slice)) {
    const bool is_sequential = f.packed_list || f.count <= threshold::short_list;
    return is_sequential ? "each thread updates whole slices in place" : "";
  }
  // A thread that owns a range of rows still reads all indices, so this suits only a few threads.
  if (device.threads > threshold::few_threads || f.index_per_slice) return {};
  if (f.looks_sorted) {
    return f.width == 1 && f.count <= f.extent ? "sorted indices that rarely repeat need no groups"
                                               : "";
  }
  const bool is_sparse =
      f.extent >= f.count * (f.width == 1 ? threshold::destinations_per_index : 1);
  const bool is_cached = f.extent * row_bytes(f) <= device.shared_cache_bytes;
  if (is_sparse || (f.width == 1 ? is_cached : row_bytes(f) <= threshold::direct_row_bytes)) {
    return "lists are short, so each thread updates a range of rows in place";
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
    const bool pays = per_destination >= threshold::free_chunk_list && !f.has_dominant_key &&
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

/// Whether `streamed` should give each thread a range of rows. That saves a pass where `direct`
/// cannot run, or would first have to count the lists.
bool should_stream_row_ranges(const Features& f, const DeviceProfile& device) {
  if ((f.works_in_place && !f.may_need_runs) || f.is_grouped || f.looks_sorted ||
      f.has_frequent_keys || f.count < 2 * f.extent) {
    return false;
  }
  const int64_t owners = stream_owners(f, device);
  return owners > 1 && f.extent * accumulator_bytes(f) <= 2 * owners * device.private_cache_bytes &&
         why_illegal(Direction::scatter, Strategy::streamed, f).empty();
}

}  // namespace

int64_t widest_band(const Features& f, const DeviceProfile& device) {
  const int64_t cached = device.private_cache_bytes / (f.extent * accumulator_bytes(f));
  return f.has_fast_kernels ? max(min(min(f.interleaved, threshold::key_block), cached), 1) : 1;
}

int64_t stream_owners(const Features& f, const DeviceProfile& device) {
  // A thread that owns a range of rows still reads all indices, so this suits only a few threads.
  if (f.slices > 1 || !f.has_fast_kernels || f.has_hot_keys ||
      device.threads > threshold::few_threads)
    return 1;
  return min(chunk_count(device, f.count, row_cost(f)), f.extent);
}

Choice cpu_gather_heuristic(const Features& f) { return by_rows(Direction::gather, f); }

Choice cpu_scatter_heuristic(const Features& f, const DeviceProfile& device) {
  if (f.is_grouped && f.keeps_last && f.count >= 2 * f.extent) {
    return {by_rows(Direction::scatter, f).strategy, "a plan knows the last of each list"};
  }
  if (should_stream_bands(f, device)) {
    return {Strategy::streamed, "each thread takes bands of columns, which fit in its cache"};
  }
  if (const auto why = reason_for_chunks(f, device); !why.empty()) return {Strategy::chunked, why};
  if (should_stream_row_ranges(f, device)) {
    return {Strategy::streamed, "each thread owns a range of rows, which nearly fits in its cache"};
  }
  if (const auto why = reason_for_direct(f, device); !why.empty()) return {Strategy::direct, why};
  if (!why_illegal(Direction::scatter, Strategy::streamed, f).empty()) {
    return by_rows(Direction::scatter, f);
  }
  if (f.looks_sorted) return {Strategy::scalar, "the indices look sorted"};
  if (f.extent > f.count * threshold::destinations_per_index) {
    return {Strategy::scalar, "few indices into a large destination"};
  }

  const bool is_cached = f.extent * accumulator_bytes(f) <= device.private_cache_bytes;
  if (is_cached && (f.packed_list || f.slices == 1 || is_small(f, device))) {
    if (f.slices >= device.threads && f.slices > 1) {
      return {Strategy::streamed, "each thread owns whole slices, which fit in its cache"};
    }
    if (is_small(f, device) || (device.threads <= threshold::few_threads && !f.has_hot_keys)) {
      return {Strategy::streamed, "the destination fits in cache, and one pass beats two"};
    }
  }
  if (f.is_grouped && f.count >= f.extent * threshold::grouped_mean_list) {
    return {Strategy::scalar, "the lists are long, and grouped already"};
  }
  if (f.slices <= threshold::binned_slices &&
      why_illegal(Direction::scatter, Strategy::binned, f).empty()) {
    return {Strategy::binned,
            f.has_hot_keys ? "hot destinations are split off, the rest binned to fit in cache"
                           : "binning by destination keeps the updates in cache"};
  }
  return by_rows(Direction::scatter, f);
}

}  // namespace strew::detail
