#pragma once

// Finding the fastest settings for one step.

#include "framework/batch/deck/deck.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {

struct TuningResult {
  Records records{};  ///< only for problem classes that no earlier step had
  int candidates = 0;
  double heuristic = 0;  ///< seconds
  double tuned = 0;
  std::vector<std::string> rejections{};
  bool changed_bits = false;  ///< a candidate changed a result that must be reproducible
};

/// Tries one knob at a time, and adds what it finds to the context's tuning, which must exist.
/// It leaves the step's results in place.
TuningResult search_settings(Context& context, const Step& step, const Prepared& prepared);

}  // namespace strew::detail
