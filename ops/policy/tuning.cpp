#include "ops/policy/tuning.hpp"

#include <numeric>

namespace strew::detail {

std::span<const int64_t> values_of(Knob knob) {
  static const std::map<Knob, std::vector<int64_t>> values = [] {
    std::vector<int64_t> strategies(names_of(Strategy{}).size() - 1);
    std::iota(strategies.begin(), strategies.end(), 1);
    return std::map<Knob, std::vector<int64_t>>{
        {Knob::strategy, strategies},
        {Knob::tasks, {1, 2, 8, 32}},
        {Knob::lookahead, {0, 4, 8, 16, 32, 64}},
        {Knob::bypass_cache, {0, 1}},
        {Knob::bin_bits, {4, 8, 10, 12, 13, 14, 15, 16}},
        {Knob::digit_bits, {8, 11, 16, 22}},
        {Knob::team_size, {32, 64, 128, 256, 512, 1024}},
        {Knob::per_lane, {1, 2, 4, 8}},
    };
  }();
  return values.at(knob);
}

ProblemClass& ProblemClass::add_exact(std::string_view what, int64_t value) {
  flag(what, true).name_.append("=").append(std::to_string(value));
  return *this;
}

ProblemClass& ProblemClass::add_log2(std::string_view what, int64_t size) {
  flag(what, true).name_.append("=2^").append(std::to_string(bits_for(size)));
  return *this;
}

ProblemClass& ProblemClass::flag(std::string_view what, bool holds) {
  if (holds) name_.append(" ").append(what);
  return *this;
}

void Knobs::look_up(const std::string& problem) {
  if (const auto record = tuning_->records.find(problem); record != tuning_->records.end()) {
    settings_ = &record->second;
    ++tuning_->uses;
  }
  if (tuning_->choice_points == nullptr) return;
  choice_point_ = tuning_->choice_points->size();
  tuning_->choice_points->push_back({problem});
}

int64_t Knobs::pick_tuned(Knob knob, int64_t standard,
                          const std::function<bool(int64_t)>& is_legal) const {
  const bool is_set = are_tuned() && settings_->contains(knob) && is_legal(settings_->at(knob));
  const int64_t picked = is_set ? settings_->at(knob) : standard;
  if (tuning_->choice_points != nullptr) {
    for (const int64_t value : values_of(knob)) {
      if (value != picked && is_legal(value))
        tuning_->choice_points->at(choice_point_).alternatives[knob].push_back(value);
    }
  }
  return picked;
}

}  // namespace strew::detail
