#include "ops/policy/scatter_chooser.hpp"

namespace strew::detail {
namespace {

bool takes_indices_per_slice(Strategy strategy, const Features& f) {
  return strategy == Strategy::streamed || strategy == Strategy::direct ||
         strategy == Strategy::atomic || (strategy == Strategy::chunked && f.is_exact());
}

/// Chooses a strategy, and chooses again if it turns out to need another input or to be illegal.
class ScatterChooser {
 public:
  ScatterChooser(ScatterFacts& facts, const DeviceProfile& device, Strategy forced)
      : facts_(facts), device_(device), forced_(forced) {}

  ScatterChoice decide() {
    choose_for(first_input());
    if (is_forced()) forced_ = choice_.strategy;  // a GPU replaces a CPU-only strategy
    const std::string_view first_reason = choice_.reason;

    if (features_.index_per_slice && !takes_indices_per_slice(choice_.strategy, features_) &&
        !prefers_groups()) {
      note("each slice has its own indices, so all were merged into one list");
      choose_for(ScatterInput::one_list);
    }
    if (choice_.strategy == Strategy::direct && features_.may_need_runs() && !choice_.has_runs &&
        !facts_.prove_short_lists()) {
      note("a count of the indices could not rule out a list of more than 256");
      features_.long_list = Likelihood::likely;
      choice_ = choose(Direction::scatter, features_, device_, forced_);
    }
    if (prefers_groups()) switch_to_groups();

    if (is_forced()) choice_.reason = first_reason;
    return {choice_, input_,
            is_forced() || choice_.reason == tuned_reason ? FactsFound{} : facts_found_};
  }

 private:
  [[nodiscard]] bool is_forced() const { return forced_ != Strategy::automatic; }

  /// The input to try first: existing groups, unless a strategy that does not sort may be faster.
  ScatterInput first_input() {
    if (facts_.grouped == Grouped::no) return ScatterInput::indices;
    if (facts_.grouped == Grouped::without_indices) return ScatterInput::groups;
    if (is_forced())
      return is_sorting_strategy(forced_) ? ScatterInput::groups : ScatterInput::indices;
    if (facts_.grouped == Grouped::by_plan && facts_.has_strided_keys) return ScatterInput::indices;
    note(facts_.grouped == Grouped::for_winners
             ? "finding the winners has grouped the indices"
             : "in this layout only the plan's groups can be used as they are");
    return ScatterInput::groups;
  }

  /// Whether the choice would sort what is grouped already.
  [[nodiscard]] bool prefers_groups() const {
    return facts_.grouped != Grouped::no && input_ != ScatterInput::groups &&
           is_sorting_strategy(choice_.strategy);
  }

  /// Chooses again, because the grouped problem may have another row shape and need another kernel.
  void switch_to_groups() {
    const Choice earlier = choice_;
    choose_for(ScatterInput::groups);
    const bool adds_a_reason = earlier.strategy == choice_.strategy && !device_.is_gpu &&
                               earlier.reason != choice_.reason && earlier.reason != tuned_reason;
    note(adds_a_reason ? earlier.reason : "the indices are grouped already");
  }

  void choose_for(ScatterInput input) {
    input_ = input;
    features_ = facts_.describe(input);
    choice_ = choose(Direction::scatter, features_, device_, forced_);
  }

  void note(std::string_view fact) { facts_found_.at(fact_count_++) = fact; }

  ScatterFacts& facts_;
  const DeviceProfile& device_;
  Strategy forced_;
  ScatterInput input_ = ScatterInput::indices;
  Features features_;
  Choice choice_;
  FactsFound facts_found_{};
  std::size_t fact_count_ = 0;
};

}  // namespace

ScatterChoice choose_scatter(ScatterFacts& facts, const DeviceProfile& device, Strategy forced) {
  return ScatterChooser(facts, device, forced).decide();
}

}  // namespace strew::detail
