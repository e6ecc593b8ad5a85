#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class Operands : public Sandbox {
 protected:
  /// The operand's value, obtained by running `index` on it with no indices.
  ConstTensor value_of(const std::string& operand) {
    const Run result = run("[[step]]\nname = 'x'\nop = 'index'\nindices = []\ninput = " + operand);
    EXPECT_EQ(result.code, 0) << result.err;
    return output("x");
  }
};

TEST_F(Operands, LiteralsAreBoolInt64OrFloat64) {
  EXPECT_EQ(value_of("[true]").dtype(), DType::boolean);
  EXPECT_EQ(value_of("[1, 2.5]").dtype(), DType::float64);
  EXPECT_TRUE(holds(value_of("9007199254740993"), {9007199254740993}));
  EXPECT_EQ(value_of("[[], []]").shape(), (Shape{2, 0}));
}

TEST_F(Operands, ConstantsAreFilled) {
  EXPECT_TRUE(holds(value_of("{ shape = [7], dtype = 'float16', fill = 0.5 }"), Values(7, 0.5)));
  EXPECT_TRUE(holds(value_of("{ shape = [], dtype = 'complex64' }"), {0}));
}

TEST_F(Operands, SlicesFollowPython) {
  const std::vector<std::pair<std::string, Values>> cases{
      {"::-1", {4, 3, 2, 1, 0}},
      {" 1 : 4 : 2 ,", {1, 3}},
      {"-2:", {3, 4}},
      {"3:1", {}},
      {"3:0:-2", {3, 1}},
      {"-99:99:+3", {0, 3}},
      {"99:-99:-3", {4, 1}},
      {"-1", {4}},
      {"..., :1", {0}},
      {"::-9223372036854775808", {4}},
      {"1::9223372036854775807", {1}},
  };
  for (const auto& [slice, expected] : cases) {
    EXPECT_TRUE(holds(value_of("{ from = [0, 1, 2, 3, 4], slice = '" + slice + "' }"), expected))
        << slice;
  }
}

TEST_F(Operands, KeysApplyInTheDocumentedOrder) {
  const ConstTensor view = value_of(
      "{ expand = [2, 3, 2], permute = [1, 0], slice = '::-1', dtype = 'bfloat16', from = [[1, 2, "
      "3], [4, 5, 257]] }");
  EXPECT_EQ(view.dtype(), DType::bfloat16);
  EXPECT_TRUE(holds(view, {4, 1, 5, 2, 256, 3, 4, 1, 5, 2, 256, 3}));
}

TEST_F(Operands, AFortranIndexMayBeAColumnOfAFloatTable) {
  store("in.h5", {{"table", make(DType::float64, {2, 2}, {0.5, 2, 0.25, 1})}});
  ASSERT_EQ(
      run(lookup("a", "[10, 20]", "{ from = 'in.h5:/table', index_base = 1, slice = ':, 1' }"))
          .code,
      0);
  EXPECT_TRUE(holds(output("a"), {20, 10}));
}

TEST_F(Operands, SubscriptsMixColonsMasksAndIndices) {
  ASSERT_EQ(
      run("[[step]]\nname = 'x'\nop = 'index_put'\ninput = { shape = [2, 2, 2], dtype = 'int8' }\n"
          "indices = [[false, true], ':', 0]\nsrc = [3, 4]")
          .code,
      0);
  EXPECT_TRUE(holds(output("x"), {0, 0, 0, 0, 3, 0, 4, 0}));
}

}  // namespace
}  // namespace strew::test
