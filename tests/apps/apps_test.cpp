// The applications, as users run them. CTest filters by the application's name, so a test's
// name must contain it.

#include <cmath>

#include "framework/io/tensors/compare.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

constexpr DType real = DType::float64;
constexpr DType whole = DType::int64;

class App : public Sandbox {
 protected:
  std::string passes(const std::string& name, const std::string& flags) {
    const Run run = program("strew-" + name, flags, "OMP_NUM_THREADS=2");
    EXPECT_EQ(run.code, 0) << run.out << run.err;
    return run.out;
  }

  void refuses(const std::string& name, const std::string& flags, int code,
               const std::string& message) {
    const std::string earlier = earlier_output();
    const auto before = files();
    const Run run = program("strew-" + name, flags + " --output out.h5");
    EXPECT_EQ(run.code, code) << flags;
    EXPECT_TRUE(mentions(run.err, message));
    EXPECT_EQ(read("out.h5"), earlier);
    EXPECT_EQ(files(), before);
  }

  void fails_check(const std::string& name, const std::string& flags, const std::string& claim) {
    const Run run = program("strew-" + name, flags + " --output failed.h5");
    EXPECT_EQ(run.code, 1) << flags << run.err;
    EXPECT_TRUE(mentions(run.out, "FAILED  " + claim));
    EXPECT_TRUE(exists(folder_ / "failed.h5"));
  }

  void expect_same(const std::string& a, const std::string& b) {
    const Run diff = strew(text("diff ", a, ' ', b));
    EXPECT_EQ(diff.code, 0) << diff.out << diff.err;
  }
};

struct Golden {
  std::string name;
  std::string flags;  ///< as in benchmarks/applications.py, which wrote the golden file
  std::vector<std::string> datasets;
  double distance;
  std::vector<std::string> checks;
};

class EveryApp : public App, public testing::WithParamInterface<Golden> {};

TEST_P(EveryApp, PassesItsChecksWithNoArguments) {
  const std::string out = passes(GetParam().name, "");
  for (const std::string& check : GetParam().checks) EXPECT_TRUE(mentions(out, "ok      " + check));
  EXPECT_TRUE(mentions(out, " ms  100%"));
  EXPECT_TRUE(files().empty());
}

TEST_P(EveryApp, MatchesItsGoldenFile) {
  const Golden& golden = GetParam();
  passes(golden.name, golden.flags + " --output out.h5");
  const auto file = from_h5py().parent_path() / ".." / "golden" / "apps" / (golden.name + ".h5");
  for (const std::string& name : golden.datasets) {
    EXPECT_EQ(difference(output(name), read_dataset(file, name), Distance{golden.distance}),
              std::nullopt)
        << name;
  }
}

TEST_P(EveryApp, HasTheSameBitsAtAnyThreadCount) {
  for (const int threads : {1, 2, 5}) {
    const Run run =
        program("strew-" + GetParam().name, text("--steps 20 --output ", threads, ".h5"),
                text("OMP_NUM_THREADS=", threads));
    ASSERT_LE(run.code, 1) << run.err;
  }
  expect_same("1.h5", "2.h5");
  expect_same("1.h5", "5.h5");
}

TEST_P(EveryApp, ResumesWithTheSameBits) {
  const std::string name = "strew-" + GetParam().name;
  const std::string flags = GetParam().name == "fem" ? "--steps 6 --divisions 8" : "--steps 6";
  const int code = program(name, flags + " --output plain.h5").code;
  for (const int threads : {1, 3}) {
    const Run run = program(name, flags + " --output out.h5 --resume --time-limit 0",
                            text("OMP_NUM_THREADS=", threads));
    ASSERT_EQ(run.code, 75) << run.err;
  }
  const Run run = program(name, flags + " --output out.h5 --resume");
  EXPECT_EQ(run.code, code) << run.err;
  EXPECT_TRUE(mentions(run.out, "resuming after"));
  expect_same("out.h5", "plain.h5");
}

TEST_P(EveryApp, ReadsPaddedNumbersAndRecordsHowItRan) {
  const std::string name = "strew-" + GetParam().name;
  ASSERT_LE(program(name, "--steps 010 --output out.h5", "SLURM_JOB_ID=4711").code, 1);
  ASSERT_LE(program(name, "--steps 10 --output ten.h5").code, 1);
  expect_same("out.h5", "ten.h5");
  EXPECT_EQ(attribute("program"), name);
  EXPECT_TRUE(mentions(attribute("flags"), "steps=10\n"));
  EXPECT_EQ(attribute("slurm_job_id"), "4711");
}

TEST_P(EveryApp, RefusesBadFlags) {
  const std::string& name = GetParam().name;
  refuses(name, "--steps 00", 2, "--steps");
  refuses(name, "--step-count 5", 2, "--step-count");
  EXPECT_EQ(program("strew-" + name, "--output ''").code, 2);
  const Run run = program("strew-" + name, "--output nowhere/out.h5");
  EXPECT_EQ(run.code, 2);
  EXPECT_TRUE(mentions(run.err, "cannot write nowhere/out.h5"));
  EXPECT_EQ(run.out, "");
}

INSTANTIATE_TEST_SUITE_P(
    Apps, EveryApp,
    testing::Values(
        Golden{
            "embed", "--steps 3", {"loss", "embeddings"}, 2e-6, {"the loss", "the first losses"}},
        Golden{"gcn",
               "--steps 3",
               {"loss", "weights1", "weights2", "scores"},
               2e-5,
               {"the loss", "the planted", "the first losses"}},
        Golden{"fem",
               "",
               {"solution", "lumped_mass"},
               1e-11,
               {"the lumped", "the operator", "a linear", "the residual"}},
        Golden{"pic", "--steps 200", {"amplitude", "field"}, 1e-11, {"charge", "the growth"}}),
    [](const auto& info) { return info.param.name; });

TEST_F(App, embedReadsTokensOfAnyTypeAndShape) {
  Values tokens;
  for (int i = 0; i < 200; ++i) tokens.emplace_back(i % 7);
  store("in.h5", {{"plain", make(whole, tokens)},
                  {"matlab", make(real, {1, 200}, tokens)},
                  {"short", longs({1, 2, 3})},
                  {"negative", longs({1, -2})},
                  {"broken", floats({1, 2.5})}});
  const std::string small = " --steps 20 --batch 16 --output ";
  EXPECT_TRUE(mentions(passes("embed", "--tokens in.h5:/plain" + small + "a.h5"), "7 words"));
  passes("embed", "--tokens in.h5:/matlab" + small + "b.h5");
  expect_same("a.h5", "b.h5");
  EXPECT_EQ(output("embeddings", "a.h5").shape(), (Shape{7, 64}));

  refuses("embed", "--tokens in.h5", 2, "FILE:/DATASET");
  refuses("embed", "--tokens in.h5:/none", 3, "in.h5:/none");
  refuses("embed", "--tokens in.h5:/short", 3, "longer than the 8 neighbours");
  refuses("embed", "--tokens in.h5:/negative", 3, "the value -2 at position 1");
  refuses("embed", "--tokens in.h5:/broken", 3, "the value 2.5 at position 1");
  refuses("embed", "--tokens out.h5:/tokens", 2, "the run reads that file");
  refuses("embed", "--batch 1000000000 --width 1000000000", 4, "needs");
  fails_check("embed", "--rate 50", "the loss");
}

TEST_F(App, gcnMultipliesMatricesWithPartialTiles) {
  // Nodes with only their own loop, so that the scores are relu(x weights1) weights2.
  constexpr int nodes = 263;
  constexpr int inputs = 5;
  constexpr int hidden = 23;
  constexpr int classes = 7;
  Values labels;
  Values features;
  for (int i = 0; i < nodes; ++i) labels.emplace_back(i % classes);
  for (int i = 0; i < nodes * inputs; ++i) features.emplace_back(std::sin(i));
  store("in.h5", {{"edges", make(whole, {1, 2}, {0, 0})},
                  {"y", longs(labels)},
                  {"x", make(real, {nodes, inputs}, features)}});
  passes("gcn", text("--edges in.h5:/edges --labels in.h5:/y --features in.h5:/x --hidden ", hidden,
                     " --steps 5 --output out.h5"));
  const Numbers first = numbers_of(output("weights1"));
  const Numbers second = numbers_of(output("weights2"));
  const Numbers scores = numbers_of(output("scores"));
  for (int i = 0; i < nodes * classes; ++i) {
    long double score = 0;
    for (int h = 0; h < hidden; ++h) {
      long double sum = 0;
      for (int k = 0; k < inputs; ++k)
        sum += std::sin(i / classes * inputs + k) * first[k * hidden + h];
      score += std::max(sum, 0.0L) * second[h * classes + i % classes];
    }
    ASSERT_LT(std::abs(scores[i] - score), 1e-5) << i;
  }
}

TEST_F(App, gcnTakesAGraphHoweverItsEdgesAreListed) {
  Values once;
  Values from;
  Values to;
  Values labels;
  Values features;
  for (int i = 0; i < 60; ++i) {
    const int next = (i + 2) % 60;
    once.insert(once.end(), {i, next});
    from.insert(from.end(), {i + 1, next + 1, i + 1});
    to.insert(to.end(), {next + 1, i + 1, i + 1});
    labels.emplace_back(i < 4 ? -1 : i % 2);
    features.insert(features.end(), {i % 2, 1, std::sin(i)});
  }
  from.insert(from.end(), to.begin(), to.end());
  store("in.h5", {{"once", make(whole, {60, 2}, once)},
                  {"both", make(DType::int16, {2, 180}, from)},
                  {"y", longs(labels)},
                  {"x", make(real, {60, 3}, features)}});
  const std::string rest = " --labels in.h5:/y --features in.h5:/x --train-percent 50 --output ";
  EXPECT_TRUE(mentions(passes("gcn", "--edges in.h5:/once" + rest + "a.h5"), "180 messages"));
  passes("gcn", "--edges in.h5:/both --index-base 1" + rest + "b.h5");
  expect_same("a.h5", "b.h5");
  const Numbers predicted = numbers_of(output("predicted", "a.h5"));
  for (int i = 0; i < 60; ++i) EXPECT_EQ(predicted[i], i % 2);

  refuses("gcn", "--edges in.h5:/both --labels in.h5:/y --features in.h5:/x", 3,
          "is not from 0 to 59");
  refuses("gcn", "--edges in.h5:/x", 3, "it has shape [60, 3], but must have [any, 2]");
  refuses("gcn", "--edges in.h5:/once --labels in.h5:/y", 2, "--features");
  refuses("gcn", "--nodes 4 --train-percent 99", 3, "some held out");
  fails_check("gcn", "--steps 3 --rate 1000", "the loss");
}

/// An octahedron around point 0, and a point that no cell uses.
const Values octahedron{0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1, 9, 9, 9};

TEST_F(App, femSolvesOnAMeshOfTheUser) {
  Values cells;
  for (int c = 0; c < 8; ++c) cells.insert(cells.end(), {1, 2 + c % 2, 4 + c / 2 % 2, 6 + c / 4});
  Values broken = octahedron;
  broken[4] = NAN;
  store("in.h5", {{"points", make(real, {8, 3}, octahedron)},
                  {"cells", make(whole, {8, 4}, cells)},
                  {"f", filled(real, {8}, 12)},
                  {"g", filled(real, {8}, 3)},
                  {"one", make(whole, {1, 4}, {0, 1, 3, 5})},
                  {"twice", make(whole, {3, 4}, {0, 1, 3, 5, 0, 1, 3, 6, 0, 1, 3, 5})},
                  {"flat", make(whole, {1, 4}, {0, 1, 2, 3})},
                  {"broken", make(real, {8, 3}, broken)}});
  const std::string mesh = "--points in.h5:/points --cells in.h5:/cells --index-base 1";
  passes("fem", mesh + " --source in.h5:/f --boundary in.h5:/g --output 'a & b.h5'");
  // The centre has the mass 1/3 and the stiffness 4.
  const Numbers u = numbers_of(output("solution", "a & b.h5"));
  EXPECT_NEAR(u[0], 4, 1e-14);
  EXPECT_EQ(Numbers(u.begin() + 1, u.end()), Numbers(7, 3));
  EXPECT_TRUE(mentions(read("a & b.xdmf"), "Dimensions=\"8 4\">a &amp; b.h5:/cells<"));

  refuses("fem", "--points in.h5:/points --cells in.h5:/flat", 3, "position 0 has no volume");
  refuses("fem", "--points in.h5:/broken --cells in.h5:/cells", 3, "[1, 1] is no finite float64");
  refuses("fem", "--source in.h5:/f", 3, "it has shape [8], but must have [9261]");
  refuses("fem", "--points in.h5:/points --cells in.h5:/one", 3, "no point is inside");
  refuses("fem", "--points in.h5:/points --cells in.h5:/twice", 3, "listed twice?");
  write("in.xdmf", "the mesh's own");
  EXPECT_EQ(program("strew-fem", mesh + " --output in").code, 2);
  passes("fem", mesh + " --output in.1");
  EXPECT_TRUE(mentions(read("in.1.xdmf"), ">in.1:/cells<"));
  EXPECT_EQ(read("in.xdmf"), "the mesh's own");
  fails_check("fem", "--divisions 8 --steps 2", "the residual");
}

TEST_F(App, picKeepsTheUsersParticlesInTheBox) {
  store("in.h5", {{"x", make(real, {-1e-300, 12.5, 5, -2.5})},
                  {"v", filled(real, {4}, 25)},
                  {"few", floats({1})}});
  passes("pic", "--positions in.h5:/x --velocities in.h5:/v --cells 4 --steps 1 --output out.h5");
  // Evenly spaced charges make no field, so each has moved on by one cell.
  const Numbers x = numbers_of(output("positions"));
  const Numbers expected{2.5, 5, 7.5, 0};
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(x[i], expected[i], 1e-14);
  refuses("pic", "--positions in.h5:/x --velocities in.h5:/few", 3, "but must have [4]");
  refuses("pic", "--dt nan", 2, "--dt");
}

TEST_F(App, picInExactOrderHasTheSameBitsAfterAShuffle) {
  const std::string small = "--particles 20000 --steps 20 ";
  passes("pic", small + "--order exact --output a.h5");
  passes("pic", small + "--order Exact --shuffle 7 --output b.h5");
  expect_same("a.h5", "b.h5");
  passes("pic", small + "--output c.h5");
  passes("pic", small + "--shuffle 7 --output d.h5");
  EXPECT_EQ(strew("diff c.h5 d.h5").code, 1);
  EXPECT_EQ(difference(output("field", "a.h5"), output("field", "c.h5"), Distance{1e-11}),
            std::nullopt);
  refuses("pic", "--order best", 2, "exact");
}

TEST_F(App, picFollowsTheoryAtOtherSpeedsButNotOnACoarseGrid) {
  const std::string small = "--particles 8192 --steps 600 ";
  EXPECT_TRUE(mentions(passes("pic", small + "--speed 0.6"), "ok      the growth"));
  EXPECT_TRUE(mentions(passes("pic", small + "--speed 2"), "not checked"));
  fails_check("pic", small + "--cells 4", "the growth");
}

TEST_F(App, picResumesACheckpointThatHasItsStencils) {
  const std::string flags = "--particles 64 --cells 4 --steps 6 --order exact --output ";
  passes("pic", flags + "plain.h5");
  create_directory(folder_ / "out.h5.resume");
  copy_file(from_h5py().parent_path() / "pic_checkpoint_1.h5",
            folder_ / "out.h5.resume/checkpoint.h5");
  // Its start came from another machine's sine.
  EXPECT_TRUE(mentions(passes("pic", flags + "out.h5 --resume --expect plain.h5 --abs 1e-12"),
                       "resuming after step 1"));
}

TEST_F(App, mdHasTheSameBitsOnAnyThreadsAndAfterResuming) {
  const std::string flags = "--atoms 500 --steps 60 --output ";
  const std::string out = passes("md", flags + "plain.h5");
  for (const char* claim : {"energy", "momentum"})
    EXPECT_TRUE(mentions(out, text("ok      ", claim)));
  ASSERT_EQ(program("strew-md", flags + "out.h5 --time-limit 0", "OMP_NUM_THREADS=1").code, 75);
  ASSERT_EQ(program("strew-md", flags + "out.h5 --resume", "OMP_NUM_THREADS=5").code, 0);
  expect_same("out.h5", "plain.h5");
  passes("md", "--steps 2 --positions out.h5:/positions --velocities out.h5:/velocities");
  passes("md", flags + "coarse.h5 --resolution 1e-6");
  EXPECT_EQ(strew("diff coarse.h5 plain.h5").code, 1);
  EXPECT_EQ(strew("diff coarse.h5 plain.h5 --abs 1e-3").code, 0);
}

}  // namespace
}  // namespace strew::test
