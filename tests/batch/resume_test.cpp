// Stopping, killing and resuming the real command.

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "framework/batch/resume/journal.hpp"
#include "framework/program/process/stopping.hpp"
#include "tests/support/long_run.hpp"

namespace strew::test {
namespace {

using Resuming = LongRun;
namespace fs = std::filesystem;

TEST_F(Resuming, ASignalStopsTheRunAfterAStep) {
  for (const int signal : {SIGTERM, SIGUSR1}) {
    const std::string earlier = earlier_output();
    Process process = start("run deck.toml --report r.json");
    ASSERT_TRUE(process.read_lines(5));
    process.send(signal);
    ASSERT_EQ(process.wait().code, 75);
    EXPECT_TRUE(mentions(read(".err"), "--resume"));
    EXPECT_EQ(read("out.h5"), earlier);
    EXPECT_EQ(strew("diff out.h5.partial:/s3 golden.h5").code, 0);
    const int finished = count_in_report("status", "ok");
    EXPECT_EQ(count_in_report("status", "skipped"), steps - finished);
    EXPECT_EQ(resume(), finished);
  }
}

TEST_F(Resuming, EveryRunUnderATimeLimitGetsFurtherEvenWithUnsavedSteps) {
  for (int runs = 1; runs <= 7; ++runs) {
    ASSERT_EQ(strew("run deck.toml --time-limit 0 --resume --report r.json").code, 75);
    EXPECT_EQ(count_in_report("status", "ok"), runs);
    EXPECT_EQ(count_in_report("resumed", true), runs - 1);
  }
  EXPECT_EQ(resume(), 7);
  EXPECT_EQ(strew("run deck.toml --time-limit 1:00:00").code, 0);
}

TEST(TimeLimit, HasUnitsOrColons) {
  EXPECT_EQ(parse_duration("--time-limit", "0.25"), 0.25);
  EXPECT_EQ(parse_duration("--time-limit", "1.5h"), 5400);
  EXPECT_EQ(parse_duration("--time-limit", "2:03"), 123);
  EXPECT_EQ(parse_duration("--time-limit", "1-00:00:01"), 86401);
  for (const char* bad : {"", "-1", "soon", "1:2:3:4", "nan"})
    EXPECT_THROW(parse_duration("--time-limit", bad), DeckError) << bad;
}

TEST_F(Resuming, KillsAtRandomMomentsLoseAtMostTheCurrentStep) {
  std::mt19937 random(6);
  for (int round = 0; round < 6; ++round) {
    int printed = 0;
    for (int kills = 0; kills < 3; ++kills) {
      Process process = start("run deck.toml --resume");
      const auto lines = static_cast<int>(random() % 45);
      ASSERT_TRUE(process.read_lines(lines));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
      process.send(SIGKILL);
      ASSERT_EQ(process.wait().code, -SIGKILL);
      printed = std::max(printed, lines - 1);
    }
    EXPECT_GE(resume(), printed - 1);  // an unsaved last step runs again
  }
}

TEST_F(Resuming, AFullDiskKeepsTheFinishedSteps) {
  // The output takes 720 KB, so there is never room for two copies of the finished steps.
  std::ignore = earlier_output();
  const std::string script = on_small_disk(
      "cp out.h5 small; head -c 420000 /dev/zero >small/other\n"
      "\"$strew\" run deck.toml --output small/out.h5 >/dev/null; echo $?; cmp out.h5 "
      "small/out.h5\n"
      "rm small/other\n"
      "\"$strew\" run deck.toml --output small/out.h5 --resume --report r.json >/dev/null; echo "
      "$?\n"
      "ls small; \"$strew\" diff small/out.h5 golden.h5\n");
  if (script.empty()) GTEST_SKIP() << "this user cannot mount a small disk";
  ASSERT_EQ(std::system(script.c_str()), 0) << read(".err");
  EXPECT_EQ(read(".out"), "4\n0\nout.h5\ndatasets: 60 equal, 0 different\n");
  EXPECT_TRUE(mentions(read(".err"), "No space left on device"));
  EXPECT_GT(count_in_report("resumed", true), steps / 2);
}

TEST_F(Resuming, AFileSizeLimitKeepsTheFinishedSteps) {
  EXPECT_EQ(strew("run deck.toml", "ulimit -f 400;").code, 4);
  EXPECT_GT(resume(), 20);
}

TEST_F(Resuming, AChangedStepOrInputRunsAgainWithAllThatFollows) {
  ASSERT_EQ(strew("run deck.toml --set s6.reduce=sum --set s12.index=[-5000]").code, 3);
  EXPECT_EQ(resume(), 6);

  const auto written = fs::last_write_time(folder_ / "in.h5");
  ASSERT_EQ(strew("run deck.toml --time-limit 0").code, 75);
  const std::string content = read("in.h5");
  write("in.h5", content);
  fs::last_write_time(folder_ / "in.h5", written);
  EXPECT_EQ(resume(), 0);
  EXPECT_TRUE(mentions(strew("run deck.toml --resume").out, "resuming: 0 of 90"));
}

TEST_F(Resuming, ItSaysWhichInputHasChangedAndHow) {
  const auto reason_after = [&](const std::string& change, const std::string& deck = "deck.toml") {
    EXPECT_EQ(strew("run deck.toml --time-limit 0").code, 75);
    return strew("run --resume --time-limit 0 " + deck, change + ';').out;
  };
  const std::string input = text("input ", (folder_ / "in.h5").string());
  EXPECT_TRUE(mentions(reason_after("sleep 0.02; chmod 600 in.h5"), "has another change time"));
  EXPECT_TRUE(mentions(reason_after("touch -d 2001-01-01 in.h5"), "another modification time"));
  EXPECT_TRUE(mentions(reason_after("echo >>in.h5"), "'s0': a file of the " + input));
  EXPECT_TRUE(mentions(reason_after("mkdir copy; cp -p in.h5 deck.toml copy", "copy/deck.toml"),
                       "had the path " + (folder_ / "in.h5").string()));
  EXPECT_TRUE(mentions(reason_after("true", "deck.toml --set s0.bounds=wrap"), "the step's text"));
}

TEST_F(Resuming, DamagedStateIsComputedAgain) {
  const auto stop_after_twelve = [&] {
    ASSERT_EQ(strew("run deck.toml --set s12.index=[-5000]").code, 3);
  };
  stop_after_twelve();
  const RawResult last =
      parse_journal(read("out.h5.resume/journal"), "").at("s11").results.at("s11");
  std::string partial = read("out.h5.partial");
  partial[last.offset + 100] ^= 1;
  write("out.h5.partial", partial);
  EXPECT_EQ(resume(), 10);  // s10 was not saved

  stop_after_twelve();
  fs::remove(folder_ / "out.h5");
  fs::resize_file(folder_ / "out.h5.partial", 1000);
  EXPECT_EQ(resume(), 0);

  stop_after_twelve();
  const std::string journal = read("out.h5.resume/journal");
  write("out.h5.resume/journal",
        "\xff[]\n{\"format\":1}\n" + journal.substr(0, journal.size() - 9));
  EXPECT_EQ(resume(), 10);
}

TEST_F(Resuming, AMismatchIsRemembered) {
  const std::string flags = "run deck.toml --resume --set s0.expect=[1.0]";
  ASSERT_EQ(strew(flags + " --time-limit 0").code, 75);
  const Run second = strew(flags);
  EXPECT_EQ(second.code, 1);
  EXPECT_TRUE(mentions(second.out, "| resumed | mismatch: the shape is [1000, 3]"));
}

TEST_F(Resuming, AChangedToleranceRunsTheStepAgain) {
  const std::string steps = lookup("a", "[1.0]", "[0]", "expect = [1.5]") + lookup("b", "1", "0");
  ASSERT_EQ(run(steps, "--abs 1 --time-limit 0").code, 75);
  EXPECT_EQ(run(steps, "--resume").code, 1);
}

TEST_F(Resuming, RepeatingARunThatCannotGetFurtherEndsInItsError) {
  const auto last_code = [&](const std::string& steps, const std::string& before) {
    int code = 75;
    for (int runs = 0; runs < 5 && code == 75; ++runs)
      code = run(steps, "--resume --time-limit 0", before).code;
    return code;
  };
  const std::string rest = lookup("c", "1", "0") + lookup("d", "1", "0");
  EXPECT_EQ(
      last_code(lookup("a", "[1]", "[0]", "save = false") + lookup("b", "'a'", "5") + rest, ""), 3);
  EXPECT_EQ(last_code(lookup("big", "{ shape = [1, 99999], dtype = 'int64' }", "0") + rest,
                      "ulimit -f 64;"),
            4);
}

TEST_F(Resuming, ASecondRunAtTheSameOutputIsRefused) {
  Process first = start("run deck.toml");
  ASSERT_TRUE(first.read_lines(1));
  const Run second = strew("run deck.toml --output ./out.h5 --resume");
  EXPECT_EQ(second.code, 2);
  EXPECT_TRUE(mentions(second.err, "another run is writing it"));
  EXPECT_EQ(first.wait().code, 0);
  EXPECT_EQ(strew("diff out.h5 golden.h5").code, 0);
}

using StoredState = Sandbox;

// What released versions wrote must keep its meaning: a line, its checksum, and a fingerprint.
TEST_F(StoredState, OfFormat1IsResumed) {
  fs::create_directory(folder_ / "out.h5.resume");
  write("out.h5.resume/results.1.tmp", "....\x07\x09");
  write("out.h5.resume/journal",
        R"({"bytes_moved":20,"fingerprint":836904028198829779,"format":1,"has_expect":false,)"
        R"("mismatch":"","op":"index_select","policy":"RangePolicy","ranks":1,"reason":"why",)"
        R"("results":{"a":{"checksum":17832315379321675126,"dtype":"int8","file":"results.1.tmp",)"
        R"("offset":4,"shape":[2]}},"seconds":2.0,"shapes":"","step":"a","strategy":"scalar"})");
  const Run result = run(lookup("a", "{ from = [7, 9], dtype = 'int8' }", "[0, 1]"), "--resume");
  EXPECT_TRUE(mentions(result.out, "why | 2000.000 ms, 0.00 GB/s | resumed | ok"));
  EXPECT_TRUE(holds(output("a"), {7, 9}));
}

}  // namespace
}  // namespace strew::test
