#include "framework/batch/spatter/pattern.hpp"
#include "framework/batch/spatter/plain_loop.hpp"
#include "framework/batch/spatter/trace.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using Entries = std::vector<int64_t>;

TEST(SpatterPatterns, EachNotation) {
  const std::tuple<const char*, Entries, std::optional<int64_t>> cases[] = {
      {"UNIFORM:4:3", {0, 3, 6, 9}, std::nullopt},
      {"UNIFORM:2:3:0", {0, 3}, 0},
      {"UNIFORM:2:3:NR", {0, 3}, 6},
      {"MS1:8:4:32", {0, 1, 2, 3, 35, 36, 37, 38}, std::nullopt},
      {"MS1:5:2,3:20", {0, 1, 21, 41, 42}, std::nullopt},
      {"MS1:5:2,3:20,22", {0, 1, 21, 43, 44}, std::nullopt},
      {"LAPLACIAN:1:1:100", {0, 1, 2}, 1},
      {"LAPLACIAN:2:2:100", {0, 100, 198, 199, 200, 201, 202, 300, 400}, 1},
      {" 5, 0 ,7", {5, 0, 7}, std::nullopt},
  };
  for (const auto& [notation, entries, delta] : cases) {
    EXPECT_TRUE(std::ranges::equal(parse_pattern(notation).entries, entries,
                                   std::cmp_equal<std::uint64_t, int64_t>))
        << notation;
    EXPECT_EQ(parse_pattern(notation).delta, delta) << notation;
  }
}

class Spatter : public Sandbox {
 protected:
  Run replay(const std::string& json, const std::string& flags = "") {
    write("trace.json", json);
    return strew("spatter trace.json --seconds 0 " + flags);
  }
};

TEST_F(Spatter, KeysAndTheirDefaults) {
  write("trace.json", R"([{"pattern": [3, 14, 5], "pattern-size": 2, "boundary": 10, "other": 1},
    {"kernel": "MultiScatter", "pattern": "UNIFORM:3:4", "pattern-scatter": [2, 0], "delta": 1,
     "count": 3, "wrap": 2, "nruns": 4}])");
  const std::vector<Trace> traces = read_traces(folder_ / "trace.json");
  EXPECT_EQ(traces.at(0).reads.value().pattern, (Entries{3, 4}));
  EXPECT_EQ((Entries{traces[0].reads->delta, traces[0].count, traces[0].wrap, traces[0].runs}),
            (Entries{8, 1024, 1, 10}));

  std::vector<double> dense{1, 2, 3, 4};
  std::vector<double> sparse(11);
  run_plain_loop(traces.at(1), nullptr, sparse.data(), dense.data(), 0, 1);
  EXPECT_EQ(sparse, (std::vector<double>{2, 4, 2, 0, 0, 0, 0, 0, 1, 3, 1}));
}

TEST_F(Spatter, EveryKernelIsReplayedInSeveralBlocksAndChecked) {
  std::string entries;
  for (const char* kernel : {"gather", "Scatter", "GS", "multigather", "multiscatter"}) {
    for (const auto& [delta, wrap] : {std::pair{0, 1}, {1, 7}, {40, 1}, {3, 40'000}}) {
      entries += text(entries.empty() ? "[" : ",", R"({"kernel": ")", kernel,
                      R"(", "pattern": [9, 0, 4, 4, 30, 1, 2, 3], "pattern-gather": "UNIFORM:8:1",
                      "pattern-scatter": "7,7,0,1,5,4,3,2", "count": 50001, "wrap": )",
                      wrap, R"(, "delta": )", delta, R"(, "delta-scatter": )", delta, "}");
    }
  }
  const Run run = replay(entries + "]");
  EXPECT_EQ(run.code, 0) << run.out << run.err;
  EXPECT_TRUE(mentions(run.out, "19 multiscatter            8        50001"));
  EXPECT_TRUE(mentions(run.out, "checked"));
}

TEST_F(Spatter, ACappedCountIsReported) {
  const std::string huge = R"([{"pattern": "UNIFORM:8:1:NR", "count": 1000000000000}])";
  EXPECT_TRUE(mentions(replay(huge, "--max-memory 1MB").out,
                       "checked, count capped from 1000000000000 by --max-memory"));
  const Run few = replay(huge, "--max-elements 0800");
  EXPECT_TRUE(mentions(few.out, " 100 "));
  EXPECT_TRUE(mentions(few.out, "by --max-elements"));

  const Run far = replay(R"([{"pattern": [0, 1000000000000]}, {"pattern": [0]}])");
  EXPECT_EQ(far.code, 4);
  EXPECT_TRUE(mentions(far.out, "even one iteration needs more"));
  EXPECT_TRUE(mentions(far.out, "checked"));
}

TEST_F(Spatter, AFaultIsNamedAndTheOtherEntriesRun) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"pattern": [8796093022208]})", "set boundary"},
      {"3", "entry 1: it is 3"},
      {"{}", "needs the key pattern"},
      {R"({"pattern": []})", "pattern: the length is 0"},
      {R"({"pattern": [-1]})", "an entry is -1"},
      {R"({"pattern": "1,,2"})", "an entry is ''"},
      {R"({"pattern": "UNIFORM:8"})", "write UNIFORM:"},
      {R"({"pattern": "UNIFORM:99999999999999999999:1"})", "the length is"},
      {R"({"pattern": "MS1:4:1,2:1,2,3"})", "one gap, or one for each"},
      {R"({"pattern": "LAPLACIAN:99:1:99"})", "reaches too far"},
      {R"({"pattern": "uniform:8:1"})", "none of UNIFORM"},
      {R"({"pattern": [0], "count": 1.5})", "count is 1.5"},
      {R"({"pattern": [0], "kernel": "sg"})", "kernel is \"sg\""},
      {R"({"kernel": "gs", "pattern-gather": [0], "pattern-scatter": [0, 1]})", "differ in length"},
      {R"({"kernel": "multigather", "pattern": [0], "pattern-gather": [1]})",
       "pattern-gather is 1"},
  };
  for (const auto& [entry, message] : cases) {
    const Run run = replay(text("[4, ", entry, R"(, {"pattern": [0]}])"));
    EXPECT_EQ(run.code, 3) << entry;
    EXPECT_TRUE(mentions(run.out, "checked"));
    EXPECT_TRUE(mentions(run.err, message));
  }
  for (const char* hopeless : {"[{", "[3, {}]"}) {
    const Run run = replay(hopeless);
    EXPECT_EQ(run.code, 2);
    EXPECT_EQ(run.out, "");
  }
}

TEST_F(Spatter, TheBoundaryAppliesToTheExactEntryBeforeItsRangeIsChecked) {
  write("trace.json", R"([{"pattern": [8796093022208, 18446744073709551615], "boundary": 1000},
    {"pattern": "9007199254740993", "boundary": 1000}])");
  const std::vector<Trace> traces = read_traces(folder_ / "trace.json");
  EXPECT_EQ(traces.at(0).reads.value().pattern, (Entries{208, 615}));
  EXPECT_EQ(traces.at(1).reads.value().pattern, Entries{993});
}

}  // namespace
}  // namespace strew::test
