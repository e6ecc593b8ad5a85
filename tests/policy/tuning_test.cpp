#include <unistd.h>
#include <fstream>
#include <set>

#include "ops/policy/tuning_file.hpp"
#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

TEST(Knobs, NoSettingChangesABit) {
  RandomCase random(1);
  constexpr int64_t count = 40'000;
  constexpr int64_t extent = 3000;
  Context context;
  Runtime::of(context).device.threads = std::max<int64_t>(Runtime::of(context).device.threads, 2);
  const Tensor index = upload(context, hot_indices(random, count, extent), {count});
  const Tensor values = upload(context, noise(random, 5 * count), {5 * count});
  const Tensor table = upload(context, noise(random, 5 * count), {5 * count});
  const Tensor out = upload(context, noise(random, 5 * count), {5 * count});
  std::vector<std::function<void()>> calls;
  for (const int64_t width : {1, 5}) {
    const auto rows = [=](const Tensor& tensor, int64_t length) {
      return restrided(tensor, {length, width}, {width, 1});
    };
    calls.emplace_back(
        [=, &context] { index_select(context, rows(out, count), rows(table, extent), 0, index); });
    calls.emplace_back([=, &context] {
      index_select_backward(context, rows(out, extent), 0, index, rows(values, count));
    });
    calls.emplace_back([=, &context] {
      index_reduce_backward(context, {.src = rows(out, count)}, rows(table, extent), 0, index,
                            rows(values, count), rows(table, extent), {.reduce = Reduce::amax});
    });
  }

  std::set<Knob> turned;
  for (const auto& call : calls) {
    std::set<std::string> tried;
    std::vector<float> expected;
    // Another strategy has other knobs, so those are tried in turn.
    const std::function<void(const Records&, bool)> explore = [&](const Records& records,
                                                                  bool goes_on) {
      std::vector<ChoicePoint> choice_points;
      Runtime::of(context).copy_span(out, table);
      set_tuning(Runtime::of(context), records).choice_points = &choice_points;
      call();
      const std::vector<float> result = download<float>(context, out);
      if (expected.empty()) expected = result;
      ASSERT_TRUE(result == expected) << text_of({{"", records}});
      for (const ChoicePoint& site : goes_on ? choice_points : std::vector<ChoicePoint>{}) {
        for (const auto& [knob, alternatives] : site.alternatives) {
          for (const int64_t value : alternatives) {
            if (!tried.insert(record_line(site.problem, {{knob, value}})).second) continue;
            Records changed = records;
            changed[site.problem][knob] = value;
            turned.insert(knob);
            explore(changed, knob == Knob::strategy);
          }
        }
      }
    };
    explore({}, true);
  }
  EXPECT_EQ(turned.size(), Runtime::of(context).device.is_gpu ? 3 : names_of(Knob{}).size());
}

TEST(Knobs, ElementWiseKernelsOfACpuAreTunable) {
  if (on_gpu) GTEST_SKIP() << "EveryFamilyIsTunable has those of a GPU";
  Context context = context_for({.threads = 2});
  const Tensor table = allocate("test", DType::float32, {4'000'000}, kernel_memory);
  const auto clear = [&] { index_select_backward(context, table, 0, longs({}), floats({})); };
  EXPECT_EQ(Launches(context, clear).find("strew::copy"), "strew::copy: 16 tasks");
  set_tuning(Runtime::of(context), {{"tasks strew::copy bytes=2^24", {{Knob::tasks, 1}}}});
  EXPECT_EQ(Launches(context, clear).find("strew::copy"), "strew::copy: 2 tasks");
}

class RecordFiles : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  std::string warning_for(const std::string& content) {
    std::ofstream(path_) << content;
    return context_.use_tuning(path_).value_or("");
  }

  /// Format 1, as it was released.
  std::string records(const std::string& settings = "strategy=strided lookahead=4") {
    return text("strew-tuning 1\ndevice another\n  sort count=2^1 extent=2^1 :\ndevice ",
                device_key(Runtime::of(context_)),
                "\n  gather element=4 width=2^0 count=2^1 extent=2^2 slices=2^0 : ", settings,
                "\nend\n");
  }

  std::string decision(Strategy forced = Strategy::automatic) {
    const Tensor out = floats({0, 0});
    index_select(context_, out, floats({1, 2, 3}), 0, longs({2, 0}), {.strategy = forced});
    EXPECT_TRUE(holds(out, {3, 1}));
    const Decision& made = Runtime::of(context_).decision;
    return text(made.strategy, ": ", made.reason);
  }

  Context context_;
  std::string path_ = text(testing::TempDir(), "strew records ", getpid());
};

TEST_F(RecordFiles, TheyAreFollowedUnlessAStrategyIsForced) {
  EXPECT_EQ(warning_for(records()), "");
  EXPECT_EQ(decision(), "strided: tuned");
  EXPECT_EQ(decision(Strategy::narrow), "narrow: forced");
  EXPECT_EQ(text_of(read_tuning_file(path_)), records());
}

TEST_F(RecordFiles, AStrategyThatIsNotLegalIsPassedOver) {
  EXPECT_EQ(warning_for(records("strategy=binned")), "");
  EXPECT_FALSE(decision().starts_with("binned"));
}

TEST_F(RecordFiles, TheyMayBeEditedOnWindowsAndJoined) {
  std::string edited = "\xEF\xBB\xBF";
  for (const char letter : records() + "\n# mine\n" + "strew-tuning 1\nend")
    edited += letter == '\n' ? " \r\n" : letter == ' ' ? "\t " : std::string(1, letter);
  EXPECT_EQ(warning_for(edited), "");
  EXPECT_EQ(decision(), "strided: tuned");
}

TEST_F(RecordFiles, OthersGiveAWarningAndTheHeuristic) {
  const std::string heuristic = decision();
  const std::string whole = records();
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"{\"format\": 1}", ":1: these are no tuning records"},
      {"strew-tuning 2\nend", "its format is 2"},
      {"strew-tuning 1\ngather :\nend", "no device is named"},
      {"strew-tuning 1\ndevice a laptop\nend", "but has for another (a laptop)"},
      {whole.substr(0, whole.size() - 4), "cut short"},
      {records("lookahead=65"), ":5: 'lookahead=65' is not a valid setting"},
      {records("strategy=quick"), "'strategy=quick' is not a valid setting"},
      {records("tasks=1 tasks=2"), "tasks is set twice"},
  };
  for (const auto& [content, warning] : cases) {
    ASSERT_EQ(warning_for(whole), "");
    EXPECT_TRUE(mentions(warning_for(content), warning));
    EXPECT_EQ(decision(), heuristic);
  }
  EXPECT_TRUE(mentions(context_.use_tuning(path_ + "?").value_or(""), "No such file"));
  for (std::size_t size = 0; size + 1 < whole.size(); ++size)
    EXPECT_NE(warning_for(whole.substr(0, size)), "") << size;
}

}  // namespace
}  // namespace strew::test
