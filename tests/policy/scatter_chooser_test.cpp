#include "ops/policy/scatter_chooser.hpp"

#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

/// Answers from a table, and notes what it was asked.
struct KnownFacts final : ScatterFacts {
  Features describe(ScatterInput input) override {
    asked.push_back(input);
    Features described = features;
    described.has_only_groups = input == ScatterInput::groups;
    if (input == ScatterInput::indices) return described;
    described.count *= described.slices;
    described.extent *= std::exchange(described.slices, 1);
    described.index_per_slice = false;
    return described;
  }
  bool prove_short_lists() override {
    ++proofs;
    return has_short_lists;
  }

  /// "STRATEGY: WHOLE REASON"
  std::string decide(const DeviceProfile& device = {.threads = 2},
                     Strategy forced = Strategy::automatic) {
    const ScatterChoice choice = choose_scatter(*this, device, forced);
    EXPECT_EQ(choice.input, asked.back());
    return text(
        name_of(choice.strategy), ": ",
        Decision{.reason = choice.reason, .facts_found = choice.facts_found}.whole_reason());
  }

  Features features{.count = 4'000'000, .extent = 1'000'000, .width = 3, .works_in_place = true};
  bool has_short_lists = true;
  std::vector<ScatterInput> asked;
  int proofs = 0;
};

TEST(ScatterChooser, CountsTheIndicesOnlyIfThatDecidesAndSaysWhatItFound) {
  KnownFacts facts;
  EXPECT_TRUE(facts.decide().starts_with("direct: "));
  EXPECT_EQ(facts.proofs, 0);
  facts.features.long_list = Likelihood::possible;
  EXPECT_TRUE(facts.decide().starts_with("direct: "));
  EXPECT_EQ(facts.proofs, 0);
  facts.features.extent = 100'000'000;  // too many rows for each to have a counter
  EXPECT_TRUE(facts.decide().starts_with("direct: "));
  EXPECT_EQ(facts.proofs, 1);
  facts.has_short_lists = false;
  EXPECT_EQ(facts.decide(),
            "narrow: a count of the indices could not rule out a list of more than 256; short "
            "contiguous rows fit in registers");
  EXPECT_THROW(facts.decide({}, Strategy::direct), ArgumentError);
}

TEST(ScatterChooser, SaysWhyItTakesAPlansGroups) {
  KnownFacts facts;
  facts.grouped = Grouped::by_plan;
  facts.features.planned = Planned::groups;
  facts.features.reduce = Reduce::assign;
  facts.features.extent = 100'000;
  EXPECT_EQ(facts.decide(),
            "narrow: the indices are grouped already; a plan knows the last of each list");
  EXPECT_EQ(facts.asked.back(), ScatterInput::groups);
}

TEST(ScatterChooser, NeverSortsWhatIsGroupedAlready) {
  for (const Grouped grouped : {Grouped::by_plan, Grouped::for_winners, Grouped::without_indices}) {
    KnownFacts facts;
    facts.grouped = grouped;
    EXPECT_EQ(facts.decide({}, Strategy::wide), "wide: forced");
    EXPECT_EQ(facts.asked, std::vector{ScatterInput::groups});
    facts.features.width = 100;
    facts.decide({.threads = 128});
    EXPECT_EQ(facts.asked.back(), ScatterInput::groups);
  }
}

TEST(ScatterChooser, SaysThatSlicesWereMerged) {
  KnownFacts facts;
  facts.features = {.slices = 2, .count = 4'000'000, .extent = 4'000'000, .index_per_slice = true};
  EXPECT_TRUE(facts.decide().starts_with(
      "binned: each slice has its own indices, so all were merged into one list; "));
  EXPECT_TRUE(facts.decide(two_gpus[0], Strategy::binned)
                  .starts_with("team: the forced strategy is for CPUs"));
}

}  // namespace
}  // namespace strew::test
