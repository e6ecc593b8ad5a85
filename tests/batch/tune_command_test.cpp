#include "framework/batch/tune/step_search.hpp"
#include "ops/policy/tuning_file.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class Tune : public Sandbox {
 protected:
  const std::string step_ = lookup("a", "[[1, 2], [3, 4]]", "[1, 0, 1]");
};

TEST_F(Tune, ARunFollowsTheRecordsOnlyIfItIsGivenThem) {
  write("deck.toml", step_);
  const Run tuned = strew("tune deck.toml");
  EXPECT_EQ(tuned.code, 0) << tuned.err;
  EXPECT_TRUE(mentions(tuned.out, "times as long as the tuned best"));
  EXPECT_EQ(files(), (std::vector<std::string>{"deck.toml", "deck.tuning"}));

  EXPECT_FALSE(mentions(run(step_).out, "tuned"));
  const Run followed = run(step_, "--tuning deck.tuning --report report.json");
  EXPECT_EQ(followed.err, "");
  EXPECT_TRUE(mentions(read("report.json"), R"("reason": "tuned")"));
  EXPECT_TRUE(holds(output("a"), {3, 4, 1, 2, 3, 4}));
  EXPECT_TRUE(mentions(strew("explain deck.toml --tuning deck.tuning").out, "): tuned"));
}

TEST_F(Tune, RecordsOfOtherDevicesAndProblemsAreKept) {
  write("all",
        "strew-tuning 1\ndevice elsewhere\n  sort count=2^9 extent=2^9 : digit_bits=8\nend\n");
  const Run foreign = run(step_, "--tuning all");
  EXPECT_EQ(foreign.code, 0);
  EXPECT_TRUE(mentions(foreign.err, "warning: all has no records for this device"));
  EXPECT_FALSE(mentions(foreign.out, "tuned"));

  EXPECT_EQ(strew("tune deck.toml --output all").code, 0);
  write("other.toml", lookup("b", "[1, 2, 3, 4, 5]", "[1]") + lookup("bad", "[1]", "[5]"));
  EXPECT_EQ(strew("tune other.toml --output all").code, 3);
  EXPECT_EQ(strew("tune other.toml --output all --emulate mi300").code, 3);
  EXPECT_EQ(read_tuning_file(folder_ / "all").size(), 3);
  EXPECT_TRUE(mentions(read("all"), "digit_bits=8"));
  for (const std::string deck : {"deck.toml", "other.toml"})
    EXPECT_TRUE(mentions(strew("run --tuning all " + deck).out, "): tuned"));
}

TEST_F(Tune, EveryStepOfALoopGetsItsRecords) {
  const auto loop = [](const char* name, int times) {
    return text("[[step]]\nname = '", name, "'\nop = 'loop'\ninput = [1, 0, 2]\ntimes = ", times,
                "\n[[step.body]]\nname = 'picked'\nop = 'take'\ninput = '", name,
                "'\nindex = [2, 1, 0]\n[[step.body]]\nname = 'summed'\nop = 'index_reduce'\n",
                "input = 'picked'\nindex = [0, 0]\nsrc = [1, 2]\n");
  };
  write("deck.toml", loop("never", 0) + loop("twice", 2));
  const Run tuned = strew("tune deck.toml");
  EXPECT_EQ(tuned.code, 0) << tuned.err;
  EXPECT_TRUE(mentions(read("deck.tuning"), "\n  gather "));
  EXPECT_TRUE(mentions(read("deck.tuning"), "\n  scatter "));
  EXPECT_TRUE(mentions(tuned.out, "in the geometric mean of 1 step\n"));
}

TEST_F(Tune, NoOtherFileIsReplaced) {
  write("deck.toml", step_);
  write("notes", "my notes");
  for (const std::string arguments :
       {"tune deck.toml --output notes", "tune deck.toml --output deck.toml",
        "run deck.toml --tuning notes --output notes"}) {
    EXPECT_EQ(strew(arguments).code, 2) << arguments;
  }
  EXPECT_EQ(read("notes"), "my notes");
  EXPECT_EQ(read("deck.toml"), step_);
}

// The step mocks a faulty kernel, which writes nothing under one setting.
TEST(Search, ACandidateThatWritesNothingIsRejected) {
  Context context;
  const Runtime& runtime = Runtime::of(context);
  set_tuning(Runtime::of(context), {});
  const Tensor result = floats({0});
  const Tensor right = floats({5});
  const auto work = [&] {
    const Knobs knobs(runtime.device, [] { return ProblemClass("mock"); });
    if (knobs.pick(Knob::bypass_cache, 0) == 0) runtime.copy_span(result, right);
  };
  const TuningResult finding = search_settings(context, {}, {{result}, work});
  EXPECT_TRUE(finding.changed_bits);
  ASSERT_EQ(finding.rejections.size(), 1);
  EXPECT_TRUE(
      mentions(finding.rejections.front(), "mock : bypass_cache=1 | 1 of 1 elements differ"));
  EXPECT_EQ(finding.records, (Records{{"mock", {}}}));
  EXPECT_TRUE(holds(result, {5}));
}

}  // namespace
}  // namespace strew::test
