// The command under the limits and settings that clusters have.

#include <nlohmann/json.hpp>

#include "framework/system/memory_limit.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class Machine : public Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    if (std::string_view(backend) != "openmp") GTEST_SKIP() << "these are OpenMP's settings";
  }

  /// Sums enough scalars for all threads to take part.
  [[nodiscard]] Run sum(const std::string& flags, const std::string& settings) const {
    return run(
        "[[step]]\nname = 'a'\nop = 'index_reduce'\ninput = [0.0]\nexpect = [1e6]\n"
        "index = { shape = [1000000], dtype = 'int32' }\n"
        "src = { shape = [1000000], dtype = 'float64', fill = 1 }\n",
        "--report r.json " + flags, settings + " OMP_WAIT_POLICY=passive timeout -s KILL 120");
  }

  [[nodiscard]] int threads() const { return nlohmann::json::parse(read("r.json"))["threads"]; }
};

TEST_F(Machine, TheThreadCountIsLoweredToWhatCanBeHad) {
  for (const auto& [flags, settings, expected] :
       {std::tuple{"--kokkos-num-threads=4", "OMP_THREAD_LIMIT=2", 2},
        {"--kokkos-num-threads=600", "", 512},
        {"", "OMP_NUM_THREADS=1024", 512},
        {"", "KOKKOS_NUM_THREADS=3 OMP_MAX_ACTIVE_LEVELS=0", 1}}) {
    const Run result = sum(flags, settings);
    ASSERT_EQ(result.code, 0) << flags << settings << result.err;
    EXPECT_EQ(threads(), expected);
    EXPECT_TRUE(mentions(result.err, text("warning: running on ", expected, " of")));
  }
}

TEST_F(Machine, DynamicTeamsAreTurnedOff) {
  EXPECT_EQ(sum("", "OMP_DYNAMIC=true OMP_NUM_THREADS=200").code, 0);
  EXPECT_EQ(threads(), 200);
}

TEST_F(Machine, ABadValueOfAKokkosFlagIsABadCommandLine) {
  for (const char* flag :
       {"--kokkos-num-threads=many", "--kokkos-num-threads=-1", "--kokkos-num-threads"}) {
    EXPECT_EQ(sum(flag, "").code, 2) << flag;
  }
  const Run result = sum("--kokkos-device-id=x", "");  // from version 4 on, Kokkos itself aborts
  EXPECT_NE(result.code, 0);
  EXPECT_TRUE(mentions(result.err, "device-id"));
}

using ControlGroups = Sandbox;

TEST_F(ControlGroups, TheLeastLimitCountsWhateverThePathHolds) {
  const std::string step = "job:7/step:memory:0";
  for (const auto& [line, mount, file] :
       {std::tuple{"0::/", "sys/fs/cgroup/", "/memory.max"},
        {"4:memory:/", "sys/fs/cgroup/memory/", "/memory.limit_in_bytes"},
        {"4:hugetlb,memory:/", "sys/fs/cgroup/memory/", "/memory.limit_in_bytes"}}) {
    std::filesystem::create_directories(folder_ / "proc/self");
    std::filesystem::create_directories(folder_ / mount / step);
    write("proc/self/cgroup", text("5:cpu:/other\n", line, step, '\n'));
    write(text(mount, step, file), "max\n");
    write(text(mount, "job:7", file), "12345\n");
    EXPECT_EQ(control_group_limit(folder_).bytes, 12345) << line;
  }
}

#ifndef STREW_SANITIZED  // the sanitizer cannot start under a cap on its address space
TEST_F(Machine, ThreadsThatCannotBeCreatedAreALackOfResources) {
  const Run result = sum("", "ulimit -v 1000000; OMP_STACKSIZE=100M OMP_NUM_THREADS=64");
  EXPECT_EQ(result.code, 4);
  EXPECT_TRUE(mentions(result.err, "fewer threads"));
}

TEST_F(Machine, ALiteralThatCannotFitIsALackOfResources) {
  for (const int elements : {2'000'000, 10'000'000}) {
    std::string zeros;
    for (int i = 0; i < elements; ++i) zeros += "0,";
    const Run result =
        run(lookup("a", '[' + zeros + ']', "[0]"), "", "ulimit -d 210000; OMP_NUM_THREADS=1");
    EXPECT_EQ(result.code, 4);
    EXPECT_TRUE(mentions(result.err, "put large ones in HDF5"));
  }
}
#endif

}  // namespace
}  // namespace strew::test
