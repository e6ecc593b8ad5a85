// `direct`: each thread owns a range of rows, and applies their contributions in source order.

#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace direct {

/// `workers` take ranges of slices, and in each of these, `owners` take ranges of rows.
struct Division {
  int64_t workers;
  int64_t owners;
  int64_t joint_slices;
  int64_t row_bytes;  ///< bytes that one pass updates per index
};

static Division divide(const Workload& work) {
  const Features& f = work.f;
  const int64_t threads = work.threads();
  // The columns of a row that is not contiguous count as slices.
  const int64_t slices = f.slices * (f.contiguous_rows ? 1 : f.width);
  const int64_t joint = f.index_per_slice ? 1 : min(slices, threshold::joint_slices);
  const int64_t workers = slices > joint && slices >= threads ? threads : divide_up(slices, joint);
  return {workers, std::clamp<int64_t>(threads / workers, 1, f.extent), joint,
          joint * (f.contiguous_rows ? f.row_bytes() : f.element_bytes)};
}

/// Whether it has, or can afford, a counter for each row, to detect where runs end.
static bool can_end_runs(const Features& f) {
  return !f.works_in_place || f.extent <= f.count * threshold::lengths_per_index;
}

static std::string_view why_illegal(const Features& f) {
  if (f.extent > INT32_MAX) return needs_narrow_keys;
  if (f.source == Spacing::irregular)
    return "it needs rows whose spacing in the source soon repeats";
  if (f.may_need_runs() && !can_end_runs(f) &&
      (f.long_list == Likelihood::likely || f.index_per_slice))
    return "a list may be longer than one run of 256, in a sparse update";
  return {};
}

/// Whether one of these owners would be left with much more than its share of the contributions.
static bool is_too_skewed(const Workload& work, int64_t owners, bool suits_bins) {
  const Features& f = work.f;
  // The additions to a dominant key also form one dependency chain. Even so, that is faster than a
  // sort, or than binning several large slices one by one.
  const bool has_groups = f.looks_sorted || (f.is_grouped() && f.width > 1 && f.contiguous_rows);
  const bool bins_well = suits_bins && (f.slices == 1 || work.is_cached());
  if (f.skew == Skew::dominant && (has_groups || bins_well)) return true;
  // Assume the worst case: a key's share may be just below that of the next skew class.
  return f.skew != Skew::none && owners > one_in(f.skew >= Skew::hot ? Skew::dominant : Skew::hot);
}

static std::string_view preference(const Workload& work) {
  const Features& f = work.f;
  const bool has_short_rows = f.row_bytes() <= threshold::short_row_bytes;
  const bool can_afford_copy = !f.is_sparse() && has_short_rows && f.every_key_is_a_row;
  if (!f.works_in_place && !can_afford_copy) return {};
  if (work.is_small() && (f.works_in_place || f.count < threshold::sampled_count))
    return "a small call is not worth sorting";
  const Division division = divide(work);
  const bool suits_bins = !reason_for(Strategy::binned, work).empty();
  if (is_too_skewed(work, division.owners, suits_bins)) return {};
  if (division.owners == 1 && f.slices > division.joint_slices &&
      (f.width == 1 || !f.index_per_slice)) {
    const bool is_sequential =
        f.packed_list || f.source == Spacing::by_corners || f.count <= threshold::short_list;
    const bool fits = f.works_in_place || f.is_banded() || work.is_cached();
    return is_sequential && fits ? "each thread updates whole slices" : "";
  }
  if (f.index_per_slice || (!f.contiguous_rows && f.width > threshold::joint_slices)) return {};

  // Several owners may read each block of indices. Binning avoids that but copies every row, so
  // longer rows justify more redundant reads.
  const double readers = 1 + f.spread * static_cast<double>(division.owners - 1);
  const int64_t most_readers =
      suits_bins && f.planned != Planned::segments
          ? min(threshold::owners_per_block + division.row_bytes / threshold::row_bytes_per_owner,
                threshold::most_owners_per_block)
          : threshold::most_owners_per_block;
  if (readers > static_cast<double>(most_readers)) return {};
  const bool is_scalar = division.row_bytes == f.element_bytes && f.source == Spacing::even;
  if (f.looks_sorted && (f.skew != Skew::none || f.count > f.extent * threshold::sorted_mean_list ||
                         (is_scalar && !f.works_in_place))) {
    return {};
  }
  const bool has_few_indices =
      f.extent >= f.count * (f.width == 1 ? threshold::destinations_per_index : 1);
  // Scattered scalars that need a copy and counters must fit in the private caches, or `binned` is
  // faster.
  const int64_t cache = f.works_in_place || f.is_banded()
                            ? work.device.shared_cache_bytes
                            : work.device.private_cache_bytes * division.owners / 2;
  const bool band_is_cached =
      f.spread * static_cast<double>(f.extent * division.row_bytes) <= static_cast<double>(cache);
  if (!has_few_indices && !(is_scalar ? band_is_cached : has_short_rows)) return {};
  return f.is_banded() ? "the indices are banded, so each thread reads only those near its own rows"
                       : "each thread updates a range of rows";
}

static void size(const Workload& work, const Knobs& knobs, Choice& choice) {
  const auto& [f, device] = work;
  const Division division = divide(work);
  choice.grain = work.grain(knobs);
  choice.workers = division.workers;
  choice.owners = division.owners;
  choice.joint_slices = division.joint_slices;
  choice.surveys = division.owners > 1 && f.is_banded() && !f.index_per_slice;
  choice.has_runs = f.may_need_runs() && can_end_runs(f);
  // With many contributions to few rows, owners would suffer false sharing at the ends of their
  // ranges, so they work on private copies.
  choice.copies_rows = !f.works_in_place || (division.owners > 1 && f.every_key_is_a_row &&
                                             f.count >= f.extent * threshold::copied_mean_list);
  choice.rows_are_cached =
      f.extent / division.owners * division.row_bytes <= device.private_cache_bytes;
  // 32-bit counters beat bytes if they stay in cache and each is used a few times.
  const int64_t rows = f.extent / (f.is_banded() ? 1 : division.owners);
  constexpr int64_t least_uses = 4;
  constexpr double usable_cache = 0.75;  // the indices and the source pass through the rest
  const double band_bytes =
      f.spread * static_cast<double>(rows * (division.row_bytes + bytes_of<std::uint32_t>));
  choice.counts_in_words =
      f.count >= least_uses * f.extent &&
      band_bytes <= usable_cache * static_cast<double>(device.private_cache_bytes);
  choice.lookahead = work.lookahead(knobs, !choice.rows_are_cached || division.owners > 1,
                                    min(f.row_bytes(), threshold::wide_fold_bytes));
}

}  // namespace direct

const StrategyRules direct_rules{direct::why_illegal, direct::preference, direct::size};

int64_t planned_owners(Features f, const DeviceProfile& device) {
  // A plan does not know the row shape yet, so assume the most common: three doubles.
  f.element_bytes = bytes_of<double>;
  f.width = 3;
  f.works_in_place = true;
  f.planned = Planned::segments;
  return reason_for(Strategy::direct, {f, device}).empty() ? 0 : direct::divide({f, device}).owners;
}

}  // namespace strew::detail
