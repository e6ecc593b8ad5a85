#include "framework/policy/chooser.hpp"

#include <algorithm>

#include <limits>

#include "framework/core/memory.hpp"
#include "framework/core/names.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/gpu_heuristics.hpp"
#include "framework/policy/tasks.hpp"
#include "framework/policy/thresholds.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

constexpr int64_t max_uint32 = std::numeric_limits<std::uint32_t>::max();

int64_t row_bytes(const Features& f) { return f.width * f.element_bytes; }
int64_t row_cost(const Features& f) { return row_bytes(f) + threshold::row_overhead_bytes; }

/// An accumulator and its counter.
int64_t cell_bytes(const Features& f) { return 2 * greater(f.element_bytes, 4); }

int64_t lookahead(int64_t bytes_per_step, int64_t bytes = threshold::prefetch_bytes) {
  return std::clamp<int64_t>(bytes / bytes_per_step, 2, threshold::prefetch_rows);
}

Choice by_rows(Direction direction, const Features& f) {
  if (f.width == 1) return {Strategy::scalar, "one element per index"};
  if (!f.contiguous_rows) return {Strategy::strided, "the elements of a row are not adjacent"};
  if (objection(direction, Strategy::narrow, f).empty()) {
    return {Strategy::narrow, "short contiguous rows fit in registers"};
  }
  return {Strategy::wide, "long contiguous rows fill vector instructions"};
}

Choice gather_heuristic(const Features& f, const DeviceProfile& device) {
  if (device.is_gpu) return gpu_gather_heuristic(f);
  return by_rows(Direction::gather, f);
}

bool is_small(const Features& f, const DeviceProfile& device) {
  return chunk_count(device, f.slices * f.count, row_cost(f)) == 1;
}

/// Why to update in place; empty if not to.
std::string_view case_for_direct(const Features& f, const DeviceProfile& device) {
  if (!objection(Direction::scatter, Strategy::direct, f).empty() || f.has_frequent_keys ||
      (f.may_need_runs && f.count > f.extent * threshold::direct_mean_list)) {
    return {};
  }
  if (is_small(f, device)) return "a small call is not worth sorting";
  if (f.slices >= device.threads && f.slices > 1 && (f.width == 1 || !f.index_per_slice)) {
    const bool is_sequential = f.packed_list || f.count <= threshold::short_list;
    return is_sequential ? "each thread updates whole slices in place" : "";
  }
  // Every owner reads all indices, which only a few threads can afford.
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

Choice scatter_heuristic(const Features& f, const DeviceProfile& device) {
  if (device.is_gpu) return gpu_scatter_heuristic(f, device);
  if (const auto why = case_for_direct(f, device); !why.empty()) return {Strategy::direct, why};
  if (!objection(Direction::scatter, Strategy::streamed, f).empty()) {
    return by_rows(Direction::scatter, f);
  }
  if (f.looks_sorted) return {Strategy::scalar, "the indices look sorted"};
  if (f.extent > f.count * threshold::destinations_per_index) {
    return {Strategy::scalar, "few indices into a large destination"};
  }

  const bool is_cached = f.extent * cell_bytes(f) <= device.private_cache_bytes;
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
      objection(Direction::scatter, Strategy::binned, f).empty()) {
    return {Strategy::binned,
            f.has_hot_keys ? "hot destinations are split off, the rest binned to fit in cache"
                           : "binning by destination keeps the updates in cache"};
  }
  return by_rows(Direction::scatter, f);
}

Choice list_heuristic(const DeviceProfile& device) {
  if (device.is_gpu) return {Strategy::team, "adjacent lanes take adjacent columns of a list"};
  return {Strategy::strided, "each member's gradient depends on its whole list"};
}

void size_lists(Choice& choice, const Features& f, const DeviceProfile& device) {
  choice.grain = task_grain(device, f.slices * f.count, row_cost(f));
}

void size_gather(Choice& choice, const Features& f, const DeviceProfile& device) {
  const int64_t rows = f.slices * f.count;
  choice.grain = task_grain(device, rows, row_cost(f));
  choice.word_bytes = choice.strategy == Strategy::strided ? f.element_bytes : word_bytes_for(f);
  choice.lookahead = f.table_bytes > device.private_cache_bytes
                         ? lookahead(lesser(row_bytes(f), threshold::prefetch_row_bytes))
                         : 0;
  choice.bypass_cache = f.packed_list && rows * row_bytes(f) > device.shared_cache_bytes;
}

void size_sort(Choice& choice, const Features& f, const DeviceProfile& device) {
  const int key_bits = std::max(bits_for(f.extent), 1);
  choice.workers = chunk_count(device, f.count, threshold::row_overhead_bytes);
  choice.wide_positions = f.count >= max_uint32 || f.extent >= max_uint32;
  if (f.extent <= threshold::counting_sort_extent &&
      f.extent * choice.workers <= f.count * threshold::counters_per_index) {
    choice.digit_bits = key_bits;
    return;
  }
  const bool long_chunks = f.count / choice.workers >= int64_t{1} << threshold::host_digit_bits;
  const int most_bits = long_chunks ? threshold::host_digit_bits : threshold::small_digit_bits;
  choice.digit_bits = static_cast<int>(divide_up(key_bits, divide_up(key_bits, most_bits)));
}

void size_bins(Choice& choice, const Features& f, const DeviceProfile& device) {
  choice.workers = chunk_count(device, f.count, row_cost(f));
  const int fits_cache = bits_for(device.private_cache_bytes / 2 / cell_bytes(f));
  const int feeds_threads = bits_for(f.extent / (choice.workers * threshold::tasks_per_thread));
  choice.bin_bits =
      std::clamp(std::min(fits_cache, feeds_threads),
                 bits_for(divide_up(f.extent, threshold::max_bins)), threshold::max_bin_bits);
  choice.bypass_cache = f.count * f.element_bytes > device.shared_cache_bytes;
  const int64_t bins = divide_up(f.extent, int64_t{1} << choice.bin_bits);
  choice.tile = lesser(greater(threshold::min_tile, bins * threshold::tile_items_per_bin),
                       divide_up(f.count, choice.workers));
}

void size_scatter(Choice& choice, const Features& f, const DeviceProfile& device) {
  const int64_t rows = f.slices * f.count;
  choice.grain = task_grain(device, rows, row_cost(f));
  const int64_t window = choice.strategy == Strategy::wide ? threshold::wide_prefetch_bytes
                                                           : threshold::prefetch_bytes;
  choice.lookahead =
      device.is_gpu ? 0 : lookahead(lesser(row_bytes(f), threshold::wide_fold_bytes), window);

  choice.fold = fold_kernel_for(choice.strategy, f, device);

  if (choice.strategy == Strategy::direct) {
    choice.workers = chunk_count(device, f.count, threshold::row_overhead_bytes);
    choice.owners = divide_up(lesser(chunk_count(device, rows, row_cost(f)), f.extent), f.slices);
    if (f.extent * row_bytes(f) <= device.private_cache_bytes) choice.lookahead = 0;
  } else if (choice.strategy == Strategy::streamed) {
    choice.workers = lesser(f.slices, chunk_count(device, rows, row_cost(f)));
  } else if (choice.strategy == Strategy::binned) {
    size_bins(choice, f, device);
  } else {
    size_sort(choice, f, device);
  }
}

std::string_view objection_to_direct(const Features& f) {
  if (!f.works_in_place)
    return "a mean, a 16-bit sum or product, or include_self = false cannot be formed in place";
  if (!f.contiguous_rows || !f.even_source)
    return "it needs contiguous rows, evenly spaced in the source";
  if (!f.may_be_direct || (f.may_need_runs && f.index_per_slice))
    return "a list may be longer than one run of 256";
  return {};
}

std::string_view objection_to_atomic(const Features& f) {
  if (!f.has_atomic) {
    return "it needs order = any and elements of 32 or 64 bits, and is for assign and, with "
           "include_self, for a real or integer sum, amin or amax";
  }
  return f.even_source ? "" : "it needs rows that are evenly spaced in the source";
}

}  // namespace

int64_t word_bytes_for(const Features& f) {
  return f.contiguous_rows ? std::clamp(f.alignment, f.element_bytes, max_word_bytes)
                           : f.element_bytes;
}

std::string_view objection(Direction direction, Strategy strategy, const Features& f) {
  if (direction == Direction::lists) {
    const bool is_general = strategy == Strategy::strided || strategy == Strategy::team;
    return is_general ? "" : "this gradient has only the strategies strided and team";
  }
  if (f.must_fold && !folds_groups(strategy))
    return "this call has only the strategies that sort: scalar, narrow, wide, strided and team";
  if (!folds_groups(strategy) && direction == Direction::gather)
    return "it is for scatters and gradients";
  if (strategy == Strategy::atomic) return objection_to_atomic(f);
  const bool by_cells = strategy == Strategy::streamed || strategy == Strategy::binned;
  if (strategy == Strategy::direct) return objection_to_direct(f);
  if ((by_cells || strategy == Strategy::scalar) && f.width > 1) {
    return "it needs one element per index, and these are rows";
  }
  if (by_cells && !(f.even_source && f.even_destination)) {
    return "the source, and the elements that the indices can reach, must each form one evenly "
           "spaced list";
  }
  if (by_cells && f.count >= max_uint32) return "it counts in 32 bits";
  if (strategy == Strategy::binned && f.extent > threshold::max_bins << threshold::max_bin_bits) {
    return "the destination has too many elements";
  }
  if ((strategy == Strategy::narrow || strategy == Strategy::wide) && !f.contiguous_rows) {
    return "it needs contiguous rows";
  }
  const bool is_narrow = direction == Direction::gather
                             ? row_bytes(f) <= threshold::narrow_gather_bytes
                             : f.width <= threshold::narrow_scatter_width;
  if (strategy == Strategy::narrow && !is_narrow) return "the rows are too long";
  return {};
}

Choice choose(Direction direction, const Features& features, const DeviceProfile& device,
              Strategy forced) {
  Choice choice{forced, "forced"};
  if (forced == Strategy::automatic) {
    choice = direction == Direction::gather    ? gather_heuristic(features, device)
             : direction == Direction::scatter ? scatter_heuristic(features, device)
                                               : list_heuristic(device);
  } else if (const auto why = objection(direction, forced, features); !why.empty()) {
    throw ArgumentError(text("strategy ", name_of(forced), " is not legal here: ", why));
  }
  choice.by_teams = choice.strategy == Strategy::team || choice.strategy == Strategy::atomic ||
                    (device.is_gpu && folds_groups(choice.strategy));
  switch (direction) {
    case Direction::gather: size_gather(choice, features, device); break;
    case Direction::scatter: size_scatter(choice, features, device); break;
    case Direction::lists: size_lists(choice, features, device); break;
  }
  return choice;
}

}  // namespace strew::detail
