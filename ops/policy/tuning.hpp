#pragma once

// Measured settings that override the heuristics. Code that makes a choice asks its `Knobs`, which
// is enough to make the choice tunable: the tuner records these requests while it runs a call.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ops/core/device.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {

enum class Knob : std::uint8_t {
  strategy,
  tasks,
  lookahead,
  bypass_cache,
  bin_bits,
  digit_bits,
  team_size,
  per_lane,
};

constexpr auto names_of(Knob /*tag*/) {
  return name_list("strategy", "tasks", "lookahead", "bypass_cache", "bin_bits", "digit_bits",
                   "team_size", "per_lane");
}

/// The values worth trying, in rising order. A record may hold any value between the first and the
/// last.
std::span<const int64_t> values_of(Knob knob);

using Settings = std::map<Knob, int64_t>;
/// The settings for each problem class, by its name.
using Records = std::map<std::string, Settings>;

/// A choice that a call made, and the other legal values of each knob that mattered.
struct ChoicePoint {
  std::string problem;
  std::map<Knob, std::vector<int64_t>> alternatives{};
};

struct Tuning {
  Records records{};
  int64_t uses = 0;                                   ///< how often a record has been found
  std::vector<ChoicePoint>* choice_points = nullptr;  ///< if set, every choice is added to it
};

/// The name of a class of problems. Stored records are found by it, so it must never change.
class ProblemClass {
 public:
  explicit ProblemClass(std::string_view kind) : name_(kind) {}

  ProblemClass& add_exact(std::string_view what, int64_t value);
  /// Sizes up to the same power of two are one class.
  ProblemClass& add_log2(std::string_view what, int64_t size);
  ProblemClass& flag(std::string_view what, bool holds);

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// The tuned settings, if any, for one choice.
class Knobs {
 public:
  /// Untuned knobs: every `pick` returns `standard`.
  Knobs() = default;

  /// `classify()` gives the ProblemClass, and is called only if the device has a tuning.
  template <class Classify>
  Knobs(const DeviceProfile& device, const Classify& classify) : tuning_(device.tuning) {
    if (tuning_ != nullptr) look_up(classify().name());
  }

  [[nodiscard]] bool are_tuned() const { return settings_ != nullptr; }

  /// The recorded value if there is a legal one, and else `standard`.
  template <class IsLegal>
  [[nodiscard]] int64_t pick(Knob knob, int64_t standard, const IsLegal& is_legal) const {
    return tuning_ == nullptr ? standard : pick_tuned(knob, standard, std::cref(is_legal));
  }

  [[nodiscard]] int64_t pick(Knob knob, int64_t standard, int64_t least = 0,
                             int64_t most = INT64_MAX) const {
    return pick(knob, standard, [&](int64_t value) { return least <= value && value <= most; });
  }

 private:
  void look_up(const std::string& problem);
  [[nodiscard]] int64_t pick_tuned(Knob knob, int64_t standard,
                                   const std::function<bool(int64_t)>& is_legal) const;

  Tuning* tuning_ = nullptr;
  const Settings* settings_ = nullptr;
  std::size_t choice_point_ = 0;
};

}  // namespace strew::detail
