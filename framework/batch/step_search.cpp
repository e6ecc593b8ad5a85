#include "framework/batch/step_search.hpp"

#include <algorithm>
#include <set>

#include "framework/batch/timing.hpp"
#include "framework/core/element.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/tuning_file.hpp"
#include "ops/kernels/map.hpp"

namespace strew::detail {
namespace {

// A candidate is dropped once it takes this many times as long: in its first run, which may
// allocate, and in its second.
constexpr double hopeless_at_first = 10;
constexpr double hopeless = 1.5;
// A smaller gain could be noise.
constexpr double least_gain = 1.03;
constexpr double seconds_per_duel = 0.04;
constexpr int64_t least_rounds = 3;
constexpr int64_t most_rounds = 101;
// In any order, sums may round differently.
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

  Finding run() {
    time_with({});
    for (const Tensor& result : prepared_.results) {
      const Tensor copy = allocate_like("strew::expected", result, Memory::host);
      runtime_.copy_span(copy, result);
      expected_.push_back(copy);
    }
    seconds_ = time_with(best_);
    while (turn_next_knob()) {
    }

    // The winner of many noisy duels looks better than it is, so the verdict is measured anew.
    std::tie(finding_.heuristic, finding_.tuned) = duel({}, best_, 2 * least_rounds + 1);
    if (finding_.tuned > finding_.heuristic) best_ = earlier_;
    bool is_heuristic = true;
    for (const Site& site : sites()) {
      is_heuristic = is_heuristic && best_[site.problem].empty();
      if (!earlier_.contains(site.problem)) finding_.records[site.problem] = best_[site.problem];
    }
    if (is_heuristic) finding_.tuned = finding_.heuristic;
    best_ = earlier_;
    best_.insert(finding_.records.begin(), finding_.records.end());
    time_with(best_);
    return finding_;
  }

 private:
  double time_with(const Records& records) {
    tuning_.records = records;
    return time_once(context_, prepared_);
  }

  std::vector<Site> sites() {
    std::vector<Site> found;
    tuning_.records = best_;
    prepared_.reset();
    tuning_.sites = &found;
    prepared_.run();
    tuning_.sites = nullptr;
    return found;
  }

  /// One setting can lead to other kernels, so the knobs are listed anew each time.
  bool turn_next_knob() {
    for (const Site& site : sites()) {
      if (earlier_.contains(site.problem)) continue;
      for (const auto& [knob, values] : site.alternatives) {
        if (!turned_.emplace(site.problem, knob).second) continue;
        for (const int64_t value : values) consider(site.problem, knob, value);
        return true;
      }
    }
    return false;
  }

  void consider(const std::string& problem, Knob knob, int64_t value) {
    Records candidate = best_;
    candidate[problem][knob] = value;
    ++finding_.candidates;
    try {
      // Otherwise a kernel that wrote nothing would pass for right.
      for (const Tensor& result : prepared_.results) fill_with_minus_one(runtime_, result);
      const double first = time_with(candidate);
      if (const auto complaint = complaint_about_results()) {
        finding_.broke_contract |= step_.options.order == Order::fixed;
        return reject(problem, candidate[problem], *complaint);
      }
      if (first > hopeless_at_first * seconds_ || time_with(candidate) > hopeless * seconds_)
        return;
      const auto wins = [&] {
        const auto [held, tried] = duel(best_, candidate, least_rounds);
        seconds_ = std::min(held, tried);
        return tried * least_gain < held;
      };
      const bool wins_once = wins();
      if (wins_once && wins()) best_ = candidate;
    } catch (const ResourceError& error) {
      reject(problem, candidate[problem], error.what());
    }
  }

  void reject(const std::string& problem, const Settings& settings, const std::string& why) {
    finding_.rejections.push_back(text(record_line(problem, settings), " | ", why));
  }

  [[nodiscard]] std::optional<std::string> complaint_about_results() const {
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

  /// The median times of two sets of records, which take turns so that noise hits both.
  std::pair<double, double> duel(const Records& one, const Records& other, int64_t least) {
    const double affordable = std::min<double>(seconds_per_duel / seconds_ / 2, most_rounds);
    std::vector<double> ones;
    std::vector<double> others;
    for (int64_t round = 0; round < greater(static_cast<int64_t>(affordable), least); ++round) {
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
  std::set<std::pair<std::string, Knob>> turned_;
  Finding finding_;
};

}  // namespace

Finding search_settings(Context& context, const Step& step, const Prepared& prepared) {
  Tuning& tuning = *Runtime::of(context).tuning;
  const Records earlier = tuning.records;
  try {
    return Search(context, step, prepared).run();
  } catch (...) {
    tuning.records = earlier;
    tuning.sites = nullptr;
    throw;
  }
}

}  // namespace strew::detail
