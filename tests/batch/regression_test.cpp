// --expect, strew diff, JUnit reports, and what an output says of its origin.

#include <nlohmann/json.hpp>

#include "framework/io/dataset/listing.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using Regression = Sandbox;

TEST_F(Regression, EveryResultIsComparedWithAnEarlierOutput) {
  const std::string steps = lookup("a", "[1.0, 2.0, 3.0]", "[0, 1, 2]") +
                            lookup("hidden", "'a'", "[0]", "save = false") +
                            lookup("g", "'a'", "[1]", "grad = [4.0]");
  ASSERT_EQ(run(steps, "--output golden.h5").code, 0);
  EXPECT_EQ(run(steps, "--expect golden.h5").code, 0);

  const std::string changed = "--expect golden.h5 --set a.input=[1.25,2,3.5]";
  const Run moved = run(steps, changed);
  EXPECT_EQ(moved.code, 1);
  EXPECT_TRUE(mentions(
      moved.err,
      "golden.h5:/a: 2 of 3 elements differ; the worst, at position 2, is 3.5, expected 3"));
  EXPECT_EQ(run(steps, changed + " --abs 0.5").code, 0);
  EXPECT_EQ(run(steps, changed + " --abs 0.5 --set a.tolerance.ulp=1").code, 1);
  EXPECT_TRUE(mentions(run(steps, "--expect golden.h5 --set g.grad=[5]").err,
                       "golden.h5:/g/input: 1 of 3"));

  const Run added = run(steps + lookup("new", "[1]", "[0]"), "--expect golden.h5");
  EXPECT_EQ(added.code, 1);
  EXPECT_TRUE(mentions(added.err, "the file has no /new"));
  EXPECT_EQ(run(steps, "--expect gone.h5").code, 3);
  EXPECT_TRUE(mentions(run(steps, "--expect out.h5").err, "the run reads that file"));
}

TEST_F(Regression, DiffNamesEveryKindOfDifference) {
  store("a.h5", {{"same", longs({1})},
                 {"g/values", make(DType::float32, {2, 2}, {1, 2, 3, 100.5})},
                 {"shape", longs({1, 2})},
                 {"type", longs({1})},
                 {"extra", longs({1})}});
  store("b.h5", {{"same", longs({1})},
                 {"g/values", make(DType::float32, {2, 2}, {1, 2.25, 3, 100})},
                 {"shape", longs({1})},
                 {"type", floats({1})},
                 {"lost", longs({1})}});
  const Run all = strew("diff a.h5 b.h5");
  EXPECT_EQ(all.code, 1);
  EXPECT_EQ(
      all.out,
      "/extra: it is missing from b.h5\n"
      "/g/values: 2 of 4 elements differ; the worst, at position [1, 1], is 100.5, expected 100\n"
      "/lost: it is missing from a.h5\n"
      "/shape: the shape is [2], expected [1]\n"
      "/type: the type is int64, expected float32\n"
      "datasets: 1 equal, 5 different\n");
  EXPECT_TRUE(mentions(strew("diff a.h5:/g b.h5 --rel 0.01").out,
                       "1 of 4 elements differ; the worst, at position [0, 1]"));
  EXPECT_TRUE(mentions(strew("diff a.h5:/g b.h5 --ulp 0").out,
                       "2 of 4 elements differ; the worst, at position [0, 1]"));
  for (const auto& [arguments, code] :
       std::vector<std::pair<std::string, int>>{{"a.h5 a.h5", 0},
                                                {"a.h5:/g/ b.h5:/g --abs 0.25 --rel 0.003", 0},
                                                {"a.h5:/extra b.h5:/lost", 0},
                                                {"a.h5:/extra b.h5", 1},
                                                {"a.h5:/g b.h5:/same", 1},
                                                {"a.h5 b.h5 --ulp 1 --abs 1", 2},
                                                {"a.h5 b.h5 --rel nan", 2},
                                                {"a.h5 b.h5 --junit b.h5", 2},
                                                {"a.h5:/typo b.h5:/typo", 3},
                                                {"a.h5 gone.h5", 3}}) {
    EXPECT_EQ(strew("diff " + arguments).code, code) << arguments;
  }
}

TEST_F(Regression, DiffFindsAnElementInALaterBlock) {
  const std::string table = "{ shape = [2, 5000000], dtype = 'int8' }";
  const std::string step = "[[step]]\nname = 'x'\nop = 'put'\nindex = [9999998]\ninput = " + table;
  ASSERT_EQ(run(step + "\nsrc = 1", "--output one.h5").code, 0);
  ASSERT_EQ(run(step + "\nsrc = 2").code, 0);
  EXPECT_TRUE(mentions(strew("diff one.h5 out.h5").out,
                       "1 of 10000000 elements differ; the worst, at position [1, 4999998]"));
}

TEST_F(Regression, JunitHasACaseForEachStepAndKeepsTextAsText) {
  EXPECT_EQ(
      run(lookup("<a> & \"é\"", "[1]", "[0]") + lookup("wrong", "[1]", "[0]", "expect = [2]") +
              lookup("bad", "\"\\u0001.h5:/x\"", "[0]") + lookup("after", "'bad'", "[0]"),
          "--junit j.xml")
          .code,
      3);
  const std::string xml = read("j.xml");
  EXPECT_TRUE(mentions(xml, "tests=\"4\" failures=\"1\" errors=\"1\" skipped=\"1\""));
  EXPECT_TRUE(mentions(xml, "name=\"&lt;a> &amp; &quot;é&quot;\""));
  EXPECT_TRUE(mentions(xml, "<failure message=\"1 of 1 elements differ"));
  EXPECT_TRUE(mentions(xml, "<error message=\"?.h5:/x"));
  store("odd.h5", {{"\xff", longs({1})}});
  EXPECT_EQ(strew("diff odd.h5 odd.h5 --junit j.xml").code, 0);
  EXPECT_TRUE(mentions(read("j.xml"), "name=\"/\uFFFD\""));
  EXPECT_EQ(run(lookup("\uFFFE-\uFFFF", "[1]", "[0]"), "--junit j.xml").code, 0);
  EXPECT_TRUE(mentions(read("j.xml"), "name=\"\uFFFD-\uFFFD\""));
}

TEST_F(Regression, AStoredDeckFindsAFolderWhoseNameIsNotUtf8) {
  const std::string latin1 = "caf\xe9 100%";
  std::filesystem::create_directory(folder_ / latin1);
  store(latin1 + "/in.h5", {{"x", floats({4, 5})}});
  write(latin1 + "/deck.toml", lookup("a", "'in.h5:/x'", "[1]"));
  const std::string set = text(" --set 'a.input=", (folder_ / latin1).string(), "/in.h5:/x'");
  for (const std::string& flags : {std::string(), set}) {
    ASSERT_EQ(strew(text("run '", latin1, "/deck.toml' --output out.h5", flags)).code, 0);
    write("again.toml", attribute("deck"));
    EXPECT_EQ(strew("run again.toml --expect out.h5").code, 0);
  }
}

TEST_F(Regression, AnOutputRecordsWhereItCameFrom) {
  store("in.h5", {{"x", floats({4, 5})}});
  ASSERT_EQ(run(lookup("a", "'in.h5:/x'", "[0]") +
                    lookup("b", "[0.1, 1e-320, -0.0, inf]", "[0, 1, 2, 3]"),
                "--set a.index=[1]", "SLURM_JOB_ID=4711")
                .code,
            0);
  EXPECT_EQ(attribute("strew_version"), std::to_string(STREW_VERSION_MAJOR) + "." +
                                            std::to_string(STREW_VERSION_MINOR) + "." +
                                            std::to_string(STREW_VERSION_PATCH));
  EXPECT_EQ(attribute("backend"), backend);
  EXPECT_EQ(attribute("slurm_job_id"), "4711");
  const auto report = nlohmann::json::parse(attribute("report"));
  EXPECT_EQ(attribute("device"), report["device"]);
  EXPECT_EQ(attribute("strew_commit"), report["commit"]);
  EXPECT_TRUE(mentions(strew("info").out, "\ncommit: " + attribute("strew_commit") + "\n"));
  EXPECT_GT(report["steps"][0]["seconds"], 0);
  EXPECT_TRUE(report["steps"][0]["strategy"].is_string());

  EXPECT_TRUE(mentions(attribute("deck"), "order = 'fixed'"));
  std::filesystem::create_directory(folder_ / "elsewhere");
  write("elsewhere/again.toml", attribute("deck"));
  EXPECT_EQ(strew("run elsewhere/again.toml --expect out.h5").code, 0);
  EXPECT_TRUE(holds(output("a"), {5}));
}

TEST_F(Regression, ArrayTasksGetWholeChains) {
  const std::string steps = lookup("a", "[1]", "[0]") + lookup("b", "[2]", "[0]") +
                            lookup("c", "[0]", "[0]") + lookup("joined", "'a'", "'c'") +
                            lookup("d", "[4]", "[0]") + lookup("e", "[2]", "[0]", "expect = 'b'");
  const std::vector<std::vector<std::string>> expected{
      {"/a", "/c", "/joined"}, {"/b", "/e"}, {"/d"}, {}};
  for (int k = 0; k < 4; ++k) {
    ASSERT_EQ(run(steps, text("--shard ", k, "/4")).code, 0);
    std::vector<std::string> saved;
    for (const auto& entry : datasets_below({folder_ / text("out.", k, "-of-4.h5"), "/"}))
      saved.push_back(entry.first);
    EXPECT_EQ(saved, expected[k]);
  }
  for (const char* bad : {"4/4", "-1/4", "/4", "1", "0/0", "''", "1/2x"})
    EXPECT_EQ(run(steps, text("--shard ", bad)).code, 2) << bad;
}

}  // namespace
}  // namespace strew::test
