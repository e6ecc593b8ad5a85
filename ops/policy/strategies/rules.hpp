#pragma once

// Each strategy has one file, which says when it is legal, when it is preferred, and how it is
// sized.

#include "ops/policy/chooser.hpp"
#include "ops/policy/tasks.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {

/// A problem on a device.
struct Workload {
  const Features& f;
  const DeviceProfile& device;

  /// How many threads it can keep busy.
  [[nodiscard]] int64_t threads() const {
    return chunk_count(device, f.slices * f.count, f.row_cost());
  }
  [[nodiscard]] bool is_small() const { return threads() == 1; }
  /// Whether an accumulator for each destination fits in one thread's cache.
  [[nodiscard]] bool is_cached() const {
    return f.extent * f.width * f.accumulator_bytes() <= device.private_cache_bytes;
  }

  [[nodiscard]] int64_t grain(const Knobs& knobs) const {
    return task_grain(device, f.slices * f.count, f.row_cost(), knobs);
  }
  /// How many steps ahead to prefetch, to keep `window` bytes in flight.
  [[nodiscard]] int64_t lookahead(const Knobs& knobs, bool is_wanted, int64_t bytes_per_step,
                                  int64_t window = threshold::prefetch_bytes) const {
    const int64_t rows =
        is_wanted ? std::clamp<int64_t>(window / bytes_per_step, 2, threshold::prefetch_rows) : 0;
    return knobs.pick(Knob::lookahead, rows, 0, threshold::prefetch_rows);
  }
  [[nodiscard]] bool bypasses_cache(const Knobs& knobs, int64_t written_bytes) const {
    return knobs.pick(Knob::bypass_cache, written_bytes > device.shared_cache_bytes ? 1 : 0) != 0;
  }
};

/// The rules of a strategy for scatters that does not sort.
struct StrategyRules {
  /// Why it cannot run the problem; empty if it can.
  std::string_view (*why_illegal)(const Features& f);
  /// Why it should run a problem that it can run; empty if it should not.
  std::string_view (*preference)(const Workload& work);
  /// Sets its parameters.
  void (*size)(const Workload& work, const Knobs& knobs, Choice& choice);
};

extern const StrategyRules atomic_rules, binned_rules, chunked_rules, direct_rules, streamed_rules;

/// Why the strategy should run the problem; empty if it should not, or cannot.
std::string_view reason_for(Strategy strategy, const Workload& work);

/// What `binned`, `chunked` and `streamed` need of their operands.
inline std::string_view why_not_a_list(const Features& f, Spacing least_regular) {
  if (f.source <= least_regular && f.every_key_is_a_row) return {};
  return "the source, and the elements that the indices can reach, must each form one evenly "
         "spaced list";
}
inline constexpr std::string_view needs_scalars =
    "it needs one element per index, and these are rows";
inline constexpr std::string_view needs_narrow_keys = "it numbers the rows in 31 bits";

/// `scalar`, `narrow`, `wide`, `strided` and `team`, which are told apart by the shape of a row.
/// They move the rows of a gather, and fold those of a scatter after a sort.
namespace by_rows {

std::string_view why_illegal(Direction direction, Strategy strategy, const Features& f);
/// The one that suits the rows.
Choice choose(Direction direction, const Workload& work);
/// Why a plan's groups are better than any strategy that does not sort; empty if they are not.
std::string_view reason_for_planned_groups(const Workload& work);
void size(Direction direction, const Workload& work, const Knobs& knobs, Choice& choice);

}  // namespace by_rows
}  // namespace strew::detail
