// Exit codes, reports and output files of the real command.

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using Command = Sandbox;
using Files = std::vector<std::string>;

TEST_F(Command, ReportsEveryStepAndKeepsGoingAfterAFailure) {
  const Run result =
      run(lookup("good", "[1.5, 2.5]", "[1]", "expect = [2.5]\nplan = true") +
              lookup("wrong", "'good'", "[0]", "expect = [3.0]") + lookup("bad", "'good'", "[1]") +
              lookup("after", "'bad'", "[0]") + lookup("last", "'wrong'", "[0, 0]"),
          "--report report.json");
  EXPECT_EQ(result.code, 3);
  EXPECT_TRUE(mentions(result.out, "good: index_select float64 [2] -> [1] | "));
  EXPECT_TRUE(mentions(result.out, " GB/s | expect met\n"));
  EXPECT_TRUE(mentions(result.err, "2 of 5 steps failed"));

  const auto report = nlohmann::json::parse(read("report.json"));
  EXPECT_EQ(report["backend"], backend);
  EXPECT_EQ(report["format"], 1);
  Files statuses;
  for (const auto& step : report["steps"]) statuses.push_back(step["status"]);
  EXPECT_EQ(statuses, (Files{"ok", "mismatch", "error", "skipped", "ok"}));
  EXPECT_GT(report["steps"][0]["seconds"], 0);
  EXPECT_EQ(report["steps"][0]["strategy"], on_gpu || emulated_device ? "team" : "scalar");
  EXPECT_TRUE(mentions(report["steps"][0]["reason"], "; planned"));
  EXPECT_TRUE(mentions(report["steps"][1]["error"], "is 2.5, expected 3"));
  EXPECT_TRUE(mentions(report["steps"][2]["error"], "value 1 at position 0"));

  EXPECT_EQ(files(), (Files{"deck.toml", "out.h5.partial", "out.h5.resume", "report.json"}));
  EXPECT_TRUE(holds(output("last", "out.h5.partial"), {2.5, 2.5}));
}

TEST_F(Command, ScalarsAndEmptyLiteralsServeWithAndWithoutAPlan) {
  for (const std::string plan : {"plan = false\n", "plan = true\n"}) {
    const Run result =
        run(text(lookup("a", "2.0", "[0, 0]", "grad = [1, 2]\nsparse = true"), plan,
                 "[[step]]\nname = 'b'\nop = 'masked_select'\ninput = []\nmask = []\n", plan));
    ASSERT_EQ(result.code, 0) << result.err;
    EXPECT_TRUE(holds(output("a/rows"), {0}));
    EXPECT_TRUE(holds(output("a/sums"), {3}));
    EXPECT_EQ(output("b").shape(), Shape{0});
  }
}

TEST_F(Command, AMismatchStillWritesTheOutput) {
  EXPECT_EQ(run(lookup("a", "[1.0]", "[0]", "expect = [1.1]")).code, 1);
  EXPECT_TRUE(holds(output("a"), {1}));
  EXPECT_EQ(run(lookup("a", "[1.0]", "[0]", "expect = [1.1]\ntolerance = { abs = 0.2 }")).code, 0);
}

TEST_F(Command, AnEarlierOutputSurvivesEveryFailure) {
  ASSERT_EQ(run(lookup("a", "[7]", "[0]")).code, 0);
  EXPECT_EQ(run(lookup("a", "[8]", "[0]", "typo = 1")).code, 2);
  const std::string big = lookup("a", "{ shape = [1, 100000], dtype = 'int64' }", "[0]");
  const Run no_room = run(big, "", "ulimit -f 64;");
  EXPECT_EQ(no_room.code, 4);
  EXPECT_TRUE(mentions(no_room.err, "cannot write out.h5: File too large"));
  EXPECT_EQ(files(), (Files{"deck.toml", "out.h5"}));
  EXPECT_EQ(run(lookup("a", "{ shape = [100000000, 100000000], dtype = 'int64' }", "[0]")).code, 4);
  EXPECT_EQ(run(lookup("a", "[8]", "[0]"), "--report /dev/full").code, 4);
  EXPECT_EQ(run(lookup("a", "'gone.h5:/x'", "[0]")).code, 3);
  EXPECT_TRUE(holds(output("a", "out.h5.partial"), {8}));
  EXPECT_TRUE(holds(output("a"), {7}));

  ASSERT_EQ(run(lookup("a", "[9]", "[0]")).code, 0);
  EXPECT_EQ(files(), (Files{"deck.toml", "out.h5"}));
}

TEST_F(Command, NoOutputReplacesAnInput) {
  store("in.h5", {{"x", floats({4})}});
  std::filesystem::create_symlink("in.h5", folder_ / "link.h5");
  for (const char* flags :
       {"--output ./in.h5", "--output link.h5", "--report in.h5", "--output deck.toml",
        "--report out.h5", "--output .", "--output nowhere/out.h5", "--report nowhere/r.json"}) {
    const Run result = run(lookup("a", "'in.h5:/x'", "[0]"), flags);
    EXPECT_EQ(result.code, 2) << flags;
    EXPECT_TRUE(mentions(result.err, "cannot write"));
  }
  EXPECT_TRUE(holds(output("x", "in.h5"), {4}));
}

TEST_F(Command, NoOutputReplacesAnInputBehindAnExternalLink) {
  std::filesystem::copy(from_h5py(), folder_);
  store("linked.h5", {{"x", floats({4})}});
  const std::string step = lookup("a", "'from_h5py.h5:/link'", "[0]", "expect = 'linked.h5:/x'");
  EXPECT_EQ(run(step).code, 0);
  EXPECT_EQ(run(lookup("a", "'from_h5py.h5:/link'", "[0]"), "--output linked.h5").code, 2);
  std::filesystem::copy(from_h5py(), folder_ / "middle.h5");
  EXPECT_EQ(run(lookup("a", "'from_h5py.h5:/onward'", "[0]"), "--output middle.h5").code, 2);
}

TEST_F(Command, AnOutputKeepsItsLinkAndItsPermissions) {
  namespace fs = std::filesystem;
  fs::create_symlink("scratch.h5", folder_ / "out.h5");
  ASSERT_EQ(run(lookup("a", "[1]", "[0]")).code, 0);
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder_ / "scratch.h5", owner_only);
  ASSERT_EQ(run(lookup("a", "[2]", "[0]")).code, 0);
  EXPECT_TRUE(holds(output("a", "scratch.h5"), {2}));
  EXPECT_EQ(fs::status(folder_ / "scratch.h5").permissions(), owner_only);
}

TEST_F(Command, InputsAreBesideTheDeckAndTheOutputInTheWorkingDirectory) {
  std::filesystem::create_directory(folder_ / "données");
  store("données/a:b.h5", {{"g/x", floats({4, 5})}});
  write("données/deck.toml",
        "\xEF\xBB\xBFoutput = 'out.h5'\r\n" + lookup("é \"1\"", "'a:b.h5:/g/x'", "[1]"));
  EXPECT_EQ(strew("run données/deck.toml").code, 0);
  EXPECT_TRUE(holds(output("é \"1\""), {5}));
  EXPECT_EQ(run(lookup("a", "'données/a:b.h5:/g/x'", "[0]", "expect = 'données/a:b.h5:/g/x'"),
                "--set a.index=[0,1]")
                .code,
            0);
}

TEST_F(Command, RepeatsStartFromTheSameOperandsAndLeaveThemAlone) {
  const std::string add =
      "[[step]]\nname = 'sum'\nop = 'index_reduce'\ninput = 'base'\nindex = [0, 0]\nsrc = "
      "1\nrepeat = 3\n";
  ASSERT_EQ(
      run(lookup("base", "[5.0]", "[0]", "save = false") + add + lookup("again", "'base'", "[0]"))
          .code,
      0);
  EXPECT_TRUE(holds(output("sum"), {7}));
  EXPECT_TRUE(holds(output("again"), {5}));
  EXPECT_THROW((void)output("base"), DataError);
}

TEST_F(Command, GradientsHaveNamesOfTheirOwn) {
  ASSERT_EQ(
      run(lookup("g", "[9.0, 9.0]", "[1, 1]", "grad = [1, 2]\nexpect = { input = [0.0, 3.0] }") +
          lookup("use", "'g/input'", "[1]"))
          .code,
      0);
  EXPECT_TRUE(holds(output("g/input"), {0, 3}));
  EXPECT_TRUE(holds(output("use"), {3}));
  EXPECT_EQ(run(lookup("g", "[9.0]", "[0]", "grad = [1]\nexpect = { input = [2.0] }")).code, 1);
}

TEST_F(Command, StrategiesCanBeForced) {
  EXPECT_TRUE(mentions(run(lookup("a", "[1]", "[0]", "strategy = 'team'")).out,
                       "team (TeamPolicy): forced"));
  const Run illegal = run(lookup("a", "[[1, 2]]", "[0]", "strategy = 'scalar'"));
  EXPECT_EQ(illegal.code, 3);
  EXPECT_TRUE(mentions(illegal.err, "strategy scalar is not legal here"));
}

TEST_F(Command, NamesOfOperatorsAndValuesHaveAnyLetterCase) {
  const Run result =
      run("[[step]]\nname = 'A'\nop = 'Index_Reduce'\nreduce = 'AMAX'\nbounds = 'Wrap'\n"
          "input = { shape = [1], dtype = 'Int8' }\nindex = [0, 5]\nsrc = [3, 4]\n");
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_TRUE(holds(output("A"), {4}));
}

TEST_F(Command, ItSaysWhyAnOutputCannotBeCreated) {
  std::filesystem::create_symlink("circle", folder_ / "circle");
  for (const auto& [path, cause] :
       std::map<std::string, std::string>{{"nowhere/a.h5", "nowhere: No such file"},
                                          {"deck.toml/a.h5", "Not a directory"},
                                          {"circle/a.h5", "levels of symbolic links"},
                                          {std::string(300, 'a'), "name too long"}}) {
    EXPECT_TRUE(mentions(run(lookup("a", "[1]", "[0]"), "--output " + path).err, cause));
  }
}

TEST_F(Command, AnEmptyValueOfAFlagIsRefused) {
  for (const char* flag : {"--output", "--report", "--junit", "--expect", "--tuning", "--shard",
                           "--time-limit", "--emulate", "--set"}) {
    const Run result = run(lookup("a", "[1]", "[0]"), text(flag, " ''"));
    EXPECT_EQ(result.code, 2) << flag;
    EXPECT_TRUE(mentions(result.err, flag));
  }
}

TEST_F(Command, TheCommandLineIsChecked) {
  for (const char* arguments :
       {"", "run", "walk deck.toml", "run missing.toml", "run .", "run deck.toml --fast"}) {
    EXPECT_EQ(strew(arguments).code, 2) << arguments;
  }
  EXPECT_TRUE(mentions(strew("--version").out, version));
  EXPECT_TRUE(mentions(strew("run --help").out, "--report"));
  const std::string step = lookup("a", "[1]", "[0]");
  EXPECT_EQ(run(step, "--kokkos-disable-warnings --kokkos-num-threads=3 --report r.json").code, 0);
  if (std::string_view(backend) == "openmp") {
    EXPECT_TRUE(mentions(read("r.json"), "\"threads\": 3"));
  }
  EXPECT_EQ(run(step, "--kokkos-num-threads=0").code, 2);
  const Run unknown = run(step, "--kokkos-fast");
  EXPECT_EQ(unknown.code, 2);
  EXPECT_TRUE(mentions(unknown.err, "--kokkos-fast"));
}

}  // namespace
}  // namespace strew::test
