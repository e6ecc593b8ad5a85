// The real command under the launcher.

#include <csignal>
#include <nlohmann/json.hpp>

#include "framework/system/memory_limit.hpp"
#include "tests/support/long_run.hpp"
#include "text_macros.hpp"

namespace strew::test {
namespace {

std::string on(int ranks) { return text(STREW_LAUNCHER, ' ', ranks); }

using OnRanks = Sandbox;
using ResumingOnRanks = LongRun;

TEST_F(OnRanks, GoldenDecksMeetTheirExpectations) {
  for (const char* deck : {"gathers", "scatters", "fused"}) {
    const auto path = from_h5py().parent_path() / "../golden" / text(deck, ".toml");
    const Run result = strew(text("run ", path), on(3));
    EXPECT_EQ(result.code, 0) << result.err;
  }
}

TEST_F(OnRanks, AnalysisDecksMeetTheirExpectations) {
  for (const char* deck : {"histogram", "group_statistics", "pagerank"}) {
    const auto path = from_h5py().parent_path() / "../../inputs" / text(deck, ".toml");
    const Run result = strew(text("run ", path), on(3));
    EXPECT_EQ(result.code, 0) << result.err;
  }
}

#ifdef STREW_HAS_FEM
TEST_F(OnRanks, FemInExactOrderHasTheSameBitsAndResumesOnOthers) {
  const std::string flags = "--order exact --divisions 5 --output ";
  ASSERT_EQ(program("strew-fem", flags + "one.h5").code, 0);
  ASSERT_EQ(program("strew-fem", flags + "out.h5 --time-limit 0", on(2)).code, 75);
  const Run run = program("strew-fem", flags + "out.h5 --resume --expect one.h5", on(3));
  EXPECT_EQ(run.code, 0) << run.out << run.err;
  EXPECT_TRUE(mentions(run.out, "resuming after"));
  EXPECT_TRUE(mentions(run.out, "solution meets"));
}
#endif

#ifdef STREW_HAS_APPLICATIONS
TEST_F(OnRanks, MdHasTheSameBitsAndHistoryAndResumesOnOthers) {
  // With 7 ranks a brick is thinner than the cutoff, and with 5 atoms some ranks have none.
  for (const char* const job : {"--atoms 700", "--atoms 300 --resolution 1e-9", "--atoms 5"}) {
    const std::string flags = text(job, " --steps 55 --overwrite --output ");
    ASSERT_EQ(program("strew-md", flags + "one.h5", "OMP_NUM_THREADS=2").code, 0);
    ASSERT_EQ(program("strew-md", flags + "out.h5 --time-limit 0", on(4)).code, 75);
    const Run run = program("strew-md", flags + "out.h5 --resume --expect one.h5", on(7));
    EXPECT_EQ(run.code, 0) << run.out << run.err;
    EXPECT_TRUE(mentions(run.out, "resuming after"));
    EXPECT_TRUE(mentions(run.out, "velocities meets"));
    EXPECT_EQ(read("out.history.csv"), read("one.history.csv"));
  }
}

TEST_F(OnRanks, PicInExactOrderHasTheSameBitsAndInAnotherStops) {
  const std::string flags = "--order exact --particles 3001 --steps 9 --output ";
  ASSERT_EQ(program("strew-pic", flags + "one.h5").code, 0);
  ASSERT_EQ(program("strew-pic", flags + "out.h5 --shuffle 1 --time-limit 0", on(2)).code, 75);
  const Run run =
      program("strew-pic", flags + "out.h5 --shuffle 1 --resume --expect one.h5", on(3));
  EXPECT_EQ(run.code, 0) << run.out << run.err;
  EXPECT_TRUE(mentions(run.out, "positions meets"));

  const Run refused = program("strew-pic", "--steps 1", on(2));
  EXPECT_EQ(refused.code, 2);
  EXPECT_TRUE(mentions(refused.err, "only with --order exact"));

  const auto pic = command_path().parent_path() / "strew-pic";
  const Run unlike = program("strew-pic", text("--order exact : -n 1 ", pic), on(1));
  EXPECT_EQ(unlike.code, 2);
  EXPECT_TRUE(mentions(unlike.err, "differs from rank 0 in its parameters"));
}
#endif

TEST_F(OnRanks, JoinsAreSplitOrElseStreamedOnOneRank) {
  Values values;
  for (int i = 0; i < 30'000; ++i) values.emplace_back(1.0 / (i + 1));
  store("a.h5", {{"x", make(DType::float64, values)}, {"i", filled(DType::int64, {30'000}, 1)}});
  const std::string steps =
      lookup("few", "{ join = ['a.h5:/x', 'a.h5:/x'] }", "[59999, 3, 3]") +
      lookup("mixed", "{ join = [[7], 'few', { from = 'a.h5:/x', slice = ':2' }] }",
             "[5, 0, 2, 3]") +
      "[[step]]\nname = 'sum'\nop = 'index_reduce'\ninput = 'mixed'\n"
      "index = { join = ['a.h5:/i', 'a.h5:/i'] }\nsrc = { join = ['a.h5:/x', 'a.h5:/x'] }\n";
  ASSERT_EQ(run(steps, "--output golden.h5").code, 0);
  for (const auto& [flags, how] : {std::pair{"", "split over 3"}, {"--memory 100K", "piecewise"}}) {
    const Run result = run(steps, text("--expect golden.h5 ", flags), on(3));
    EXPECT_EQ(result.code, 0) << result.err;
    EXPECT_TRUE(mentions(result.out.substr(result.out.find("sum:")), how));
  }
}

TEST_F(OnRanks, ResultsPassBetweenSplitAndWholeStepsThroughViews) {
  const std::string steps =
      lookup("a", "[[1, 2, 3], [4, 5, 6], [7, 8, 9.5]]", "[2, 0, 1, 1, 0, 2, 2]") +
      lookup("turned", "{ from = 'a', permute = [1, 0], slice = '5::-2, 1:' }", "[1, 0, 1]") +
      lookup("whole", "{ from = 'turned', dtype = 'float32' }", "[2, 0]", "dim = 1") +
      lookup("one", "{ from = 'whole', slice = ':, 1' }", "1") +
      "[[step]]\nname = 'back'\nop = 'index_reduce'\ninput = 'whole'\nindex = [0, 2]\nsrc = "
      "'one'\n" +
      lookup("wide", "{ from = 'one', expand = [5, 2] }", "[4]") + lookup("none", "'back'", "[]") +
      lookup("again", "'a'", "[0, 1, 2, 3, 4, 5, 6]", "expect = 'a'");
  ASSERT_EQ(run(steps, "--output golden.h5").code, 0);
  for (const int ranks : {2, 5}) {
    const Run result = run(steps, "--output 'é: 1.h5' --report r.json", on(ranks));
    ASSERT_EQ(result.code, 0) << result.err;
    EXPECT_EQ(strew("diff 'é: 1.h5' golden.h5").out, "datasets: 8 equal, 0 different\n");
    const auto report = nlohmann::json::parse(read("r.json"));
    EXPECT_EQ(report["ranks"], ranks);
    EXPECT_EQ(report["steps"][1]["ranks"], ranks);
    EXPECT_EQ(report["steps"][2]["ranks"], 1);
    EXPECT_TRUE(mentions(report["steps"][2]["reason"], "whole on one rank: dim is not 0"));
  }
}

TEST_F(OnRanks, AFaultOnOneRankGivesTheReportOfOneProcess) {
  const std::string steps =
      lookup("index", "[1, 2]", "[0, 0, 0, 0, 7, 9]") +
      lookup("fraction", "[1]", "[0, 0, 0, 0.5]") + lookup("file", "'gone.h5:/x'", "[0]") +
      lookup("whole", "[[1]]", "[3]", "dim = 1") +
      lookup("differs", "[1, 2, 3]", "[0, 1, 2]", "expect = [2, 2, 9]") +
      "[[step]]\nname = 'edges'\nop = 'gather_scatter'\ninput = [1]\nsrc = [1]\n"
      "index = [0, 0, 5]\nsrc_index = [6, 0, 0]\n" +
      lookup("after", "'index'", "[0]");
  const auto errors = [&](const std::string& launcher) {
    EXPECT_EQ(run(steps, "--report r.json", launcher).code, 3);
    std::vector<std::string> all;
    const auto report = nlohmann::json::parse(read("r.json"));
    for (const auto& step : report["steps"]) all.push_back(step["error"]);
    return all;
  };
  EXPECT_EQ(errors(on(3)), errors(""));
  const Run typo = run("[[steps]]", "", on(3));
  EXPECT_EQ(typo.code, 2);
  EXPECT_EQ(typo.err.find("strew:"), typo.err.rfind("strew:"));
}

TEST_F(OnRanks, AVirtualDatasetIsReadAndClosedInSilence) {
  std::filesystem::copy(from_h5py(), folder_);
  for (int k = 0; k < 4; ++k) store(text("block", k, ".h5"), {{"x", floats({k})}});
  // Kokkos warns of more ranks than cores.
  const Run result =
      run(lookup("a", "'from_h5py.h5:/series'", "[3, 1]"), "--kokkos-disable-warnings", on(3));
  EXPECT_EQ(result.err, "");
  EXPECT_TRUE(holds(output("a"), {3, 1}));
}

TEST_F(OnRanks, TheRanksOfANodeShareItsMemory) {
  if (on_gpu) GTEST_SKIP() << "the operands are not in the host's memory";
  // Each of four ranks would need less than there is, and all together twice as much.
  const int64_t limit = min(host_memory_limits()[1].bytes, host_memory_limits()[2].bytes);
  const std::string input = text("{ shape = [2048, ", limit / 1024, "], dtype = 'int8' }");
  const Run result = run(lookup("a", input, "[0]"), "", on(4));
  EXPECT_EQ(result.code, 4);
  EXPECT_TRUE(mentions(result.err, "on the 4 ranks of a node"));
}

TEST_F(OnRanks, ATaskOfSrunStartsMpiUnlessItTakesAShard) {
  // Open MPI and MPICH cannot start with these settings, which shows whether it was tried.
  const std::string task =
      "OMPI_MCA_pml=none MPIR_CVAR_BCAST_INTRA_ALGORITHM=none SLURM_STEP_NUM_TASKS=";
  const std::string step = lookup("a", "[1]", "[0]");
  EXPECT_NE(run(step, "", task + "2").code, 0);
  EXPECT_EQ(run(step, "", task + "1").code, 0);
  EXPECT_EQ(run(step, "--shard 0/2", task + "2").code, 0);
  EXPECT_EQ(run(step, "", task + "2 STREW_NO_MPI=1").code, 0);
}

TEST_F(OnRanks, TasksShareARunOnlyWithThoseOfTheSameShard) {
  write("deck.toml", lookup("a", "[1, 2]", "[0, 1]") + lookup("b", "[3, 4]", "[1, 0]"));
  write("task.sh",
        "k=$((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} % 2)); exec \"$@\" --shard $k/2 --report $k.json");
  const Run result = strew("run deck.toml --output out.h5", on(3) + " sh task.sh");
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_TRUE(holds(output("a", "out.0-of-2.h5"), {1, 2}));
  EXPECT_TRUE(holds(output("b", "out.1-of-2.h5"), {4, 3}));
  EXPECT_EQ(nlohmann::json::parse(read("0.json"))["ranks"], 2);
  EXPECT_EQ(nlohmann::json::parse(read("1.json"))["ranks"], 1);
}

TEST_F(OnRanks, RanksWithDifferentJobsAreRefused) {
  write("deck.toml", lookup("a", "[1, 2]", "[0, 1]"));
  write("other.toml", lookup("a", "[1, 2]", "[1, 0]"));
  const std::vector<std::string> before = files();
  for (const auto& [second, cause] :
       {std::pair{"other.toml --output out.h5", "rank 1 differs from rank 0 in its deck"},
        {"deck.toml --output out.h5 --set a.bounds=clamp", "in its deck"},
        {"deck.toml --output other.h5", "in its output"},
        {"deck.toml --output out.h5 --resume", "in --resume"},
        {"missing.toml --output out.h5", "missing.toml"}}) {
    const Run result = strew(
        text("run deck.toml --output out.h5 : -n 1 ", command_path(), " run ", second), on(1));
    EXPECT_EQ(result.code, 2) << second;
    EXPECT_TRUE(mentions(result.err, cause));
  }
  EXPECT_EQ(files(), before);
}

/// Open MPI's launcher then behaves as srun does.
TEST_F(OnRanks, ARankThatCannotStartEndsTheOthersUnderAPatientLauncher) {
  if (std::string_view(backend) != "openmp") GTEST_SKIP() << "it needs threads to fail";
  write("deck.toml", lookup("a", "[1, 2]", "[0, 1]"));
  const std::string patient =
      "OMPI_MCA_orte_allowed_exit_without_sync=1 OMPI_MCA_orte_abort_on_non_zero_status=0 ";
  const Run result = strew(text("run deck.toml : -n 1 env OMP_NUM_THREADS=2 OMP_STACKSIZE=999999G ",
                                command_path(), " run deck.toml"),
                           patient + "timeout 60 " + on(1));
  EXPECT_EQ(result.code, 4) << result.err;
  EXPECT_TRUE(mentions(result.err, "fewer threads"));
}

TEST_F(OnRanks, AColonInTheOutputsPathIsText) {
  std::filesystem::create_directory(folder_ / "12:30");
  for (const char* const name : {"12:30/out.h5", "ufs:out.h5"}) {
    const Run result = run(lookup("a", "[1, 2]", "[1, 0]"), text("--output ", name), on(2));
    ASSERT_EQ(result.code, 0) << result.err;
    EXPECT_TRUE(holds(output("a", name), {2, 1}));
  }
}

TEST_F(OnRanks, PeakMemoryFallsWithMoreRanks) {
  if (on_gpu) GTEST_SKIP() << "the operands are not in the host's memory";
  // Banded, as in a mesh: each row of 64 KB goes to the next one.
  Values next;
  for (int i = 0; i < 1024; ++i) next.emplace_back((i + 1) % 1024);
  store("in.h5", {{"next", longs(next)}});
  const auto peak = [&](int ranks, int width) {
    write("deck.toml",
          lookup("a", text("{ shape = [1024, ", width, "], dtype = 'float64' }"), "'in.h5:/next'") +
              "[[step]]\nname = 'b'\nop = 'index_reduce'\ninput = 'a'\nindex = 'in.h5:/next'\n"
              "src = { from = 'a', slice = '::-1' }\n");
    const Process::End end = start("run deck.toml --output out.h5", on(ranks)).wait();
    EXPECT_EQ(end.code, 0);
    return static_cast<double>(end.peak_kib);
  };
  const auto for_data = [&](int ranks) { return peak(ranks, 8192) - peak(ranks, 1); };
  EXPECT_NEAR(for_data(4) / for_data(2), 0.5, 0.1);
}

TEST_F(ResumingOnRanks, WorksWithAnotherRankCount) {
  for (const int ranks : {3, 2, 1})
    ASSERT_EQ(strew("run deck.toml --resume --time-limit 0", on(ranks)).code, 75);
  EXPECT_EQ(resume(on(4)), 3);
}

TEST_F(ResumingOnRanks, ASignalToOneRankStopsAll) {
  Process process = start("run deck.toml --set s20.repeat=5000",
                          on(2) + R"( sh -c 'echo $$ >.rank; exec "$0" "$@"')");
  ASSERT_TRUE(process.read_lines(1));
  kill(std::stoi(read(".rank")), SIGUSR1);
  EXPECT_EQ(process.wait().code, 75);
  EXPECT_GE(resume(), 1);
}

TEST_F(ResumingOnRanks, AFullDiskEndsAllRanks) {
  const std::string run = on(3) +
                          " \"$strew\" run deck.toml --output small/out.h5 --resume --report "
                          "r.json >/dev/null; echo $?\n";
  const std::string script =
      on_small_disk("head -c 500000 /dev/zero >small/other\n" + run + "rm small/other\n" + run +
                    "\"$strew\" diff small/out.h5 golden.h5\n");
  if (script.empty()) GTEST_SKIP() << "this user cannot mount a small disk";
  ASSERT_EQ(std::system(script.c_str()), 0) << read(".err");
  EXPECT_EQ(read(".out"), "4\n0\ndatasets: 60 equal, 0 different\n");
  EXPECT_GT(count_in_report("resumed", true), steps / 3);
}

}  // namespace
}  // namespace strew::test
