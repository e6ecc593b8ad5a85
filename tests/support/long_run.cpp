#include "tests/support/long_run.hpp"

#include "tests/support/random_case.hpp"

namespace strew::test {

void LongRun::SetUp() {
  Sandbox::SetUp();
  constexpr int rows = 1000;
  RandomCase random(6);
  Values index;
  for (int i = 0; i < rows; ++i) index.emplace_back(i * i % 701);
  store("in.h5", {{"index", longs(index)},
                  {"x", make(DType::float32, {rows, 3},
                             random.values(DType::float32, int64_t{3} * rows, Reduce::sum))}});
  std::string deck = "output = 'out.h5'\n";
  for (int k = 0; k < steps; ++k) {
    const std::string before = k == 0 ? "'in.h5:/x'" : text("'s", k - 1, "'");
    const std::string rest =
        text("reduce = 'mean'\nsrc = ", before, k % 3 == 1 ? "\nsave = false" : "");
    deck += text("[[step]]\nname = 's", k, "'\nop = 'index_reduce'\nindex = 'in.h5:/index'\n",
                 "input = { from = 'in.h5:/x', slice = '::-1' }\n", rest, '\n');
  }
  write("deck.toml", deck);
  ASSERT_EQ(strew("run deck.toml --output golden.h5").code, 0);
}

int LongRun::resume(const std::string& before) {
  const Run resumed = strew("run deck.toml --resume --report r.json", before);
  EXPECT_EQ(resumed.code, 0) << resumed.err;
  EXPECT_EQ(strew("diff out.h5 golden.h5").out, "datasets: 60 equal, 0 different\n");
  EXPECT_EQ(files(),
            (std::vector<std::string>{"deck.toml", "golden.h5", "in.h5", "out.h5", "r.json"}));
  return count_in_report("resumed", true);
}

int LongRun::count_in_report(const char* key, const nlohmann::json& value) const {
  const nlohmann::json all = report()["steps"];
  return static_cast<int>(
      std::count_if(all.begin(), all.end(), [&](const auto& step) { return step[key] == value; }));
}

std::string LongRun::on_small_disk(const std::string& commands) const {
  std::filesystem::create_directory(folder_ / "small");
  const std::string enter =
      text("cd ", folder_, "; unshare -rm sh -c 'mount -t tmpfs -o size=1m none small");
  if (std::system((enter + "' 2>/dev/null").c_str()) != 0) return "";
  write(".commands", text("strew=", command_path(), '\n', commands));
  return enter + " && sh .commands' >.out 2>.err";
}

}  // namespace strew::test
