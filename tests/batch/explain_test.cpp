// `strew explain`, `strew info`, and what a deck keeps on the device.

#include "framework/batch/step/step_runner.hpp"
#include "ops/policy/profiles.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class Explain : public Sandbox {};

const std::string two_steps = R"(output = "out.h5"
[[step]]
name = "rows"
op = "index_select"
input = { shape = [100, 64], dtype = "float32", fill = 1 }
index = { shape = [3000], dtype = "int32", fill = 7 }
expect = "absent.h5:/rows"

[[step]]
name = "sums"
op = "index_select"
input = { shape = [100, 64], dtype = "float32" }
index = { shape = [3000], dtype = "int32", fill = 7 }
grad = "rows"
)";

TEST_F(Explain, EachGpuGetsItsOwnGeometryAndNothingIsWritten) {
  write("deck.toml", two_steps);
  const auto before = files();
  for (const DeviceProfile& gpu : named_gpus) {
    const Run run = strew(text("explain deck.toml --device ", gpu.name), "STREW_EMULATE=h100");
    EXPECT_EQ(run.code, 0) << run.err;
    EXPECT_TRUE(mentions(run.out, text("device: ", gpu.name, ", ", gpu.multiprocessors)));
    EXPECT_TRUE(mentions(run.out,
                         "rows: index_select float32 [100, 64] -> [3000, 64] | team (TeamPolicy): "
                         "rows are aligned"));
    EXPECT_TRUE(mentions(run.out, "48000 x 16-byte word, 32-bit offsets"));
    EXPECT_TRUE(mentions(run.out,
                         gpu.warp == 64 ? "fold_team_narrow: league " : "fold_team_wide: league "));
  }
  EXPECT_EQ(files(), before);
  EXPECT_TRUE(mentions(strew("explain deck.toml").out, on_gpu ? "league" : " task"));
}

TEST_F(Explain, ErrorsHaveTheSameExitCodesAsInARun) {
  write("deck.toml", lookup("bad", "[1]", "[5]") + lookup("good", "[1]", "[0]"));
  const Run run = strew("explain deck.toml --device a100");
  EXPECT_EQ(run.code, 3);
  EXPECT_TRUE(mentions(run.out, "has the value 5"));
  EXPECT_TRUE(mentions(run.out, "good: index_select int64"));

  const Run unknown = strew("explain deck.toml --device h1000");
  EXPECT_EQ(unknown.code, 2);
  EXPECT_TRUE(mentions(unknown.err, "mi250x"));
}

TEST_F(Explain, ARunEmulatesAGpuByFlagOrVariable) {
  const std::string step = lookup("a", "[1, 2]", "[1]");
  for (const Run& done :
       {run(step, "--emulate mi250x"), run(step, "", "export STREW_EMULATE=h100;")}) {
    EXPECT_TRUE(mentions(done.out, "team (TeamPolicy)"));
    EXPECT_TRUE(holds(output("a"), {2}));
  }
}

TEST_F(Explain, InfoNamesTheBuildAndTheDevice) {
  const Run run = strew("info", "unset STREW_EMULATE;");
  EXPECT_EQ(run.code, 0);
  EXPECT_TRUE(mentions(run.out, text("backend: ", backend, "\nkokkos: ")));
  EXPECT_TRUE(mentions(run.out, on_gpu ? "multiprocessors" : "device: cpu, "));
}

// On a CPU, device memory is the host's under another name, so this runs anywhere.
TEST(TensorStore, ViewsStayOnTheDeviceAndOnlyConversionsLeaveIt) {
  Context context;
  const Runtime& runtime = Runtime::of(context);
  const ConstTensor stored = runtime.in_memory(floats({1, 2, 3}), Memory::device);
  const DatasetSource dataset{"absent.h5", "/x"};
  const ShardedTensor sharded{.whole = stored, .part = stored};
  TensorStore store{{}, {{dataset, sharded}}};
  store.results.put("x", sharded);
  Ranks alone;
  for (Operand operand : {Operand{ResultSource{"x"}}, Operand{dataset}}) {
    operand.adjustments.push_back({.dtype = DType::float32, .expand = Shape{2, 3}});
    const ConstTensor view = evaluate({context, alone}, operand, store, Sharding::first_rank).part;
    EXPECT_EQ(view.memory(), Memory::device);
    EXPECT_EQ(view.data(), stored.data());

    operand.adjustments.push_back({.dtype = DType::int8});
    EXPECT_TRUE(holds(evaluate({context, alone}, operand, store, Sharding::first_rank).part,
                      {1, 2, 3, 1, 2, 3}));
  }
}

TEST_F(Explain, ADatasetThatStepsShareIsNotChangedByThem) {
  store("in.h5", {{"x", floats({1, 2})}});
  const std::string add =
      "op = 'put'\nreduce = 'sum'\ninput = 'in.h5:/x'\nindex = [1, 0]\nsrc = 'in.h5:/x'\n";
  EXPECT_EQ(run(text("[[step]]\nname = 'a'\n", add, "[[step]]\nname = 'b'\n", add)).code, 0);
  EXPECT_TRUE(holds(output("b"), {3, 3}));
}

}  // namespace
}  // namespace strew::test
