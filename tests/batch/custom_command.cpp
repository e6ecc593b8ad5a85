// A `strew` command with operators of its own, for custom_operator_test.py. CLASH names one more.

#include <cstdlib>
#include <strew/batch.hpp>

namespace {

using namespace strew;

/// It adds to its result, and so shows whether that is cleared between runs.
batch::Kernel prepare_row_sums(batch::Step& step) {
  const auto table = step.operand<double, 2>("table");
  const auto sums = step.result<double, 1>({table.extent(0)});
  const double scale = step.option<double>("scale") * (step.option<bool>("negate") ? -1 : 1);
  const auto first = step.option<std::int64_t>("dim");
  if (step.option<std::string>("note") == "refuse") throw ArgumentError("it was told to refuse");
  return [=](Context& /*context*/) {
    for (std::int64_t i = 0; i < table.extent(0); ++i) {
      for (std::int64_t j = first; j < table.extent(1); ++j) sums(i) += scale * table(i, j);
    }
  };
}

batch::Kernel prepare_leading(batch::Step& step) {
  const auto count = step.operand<std::int64_t, 0>("index");
  const Tensor rows = step.result_of_at_most(DType::int8, {5, 2});
  step.result(DType::boolean, {});
  return [=, &step](Context& /*context*/) {
    *static_cast<std::int8_t*>(rows.data()) = 7;
    step.keep_rows(count());
  };
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<batch::Operator> operators{
      {"row_sums",
       {"table"},
       {{"scale", 1.0}, {"negate", false}, {"dim", 0}, {"note", "a:/b"}},
       prepare_row_sums},
      {"leading", {"index"}, {}, prepare_leading, {"rows", "flag"}}};
  if (const char* const name = std::getenv("CLASH"))
    operators.push_back({name, {"input", "repeat"}, {}, prepare_leading});
  return batch::main(argc, argv, operators);
}
