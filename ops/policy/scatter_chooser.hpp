#pragma once

// The one place where a scatter's strategy is decided.

#include "ops/core/runtime.hpp"
#include "ops/policy/chooser.hpp"

namespace strew::detail {

/// What the kernels of a scatter read to find each contribution's destination.
enum class ScatterInput : std::uint8_t {
  indices,   ///< the indices, as they are laid out
  one_list,  ///< combined keys that merge slices with their own indices into one list
  groups,    ///< the contributions, grouped by destination before this choice
};

/// Whether the contributions are grouped already, and why. `without_indices` means that there are
/// only groups, as in a fused operator.
enum class Grouped : std::uint8_t { no, by_plan, for_winners, without_indices };

/// What the chooser can ask about a scatter. The functions may make a pass over the indices, so
/// they are called only if their answer matters.
class ScatterFacts {
 public:
  Grouped grouped = Grouped::no;
  bool has_strided_keys = true;  ///< one index addresses the destination, with a single stride

  /// The features of the problem when lowered for this input. The last problem described is the one
  /// that will run.
  virtual Features describe(ScatterInput input) = 0;

  /// Counts the keys of that problem, and is true only if no list exceeds one run.
  virtual bool prove_short_lists() = 0;

 protected:
  ~ScatterFacts() = default;
};

struct ScatterChoice : Choice {
  ScatterInput input = ScatterInput::indices;
  FactsFound facts_found{};
};

/// Throws ArgumentError if `forced` is not legal.
ScatterChoice choose_scatter(ScatterFacts& facts, const DeviceProfile& device,
                             Strategy forced = Strategy::automatic);

}  // namespace strew::detail
