// `scalar`, `narrow`, `wide`, `strided` and `team`, and the sort that their scatters start with.

#include "ops/core/memory.hpp"
#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace by_rows {

/// The team kernel that folds the groups.
static FoldKernel fold_kernel(Strategy strategy, const Workload& work) {
  const auto& [f, device] = work;
  const bool by_shape = strategy == Strategy::team;
  if (f.width == 1 && (by_shape || strategy == Strategy::scalar)) {
    const bool is_staged = f.count >= threshold::staged_count && f.has_staged_kernel;
    return is_staged ? FoldKernel::scalars : FoldKernel::narrow;
  }
  if (!f.has_fast_kernels) return FoldKernel::narrow;
  // 16-byte loads use fewer lanes, so there must be enough work to still fill the device.
  const bool has_words =
      f.width > 1 && f.word_bytes() == max_word_bytes && strategy != Strategy::strided;
  const int64_t words = f.slices * f.count * f.row_bytes() / max_word_bytes;
  if (has_words && (words >= device.threads || f.count >= threshold::many_indices))
    return FoldKernel::aligned;
  if (by_shape ? f.width <= device.warp : strategy != Strategy::wide) return FoldKernel::narrow;
  return f.count < threshold::many_indices ? FoldKernel::wide : FoldKernel::many;
}

static std::string_view reason_for_teams(Direction direction, const Workload& work) {
  const Features& f = work.f;
  if (direction == Direction::gradient) return "adjacent lanes take adjacent columns of a list";
  if (direction == Direction::gather) {
    if (f.width == 1) return "one element per index, and adjacent lanes write adjacent ones";
    if (!f.contiguous_rows) return "rows are strided, so each lane moves elements";
    return f.word_bytes() == max_word_bytes
               ? "rows are aligned, so each lane moves 16 bytes at a time"
               : "rows are not aligned to 16 bytes, so each lane moves smaller words";
  }
  if (f.is_exact()) return "each lane sums one column of a run exactly";
  switch (fold_kernel(Strategy::team, work)) {
    case FoldKernel::scalars: return "one element per index, staged in each team's scratch";
    case FoldKernel::narrow:
      return f.width <= work.device.warp ? "rows fit in a warp, so runs share one"
                                         : "a rare reduction, of which each lane takes one column";
    case FoldKernel::wide: return "rows are wider than a warp, and each lane loads many ahead";
    case FoldKernel::many: return "very many wide rows, of which each lane takes several columns";
    default: return "many aligned rows, of which each lane takes 16 bytes";
  }
}

static void size_sort(const Workload& work, const Knobs& knobs, Choice& choice) {
  const Features& f = work.f;
  const int key_bits = std::max(bits_for(f.extent), 1);
  choice.workers = chunk_count(work.device, f.count, threshold::row_overhead_bytes);
  choice.has_64_bit_positions = f.count >= UINT32_MAX || f.extent >= UINT32_MAX;
  const auto balanced_bits = [&](int64_t most) {
    return divide_up(key_bits, divide_up(key_bits, most));
  };
  const auto is_affordable = [&](int64_t counters) {
    return counters * choice.workers <= f.count * threshold::counters_per_index;
  };
  const bool has_one_pass = f.extent <= threshold::counting_sort_extent && is_affordable(f.extent);
  const bool long_chunks = f.count / choice.workers >= int64_t{1} << threshold::host_digit_bits;
  const int64_t standard = has_one_pass  ? key_bits
                           : long_chunks ? threshold::host_digit_bits
                                         : threshold::small_digit_bits;
  const auto is_legal = [&](int64_t most) {
    return !choice.by_teams && !f.has_only_groups &&
           balanced_bits(most) != balanced_bits(standard) &&
           is_affordable(int64_t{1} << balanced_bits(most));
  };
  choice.digit_bits =
      static_cast<int>(balanced_bits(knobs.pick(Knob::digit_bits, standard, is_legal)));
}

std::string_view why_illegal(Direction direction, Strategy strategy, const Features& f) {
  if (strategy == Strategy::scalar && f.width > 1) return needs_scalars;
  if ((strategy == Strategy::narrow || strategy == Strategy::wide) && !f.contiguous_rows)
    return "it needs contiguous rows";
  const bool is_narrow = direction == Direction::gather
                             ? f.row_bytes() <= threshold::narrow_row_bytes
                             : f.width <= threshold::narrow_scatter_width;
  return strategy == Strategy::narrow && !is_narrow ? "the rows are too long" : "";
}

Choice choose(Direction direction, const Workload& work) {
  const Features& f = work.f;
  if (work.device.is_gpu) return {Strategy::team, reason_for_teams(direction, work)};
  if (direction == Direction::gradient)
    return {Strategy::strided, "each member's gradient depends on its whole list"};
  Choice choice{Strategy::wide, "long contiguous rows fill vector instructions"};
  if (f.width == 1) {
    choice = {Strategy::scalar, f.looks_sorted ? "the indices look sorted"
                                : direction == Direction::scatter && f.is_sparse()
                                    ? "few indices into a large destination"
                                    : "one element per index"};
  } else if (!f.contiguous_rows) {
    choice = {Strategy::strided, "the elements of a row are not adjacent"};
  } else if (by_rows::why_illegal(direction, Strategy::narrow, f).empty()) {
    choice = {Strategy::narrow, "short contiguous rows fit in registers"};
  }
  if (f.is_exact()) choice.reason = "each list is summed exactly after a sort";
  return choice;
}

std::string_view reason_for_planned_groups(const Workload& work) {
  const auto& [f, device] = work;
  if (!f.is_grouped()) return {};
  // Groups read the source out of order, which costs little if it stays in cache.
  const int64_t source_bytes = f.count * f.row_bytes();
  if (f.is_exact()) {
    const bool misses_source =
        !f.is_banded() && f.count > f.extent && source_bytes > device.private_cache_bytes;
    const bool pays = f.planned == Planned::short_groups && !misses_source;
    return pays ? "a plan knows that all lists are short" : "";
  }
  const bool suits_owners = !reason_for(Strategy::direct, work).empty();
  if (f.reduce == Reduce::assign &&
      f.count >= f.extent * (suits_owners ? threshold::grouped_mean_list : 2)) {
    return "a plan knows the last of each list";
  }
  const bool pays = !suits_owners && f.count >= f.extent * threshold::grouped_mean_list &&
                    f.spread * static_cast<double>(source_bytes) <=
                        static_cast<double>(device.shared_cache_bytes) / 4 &&
                    reason_for(Strategy::chunked, work).empty();
  return pays ? "the lists are long, and grouped already" : "";
}

void size(Direction direction, const Workload& work, const Knobs& knobs, Choice& choice) {
  const Features& f = work.f;
  if (direction == Direction::gather)
    choice.word_bytes = choice.strategy == Strategy::strided ? f.element_bytes : f.word_bytes();
  if (direction == Direction::scatter) {
    choice.fold = fold_kernel(choice.strategy, work);
    size_sort(work, knobs, choice);
  }
  if (choice.by_teams) return;
  choice.grain = work.grain(knobs);
  if (direction == Direction::gather) {
    choice.lookahead = work.lookahead(knobs, f.table_bytes > 2 * work.device.private_cache_bytes,
                                      min(f.row_bytes(), threshold::prefetch_row_bytes));
    choice.bypass_cache =
        f.packed_list && work.bypasses_cache(knobs, f.slices * f.count * f.row_bytes());
  } else if (direction == Direction::scatter) {
    const bool is_wide = choice.strategy == Strategy::wide;
    choice.lookahead =
        work.lookahead(knobs, true, min(f.row_bytes(), threshold::wide_fold_bytes),
                       is_wide ? threshold::wide_prefetch_bytes : threshold::prefetch_bytes);
  }
}

}  // namespace by_rows

/// Each element of a strided row costs a cache line, so the copy pays if it reads fewer of those.
bool prefers_packed_table(const Features& f, int64_t table_size, const DeviceProfile& device) {
  const int64_t result_size = f.slices * f.count * f.width;
  return !device.is_gpu && result_size * f.element_bytes > device.private_cache_bytes &&
         table_size <=
             result_size * min(cache_line / f.element_bytes / 2, threshold::destinations_per_index);
}

Choice choose_sort(int64_t count, int64_t extent, const DeviceProfile& device) {
  const Knobs knobs(device, [&] {
    return ProblemClass("sort").add_log2("count", count).add_log2("extent", extent);
  });
  Choice choice{.strategy = Strategy::scalar, .by_teams = device.is_gpu};
  by_rows::size_sort({{.count = count, .extent = extent}, device}, knobs, choice);
  return choice;
}

}  // namespace strew::detail
