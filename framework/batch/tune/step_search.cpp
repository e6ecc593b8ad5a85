#include "framework/batch/tune/step_search.hpp"

#include <algorithm>
#include <set>

#include "framework/batch/operators/timing.hpp"
#include "ops/core/copy.hpp"
#include "ops/core/element.hpp"
#include "ops/core/text.hpp"
#include "ops/policy/tuning_file.hpp"

namespace strew::detail {
namespace {

// A candidate is dropped if it is this many times slower than the best so far. The limit for its
// first run is looser, because that run may allocate.
constexpr double first_run_slowdown_limit = 10;
constexpr double slowdown_limit = 1.5;
// A smaller gain could be noise.
constexpr double least_gain = 1.03;
constexpr double seconds_per_comparison = 0.04;
constexpr int64_t least_rounds = 3;
constexpr int64_t most_rounds = 101;
// With `order = any`, sums may round differently.
constexpr Distance any_order_tolerance{1e-3, 1e-3};

class Search {
 public:
  Search(Context& context, const Step& step, const Prepared& prepared)
      : context_(context),
        runtime_(Runtime::of(context)),
        tuning_(*runtime_.tuning),
        step_(step),
        prepared_(prepared),
        earlier_(tuning_.records),
        best_(earlier_) {}

  TuningResult run() {
    time_with({});
    for (const Tensor& result : prepared_.results) {
      const Tensor copy = allocate_like("strew::expected", result, Memory::host);
      runtime_.copy_span(copy, result);
      expected_.push_back(copy);
    }
    seconds_ = time_with(best_);
    while (tune_next_knob()) {
    }

    // The winner of many noisy comparisons looks better than it is, so it is timed again.
    std::tie(result_.heuristic, result_.tuned) = compare_times({}, best_, 2 * least_rounds + 1);
    if (result_.tuned > result_.heuristic) best_ = earlier_;
    bool is_heuristic = true;
    for (const ChoicePoint& point : choice_points()) {
      is_heuristic = is_heuristic && best_[point.problem].empty();
      if (!earlier_.contains(point.problem)) result_.records[point.problem] = best_[point.problem];
    }
    if (is_heuristic) result_.tuned = result_.heuristic;
    best_ = earlier_;
    best_.insert(result_.records.begin(), result_.records.end());
    time_with(best_);
    return result_;
  }

 private:
  double time_with(const Records& records) {
    tuning_.records = records;
    return time_once(context_, prepared_);
  }

  std::vector<ChoicePoint> choice_points() {
    std::vector<ChoicePoint> found;
    tuning_.records = best_;
    prepared_.reset();
    tuning_.choice_points = &found;
    prepared_.run();
    tuning_.choice_points = nullptr;
    return found;
  }

  /// Tries every value of the next untried knob; false if none is left. A setting can lead to other
  /// kernels, so the knobs are listed anew each time.
  bool tune_next_knob() {
    for (const ChoicePoint& point : choice_points()) {
      if (earlier_.contains(point.problem)) continue;
      for (const auto& [knob, values] : point.alternatives) {
        if (!tried_knobs_.emplace(point.problem, knob).second) continue;
        for (const int64_t value : values) consider(point.problem, knob, value);
        return true;
      }
    }
    return false;
  }

  void consider(const std::string& problem, Knob knob, int64_t value) {
    Records candidate = best_;
    candidate[problem][knob] = value;
    ++result_.candidates;
    try {
      // Overwrite the results first, or a kernel that wrote nothing would pass for right.
      for (const Tensor& result : prepared_.results) fill_with_minus_one(runtime_, result);
      const double first = time_with(candidate);
      if (const auto complaint = difference_from_expected()) {
        result_.changed_bits |= step_.options.order != Order::any;
        return reject(problem, candidate[problem], *complaint);
      }
      if (first > first_run_slowdown_limit * seconds_ ||
          time_with(candidate) > slowdown_limit * seconds_)
        return;
      const auto wins = [&] {
        const auto [best_time, candidate_time] = compare_times(best_, candidate, least_rounds);
        seconds_ = std::min(best_time, candidate_time);
        return candidate_time * least_gain < best_time;
      };
      const bool wins_once = wins();
      if (wins_once && wins()) best_ = candidate;
    } catch (const ResourceError& error) {
      reject(problem, candidate[problem], error.what());
    }
  }

  void reject(const std::string& problem, const Settings& settings, const std::string& why) {
    result_.rejections.push_back(text(record_line(problem, settings), " | ", why));
  }

  [[nodiscard]] std::optional<std::string> difference_from_expected() const {
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      const DType dtype = expected_[i].dtype();
      const bool may_round = step_.options.order == Order::any && is_real_float(part_type(dtype));
      if (auto found = difference(runtime_.in_memory(prepared_.results[i], Memory::host),
                                  expected_[i], may_round ? any_order_tolerance : Tolerance{})) {
        return found;
      }
    }
    return std::nullopt;
  }

  /// The median times under two sets of records, run alternately so that noise affects both.
  std::pair<double, double> compare_times(const Records& one, const Records& other, int64_t least) {
    const double affordable = std::min<double>(seconds_per_comparison / seconds_ / 2, most_rounds);
    std::vector<double> ones;
    std::vector<double> others;
    for (int64_t round = 0; round < max(static_cast<int64_t>(affordable), least); ++round) {
      ones.push_back(time_with(one));
      others.push_back(time_with(other));
    }
    return {median(ones), median(others)};
  }

  Context& context_;
  Runtime& runtime_;
  Tuning& tuning_;
  const Step& step_;
  const Prepared& prepared_;
  const Records earlier_;
  Records best_;
  double seconds_ = 0;
  std::vector<ConstTensor> expected_;
  std::set<std::pair<std::string, Knob>> tried_knobs_;
  TuningResult result_;
};

}  // namespace

TuningResult search_settings(Context& context, const Step& step, const Prepared& prepared) {
  Tuning& tuning = *Runtime::of(context).tuning;
  const Records earlier = tuning.records;
  try {
    return Search(context, step, prepared).run();
  } catch (...) {
    tuning.records = earlier;
    tuning.choice_points = nullptr;
    throw;
  }
}

}  // namespace strew::detail
