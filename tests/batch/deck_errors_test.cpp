#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using DeckErrors = Sandbox;

std::string with(const std::string& line) { return lookup("a", "[1.0]", "[0]", line); }
std::string with_input(const std::string& input) { return lookup("a", input, "[0]"); }

std::string put(const std::string& line) {
  return "[[step]]\nname = 'a'\nop = 'put'\ninput = [1.0]\nindex = [0]\nsrc = 1\n" + line;
}

TEST_F(DeckErrors, AreFoundBeforeAnythingRuns) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {with("expcet = 1"),
       "deck.toml:7: unknown key 'expcet' in a step of index_select; did you mean 'expect'?"},
      {"[[steps]]", "did you mean 'step'?"},
      {"[step]\nname = 'a'", "[[step]]"},
      {"", "needs steps"},
      {"[[step]]\nOp = 'gather'", "did you mean 'op'?"},
      {"[[step]]\nop = 'scater'", "did you mean 'scatter'?"},
      {"[[step]]\nop = 'gather'\nname = 'a'\ninput = 1", "needs the key 'index'"},
      {"[[step]\n", "deck.toml:2:"},
      {with("reduce = 'sum'"), "'reduce' is an option of scatter, but not of index_select"},
      {with("bounds = 'clip'"), "did you mean 'clamp'?"},
      {with("strategy = 'fast'"), "unknown strategy 'fast'"},
      {with("dim = '0'"), "'dim' must be an integer"},
      {with("repeat = 0"), "'repeat' must be at least 1"},
      {with("tolerance = { ulp = 1, abs = 1 }"), "either 'ulp'"},
      {with("tolerance = { rel = -1 }"), "not negative"},
      {with("grad = [1]\nexpect = [1.0]"), "names each gradient"},
      {with("grad = [1]\nexpect = { src = [1.0] }"), "unknown key 'src'"},
      {with("sparse = true"), "'sparse' is for a step with 'grad'"},
      {"[[step]]\nop = 'nonzero'\nname = 'a'\ninput = 1\ngrad = 1", "nonzero has no gradient"},
      {put("winners = 'a'"), "or winners of that name"},
      {put("winners = 'b'\ngrad = 1"), "has no winners"},
      {put("weights = [1]"), "'weights' is an option of embedding_bag, but not of put"},
      {with("") + with(""), "already a step named 'a'"},
      {lookup("a/b", "1", "0"), "a step's name"},
      {with("") + lookup("b", "'A'", "[0]"), "did you mean 'a'?"},
      {with_input("'a'"), "neither FILE:/DATASET nor the result of an earlier step"},
      {with_input("[[1, 2], [3]]"), "differ in length"},
      {with_input("[1, true]"), "mixes bools and numbers"},
      {with_input("['x']"), "must be a number"},
      {with_input(std::string(max_rank + 1, '[') + std::string(max_rank + 1, ']')), "dimensions"},
      {with_input("{ shape = [-1], dtype = 'int8' }"), "at least 0"},
      {with_input("{ shape = [1], dtype = 'float' }"), "unknown dtype 'float'"},
      {with_input("{ form = [1] }"), "did you mean 'from'?"},
      {with_input("{ from = [1], index_base = 1 }"), "is no index"},
      {with_input("{ from = [1], slice = '::0' }"), "is zero"},
      {with_input("{ from = [1], slice = '1:x' }"), "'x' is not a 64-bit integer"},
      {with_input("{ from = [1], slice = ':,,:' }"), "an entry is empty"},
  };
  for (const auto& [steps, cause] : cases) {
    const Run result = run(steps);
    EXPECT_EQ(result.code, 2) << steps;
    EXPECT_TRUE(mentions(result.err, cause));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_EQ(files(), std::vector<std::string>{"deck.toml"});
}

TEST_F(DeckErrors, ThoseThatDependOnDataNameTheOperand) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {with_input("{ from = [300], dtype = 'int8' }"), "input: the value 300 does not fit int8"},
      {with_input("{ from = [1], slice = ':, :' }"), "input: slice has 2 entries"},
      {with_input("{ from = [1], slice = '1' }"), "slice entry 1 is out of range"},
      {with_input("{ from = [[1]], permute = [0, 0] }"), "each dimension"},
      {with_input("{ from = [1, 2], expand = [3] }"), "does not expand"},
      {"[[step]]\nname = 'a'\nop = 'masked_select'\ninput = [1, 2]\nmask = [1, 0]",
       "mask must be bool, but is int64"},
      {lookup("a", "[1.0]", "[5]", "grad = [1]\nsparse = true"),
       "index_select_sparse_backward: index has the value 5"},
      {lookup("a", "[1]", "[0]", "grad = [1]\nsparse = true"), "input is int64"},
      {lookup("a", "[1]", "[0.0, 0.5]"), "index: the value 0.5 at position 1 does not fit int64"},
      {lookup("a", "[1]", "{ from = [0], index_base = 1 }"), "counting from 1"},
      {"[[step]]\nname = 'a'\nop = 'scatter'\ninput = { from = [1], expand = [2] }\nindex = "
       "[0]\nsrc = 1",
       "its elements overlap"},
  };
  for (const auto& [steps, cause] : cases) {
    const Run result = run(steps);
    EXPECT_EQ(result.code, 3) << steps;
    EXPECT_TRUE(mentions(result.err, cause));
  }
}

}  // namespace
}  // namespace strew::test
