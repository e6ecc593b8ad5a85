#include "ops/policy/chooser.hpp"

#include <algorithm>

#include "ops/core/text.hpp"
#include "ops/policy/cpu_heuristics.hpp"
#include "ops/policy/gpu_heuristics.hpp"
#include "ops/policy/sizing.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

Choice heuristic(Direction direction, const Features& f, const DeviceProfile& device) {
  if (direction == Direction::gather)
    return device.is_gpu ? gpu_gather_heuristic(f) : cpu_gather_heuristic(f);
  if (direction == Direction::scatter)
    return device.is_gpu ? gpu_scatter_heuristic(f, device) : cpu_scatter_heuristic(f, device);
  if (device.is_gpu) return {Strategy::team, "adjacent lanes take adjacent columns of a list"};
  return {Strategy::strided, "each member's gradient depends on its whole list"};
}

bool is_built_for(const DeviceProfile& device, Strategy strategy) {
  if (device.is_gpu) return is_sorting_strategy(strategy) || strategy == Strategy::atomic;
  return !on_gpu || (strategy != Strategy::team && strategy != Strategy::atomic);
}

bool needs_narrower_keys(Strategy strategy, const Features& f) {
  return (strategy == Strategy::direct || strategy == Strategy::streamed) && f.extent > INT32_MAX;
}

ProblemClass class_of(Direction direction, const Features& f) {
  ProblemClass problem(
      name_list("gather", "scatter", "lists")[static_cast<std::size_t>(direction)]);
  problem.add_exact("element", f.element_bytes)
      .add_log2("width", f.width)
      .add_log2("count", f.count);
  problem.add_log2("extent", f.extent).add_log2("slices", f.slices);
  problem.flag("strided", !f.contiguous_rows).flag("spaced", !f.packed_list);
  problem.flag("per-slice", f.index_per_slice).flag("sorted", f.looks_sorted);
  problem.flag("skewed", f.has_frequent_keys).flag("hot", f.has_dominant_key);
  problem.flag("in-place", f.works_in_place).flag("runs", f.may_need_runs);
  problem.flag("planned", f.is_grouped)
      .flag("grouped", f.has_only_groups)
      .flag("any", f.has_atomic && f.is_any_order)
      .flag("exact", f.is_exact);
  return problem;
}

std::string_view why_not_direct(const Features& f) {
  if (!f.works_in_place && !f.works_with_lengths) {
    return "a 16-bit sum or product, an integer mean, or a complex product with "
           "include_self = false cannot be formed in place";
  }
  if (f.works_with_lengths &&
      (f.extent > f.count * threshold::destinations_per_index || f.count >= UINT32_MAX)) {
    return "for a mean, or with include_self = false, it counts every row's list in 32 bits, "
           "so the update must not be sparse";
  }
  if (!f.source_is_periodic) return "it needs rows whose spacing in the source soon repeats";
  if (f.may_need_runs && !can_end_runs_in_place(f) && (f.has_long_list || f.index_per_slice))
    return "a list may be longer than one run of 256, in a complex product or a sparse update";
  return {};
}

std::string_view why_not_atomic(const Features& f) {
  if (!f.has_atomic) {
    return "it needs elements of 32 or 64 bits, and is for an integer sum, amin or amax with "
           "include_self, and with order = any for such a real sum and for assign too";
  }
  return f.source_is_evenly_spaced ? "" : "it needs rows that are evenly spaced in the source";
}

std::string_view why_not_exact(Strategy strategy, const Features& f) {
  if (strategy != Strategy::chunked)
    return "exact sums have only chunked and the strategies that sort";
  if (f.chunking == Chunking::none || row_bytes(f) > threshold::exact_row_bytes)
    return "in exact order it is for sums of short rows, of 32- or 64-bit floats";
  if (!f.source_is_periodic || !f.every_key_is_a_row || f.extent > INT32_MAX) {
    return "the source, and the elements that the indices can reach, must each form one evenly "
           "spaced list, of fewer than 2^31";
  }
  return {};
}

}  // namespace

int64_t word_bytes_for(const Features& f) {
  return f.contiguous_rows ? std::clamp(f.alignment, f.element_bytes, max_word_bytes)
                           : f.element_bytes;
}

std::string_view why_illegal(Direction direction, Strategy strategy, const Features& f) {
  if (direction == Direction::gradient) {
    const bool is_general = strategy == Strategy::strided || strategy == Strategy::team;
    return is_general ? "" : "this gradient has only the strategies strided and team";
  }
  if (f.has_only_groups && !is_sorting_strategy(strategy))
    return "this call has only the strategies that sort: scalar, narrow, wide, strided and team";
  if (!is_sorting_strategy(strategy) && direction == Direction::gather)
    return "it is for scatters and gradients";
  if (f.is_exact && !is_sorting_strategy(strategy)) return why_not_exact(strategy, f);
  if (strategy == Strategy::atomic) return why_not_atomic(f);
  if (needs_narrower_keys(strategy, f)) return "it numbers the rows in 31 bits";
  if (strategy == Strategy::chunked && f.chunking == Chunking::none) {
    return "it is for a real sum or mean or, with include_self, a real amin or amax "
           "or a sum of 32- or 64-bit integers";
  }
  const bool is_streaming = strategy == Strategy::streamed || strategy == Strategy::binned ||
                            strategy == Strategy::chunked;
  if (strategy == Strategy::direct) return why_not_direct(f);
  const bool is_binned = strategy == Strategy::binned;
  if (is_binned && f.width > 1 && !can_bin_rows(f, f.width))
    return "it needs one element per index, or short rows that can be reduced in place";
  if ((is_streaming || strategy == Strategy::scalar) && !is_binned && f.width > 1) {
    return "it needs one element per index, and these are rows";
  }
  if (is_streaming &&
      !((is_binned ? f.source_is_periodic : f.source_is_evenly_spaced) && f.every_key_is_a_row)) {
    return "the source, and the elements that the indices can reach, must each form one evenly "
           "spaced list";
  }
  if (is_streaming && f.count >= UINT32_MAX) return "it counts in 32 bits";
  if (strategy == Strategy::binned && f.extent > threshold::max_bins << threshold::max_bin_bits) {
    return "the destination has too many elements";
  }
  if (strategy == Strategy::chunked && f.extent > threshold::max_chunked_extent) {
    return "the destination has too many elements for each thread to have a copy";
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
  Knobs knobs;
  if (forced == Strategy::automatic) {
    knobs = Knobs(device, [&] { return class_of(direction, features); });
    choice = heuristic(direction, features, device);
    const auto is_legal = [&](int64_t number) {
      const auto strategy = static_cast<Strategy>(number);
      // These keep an accumulator per destination. For a huge destination, even trying them while
      // tuning could exhaust the memory.
      const bool has_accumulators = strategy == Strategy::streamed || strategy == Strategy::chunked;
      return why_illegal(direction, strategy, features).empty() && is_built_for(device, strategy) &&
             !(has_accumulators &&
               features.extent > features.count * threshold::destinations_per_index);
    };
    choice.strategy = static_cast<Strategy>(
        knobs.pick(Knob::strategy, static_cast<int64_t>(choice.strategy), is_legal));
    if (knobs.are_tuned()) choice.reason = tuned_reason;
  } else if (direction == Direction::scatter && !features.is_exact &&
             needs_narrower_keys(forced, features)) {
    choice = {Strategy::strided,
              "the forced strategy is for smaller tables, and this one gives the same bits"};
  } else if (const auto why = why_illegal(direction, forced, features); !why.empty()) {
    throw ArgumentError(text("strategy ", name_of(forced), " is not legal here: ", why));
  } else if (!is_built_for(device, forced)) {
    choice = device.is_gpu
                 ? Choice{Strategy::team,
                          "the forced strategy is for CPUs, and this one gives the same bits"}
                 : Choice{Strategy::strided,
                          "the forced strategy is for GPUs, and this one gives the same bits"};
  }
  choice.by_teams = choice.strategy == Strategy::team || choice.strategy == Strategy::atomic ||
                    (device.is_gpu && is_sorting_strategy(choice.strategy));
  const LaunchSizing size{features, device, knobs};
  switch (direction) {
    case Direction::gather: size.gather(choice); break;
    case Direction::scatter: size.scatter(choice); break;
    case Direction::gradient: size.gradient(choice); break;
  }
  return choice;
}

Choice choose_sort(int64_t count, int64_t extent, const DeviceProfile& device) {
  const Knobs knobs(device, [&] {
    return ProblemClass("sort").add_log2("count", count).add_log2("extent", extent);
  });
  Choice choice{.strategy = Strategy::scalar, .by_teams = device.is_gpu};
  LaunchSizing{{.count = count, .extent = extent}, device, knobs}.sort(choice);
  return choice;
}

}  // namespace strew::detail
