// What comes before a run: strew check, --set, strew inspect, and the limits.

#include <thread>

#include "framework/program/report/progress.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class BeforeARun : public Sandbox {
 protected:
  [[nodiscard]] Run check(const std::string& steps, const std::string& flags = "") const {
    write("deck.toml", "output = 'out.h5'\n" + steps);
    return strew("check deck.toml " + flags);
  }

  static std::string sample(const char* name) {
    return text('\'', from_h5py().string(), ":/", name, '\'');
  }
  static std::string zeros(const std::string& shape) {
    return "{ dtype = 'int64', shape = " + shape + " }";
  }
};

TEST_F(BeforeARun, CheckFollowsShapesAndMemoryWithoutReading) {
  const Run result =
      check(lookup("a", sample("huge"), "[[1, 2]]") + lookup("b", "'a'", "0", "dim = 1"));
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_TRUE(mentions(result.out, "b: index_select int64 [1, 2, 1024] -> [1, 1024] | "));
  EXPECT_TRUE(mentions(result.out, "32.1 KiB, reading only the rows it picks"));
  EXPECT_EQ(files(), std::vector<std::string>{"deck.toml"});
  EXPECT_TRUE(mentions(strew("check deck.toml --set a.input.slice=:128 --set a.repeat=1").out,
                       "peak memory: about 1.0 MiB"));
  EXPECT_TRUE(mentions(check(lookup("a", zeros("[1073741824, 1024]"), "[1]")).out,
                       "peak memory: about 8.0 TiB, in step 'a'; more than the "));
}

TEST_F(BeforeARun, CheckReportsEveryFaultWithItsLine) {
  const std::string add = "[[step]]\nop = 'index_reduce'\ninput = [1.0]\nindex = [0]\nname = ";
  const Run result =
      check(lookup("file", "'gone.h5:/x'", "[0]") + lookup("filter", sample("unknown"), "[0]") +
            lookup("after", "'file'", "[0]") + add + "'shape'\nsrc = [1, 2]\n" + add +
            "'type'\nsrc = " + zeros("[1]") + '\n' + lookup("dim", "[1]", "[0]", "dim = 1") +
            lookup("expect", "[1]", "[0]", "expect = [1.0]") +
            "[[step]]\nname = 'bag'\nop = 'embedding_bag'\ninput = [1.0]\nindex = [0]\noffsets = "
            "[0, 1]\nweights = [1, 2]");
  EXPECT_EQ(result.code, 3);
  for (const char* part :
       {"deck.toml:2: step 'file': gone.h5:/x: cannot open", "deck.toml:8: step 'filter'",
        "needs the filter unnamed (number 40000)", "src has shape [2]",
        "src is int64, but input is float64", "dim 1 is out of range",
        "cannot meet its expect: the type is int64", "weights has shape [2]"}) {
    EXPECT_TRUE(mentions(result.err, part));
  }
  EXPECT_TRUE(mentions(result.out, "after: index_select | skipped"));
  EXPECT_EQ(check(lookup("a", "[1]", "[0]"), "--output nowhere/out.h5").code, 2);
}

TEST_F(BeforeARun, CheckAcceptsShapesThatDependOnTheData) {
  const std::string steps =
      "[[step]]\nname = 'a'\nop = 'masked_select'\ninput = [1, 2, 3]\nmask = [true, false, true]\n"
      "expect = [1, 3]\n"
      "[[step]]\nname = 'b'\nop = 'put'\ninput = [0, 0]\nindex = [1, 0]\nsrc = 'a'\n"
      "[[step]]\nname = 'c'\nop = 'index'\ninput = [[1], [2], [3]]\nindices = [[true, false, "
      "true], [0, 0]]\n";
  const Run result = check(steps);
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_TRUE(mentions(result.out, "[3] -> [3] or less, depending on the data"));
  EXPECT_EQ(run(steps).code, 0);
  EXPECT_TRUE(
      mentions(check(steps, "--set b.input.dtype=int8").err, "src is int64, but input is int8"));
  EXPECT_EQ(check(steps, "--set a.mask=[true,false]").code, 3);
}

TEST_F(BeforeARun, SetOverridesAnyKey) {
  store("a=b c.h5", {{"x", longs({10, 20, 30})}});
  const std::string steps = lookup("a", "[1]", "[0]") + lookup("a.b", "[1, 2]", "[0]");
  const Run result =
      run(steps,
          "--set 'a.input=a=b c.h5:/x' --set a.input.slice=::-1 --set a.bounds=wrap "
          "--set 'a.index=[3, 4]' --set a.b.index=1 --set output=2 --set a.b.name=true");
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_TRUE(holds(output("a", "2"), {30, 20}));
  EXPECT_TRUE(holds(output("true", "2"), {2}));
  for (const auto& [setting, cause] : std::vector<std::pair<std::string, std::string>>{
           {"A.dim=0", "--set A.dim=0: there is no step 'A'; did you mean 'a'?"},
           {"a.dmi=0", "--set a.dmi=0: unknown key 'dmi'"},
           {"a.dim=x", "--set a.dim=x: 'dim' must be an integer"},
           {"a.index=[0,", "--set a.index=[0,: "},
           {"a.dim", "it must be STEP.KEY=VALUE"}}) {
    const Run refused = run(steps, "--set " + setting);
    EXPECT_EQ(refused.code, 2);
    EXPECT_TRUE(mentions(refused.err, cause));
  }
}

TEST_F(BeforeARun, InspectListsDatasetsAndDescribesAnIndex) {
  const Run listing = strew(text("inspect ", from_h5py()));
  EXPECT_EQ(listing.code, 0);
  EXPECT_TRUE(
      mentions(listing.out, "/gzip: int32 [20, 30], 2.3 KiB, chunks [8, 16], shuffle, deflate"));
  EXPECT_TRUE(mentions(listing.out, "/words: text [2]: \"one\", \"two\""));

  store("in.h5", {{"i", longs({5, 5, 5, 5, -1, 9, 9, 2})},
                  {"real", floats({0.5, NAN, 3})},
                  {"padded", make(DType::uint64, {3, UINT64_MAX})}});
  EXPECT_EQ(strew("inspect in.h5:/i").out,
            "/i: int64 [8], 64 bytes, contiguous\nrange: -1 to 9\ndistinct: 4 of 8\n"
            "duplicates: 4 (50.0%)\nmost frequent: 5, 4 times\n"
            "sorted: no, it falls at 28.6% of its steps\nskew, by how often a value occurs:\n"
            "             occurrences      values indices\n"
            "                       1           2   25.0% ##########\n"
            "                  2 to 3           1   25.0% ##########\n"
            "                  4 to 7           1   50.0% ####################\n");
  EXPECT_TRUE(mentions(strew("inspect in.h5:/padded").out, "range: 3 to 18446744073709551615\n"));
  EXPECT_TRUE(mentions(strew("inspect in.h5:/padded").out, "sorted: yes"));
  EXPECT_TRUE(
      mentions(strew("inspect in.h5:/real").out, "range: 0.5 to 3\nNaNs: 1\nit is no index"));
  EXPECT_EQ(strew("inspect in.h5:/absent").code, 3);
}

TEST_F(BeforeARun, ADeckBeyondTheLimitsIsRefused) {
  const auto repeated = [](const std::string& part, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += part;
    return all;
  };
  const std::string dotted = "a" + repeated(".\"a,\"", 1'000'000);
  const std::string too_long = "a dotted key or name can have at most 32 parts";
  const std::string many = repeated("[[step]]\n", 100'001);
  for (const auto& [steps, cause] : std::vector<std::pair<std::string, std::string>>{
           {dotted + " = 1", "deck.toml:2: " + too_long},
           {"x = '''\n\"'''\n" + dotted + " = 1", "deck.toml:4: " + too_long},
           {"x = { y = \"\"\"\n#\"\"\", " + dotted + " = 1 }", too_long},
           {"[" + dotted + "]\n?", too_long},
           {repeated("1.", 1'000'000) + "1 = 1", too_long},
           {repeated(R"('a\' . "\"" . )", 1'000'000) + "a = 1", too_long},
           {repeated("a.", 32) + "a = 1", too_long},
           {repeated("a.", 31) + "a = 1", "unknown key 'a'"},
           {repeated(repeated("a.", 31) + "a = {", 255) + repeated("}", 255), "nest at most 2000"},
           {std::string(2'000'000, '.'), "deck.toml:2"},
           {"x = " + std::string(1'000'000, '['), "depth of 256"},
           {many, "deck.toml:100002: a deck can have at most 100000 steps"}}) {
    const Run result = run(steps);
    EXPECT_EQ(result.code, 2);
    EXPECT_TRUE(mentions(result.err, cause));
  }
  EXPECT_TRUE(mentions(strew("run /dev/zero").err, "at most 32 MiB"));
  const std::string noise = std::string(50, '[') + std::string(50, '.');
  EXPECT_EQ(run("# it's " + noise + '\n' + lookup("\\" + noise, "[1]", "[0]")).code, 0);
  EXPECT_EQ(run(lookup("a", '[' + repeated("0.5, 1.5,", 10'000) + ']', "[0]")).code, 0);
}

TEST_F(BeforeARun, ATensorThatCannotFitIsRefusedAndTheRestGoesOn) {
  const Run result =
      run(lookup("a", zeros("[1073741824, 1024]"), "[0]") + lookup("b", "[1]", "[0]"));
  EXPECT_EQ(result.code, 4);
  EXPECT_TRUE(mentions(result.err, "out of memory: the step needs at least"));
  EXPECT_TRUE(holds(output("b", "out.h5.partial"), {1}));
}

// AddressSanitizer reserves terabytes of addresses.
#if !defined(__SANITIZE_ADDRESS__) && !defined(STREW_SANITIZED)
TEST_F(BeforeARun, AChainFitsAMemoryCapBecauseIntermediatesAreFreed) {
  if (on_gpu) GTEST_SKIP() << "a GPU's driver does not start under such a cap";
  const std::string cap = "ulimit -v 700000; OMP_NUM_THREADS=2";
  std::string steps = lookup("s0", zeros("[1, 8000000]"), "[0]", "save = false");
  for (int k = 1; k < 20; ++k)
    steps += lookup(text('s', k), text("'s", k - 1, '\''), "[0]", "save = false");
  EXPECT_EQ(run(steps, "", cap).code, 0);
  EXPECT_EQ(
      run(lookup("a", "{ slice = '::8', from = " + zeros("[100000000]") + " }", "[0]"), "", cap)
          .code,
      0);
  const Run refused = run(lookup("a", zeros("[100000000]"), "[0]"), "", cap);
  EXPECT_EQ(refused.code, 4);
  EXPECT_TRUE(mentions(refused.err, "at least 762.9 MiB, and this process may use 683.6 MiB"));
}
#endif

/// Lets the test wait for what another thread writes.
struct Screen : std::stringbuf {
  int sync() override {
    const std::lock_guard lock(mutex);
    shown = str();
    return 0;
  }
  std::string once_it_has(const std::string& part) {
    for (int tries = 0; tries < 60'000; ++tries) {
      if (const std::lock_guard lock(mutex); shown.find(part) != std::string::npos) return shown;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return "";
  }

  std::mutex mutex;
  std::string shown;
};

TEST(Progress, IsOneLineOnATerminalAndPlainLinesInALog) {
  for (const bool is_terminal : {false, true}) {
    Screen screen;
    std::ostream out(&screen);
    Progress progress(out, is_terminal, std::chrono::milliseconds(1));
    progress.start("step 1");
    progress.doing("reading");
    ASSERT_NE(screen.once_it_has("step 1: reading ("), "");
    progress.finish();
    const std::string shown = screen.once_it_has("");
    EXPECT_EQ(shown.find_first_of("\r\x1b") == std::string::npos, !is_terminal);
    EXPECT_TRUE(shown.ends_with(is_terminal ? "\r\x1b[K" : " s)\n"));
  }
}

}  // namespace
}  // namespace strew::test
