#include "ops/selection/call.hpp"
#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

class Errors : public testing::Test {
 protected:
  Context context_;
  Tensor table_ = floats({1, 2, 3});
  Tensor matrix_ = filled(DType::float32, {2, 3}, 0);
};

ScatterOptions options_for(Strategy strategy) {
  return {.reduce = strategy == Strategy::chunked ? std::optional(Reduce::sum) : std::nullopt,
          .order = strategy == Strategy::atomic ? Order::any : Order::fixed,
          .strategy = strategy};
}

TEST_F(Errors, AContainerThatCannotGrowGivesAResourceError) {
  EXPECT_EQ(message_of<ResourceError>(
                [] { detail::as_operator("take", [] { throw std::bad_alloc(); }); }),
            "take: out of memory");
}

TEST_F(Errors, ABadIndexIsNamedAndNothingIsWritten) {
  for (const Strategy strategy : every<Strategy>()) {
    EXPECT_EQ(message_of<IndexError>([&] {
                index_reduce(context_, table_, 0, longs({0, 1, 9, -4}), floats({1, 1, 1, 1}),
                             options_for(strategy));
              }),
              "index_reduce: index has the value 9 at position 2, which is out of range for "
              "dimension 0 of extent 3");
    EXPECT_TRUE(holds(table_, {1, 2, 3})) << name_of(strategy);
  }
  index_reduce(context_, table_, 0, longs({2}), floats({1}));
  EXPECT_TRUE(holds(table_, {1, 2, 4}));
}

TEST_F(Errors, ALateBadIndexUndoesEarlierSlices) {
  // With long slices the destination is backed up; with short ones the indices are checked first.
  for (const Shape& shape : {Shape{40, 2000}, Shape{20'000, 2}}) {
    Values values(element_count(shape), 1);
    values.back() = 3;
    const Tensor index = make(DType::int32, shape, values);
    const Tensor table = filled(DType::float32, {shape[0], 3}, 5);
    for (const Strategy strategy : every<Strategy>()) {
      const std::string message = message_of<IndexError>([&] {
        scatter(context_, table, 1, index, filled(DType::float32, shape, 1), options_for(strategy));
      });
      EXPECT_TRUE(mentions(message, text("position ", Shape{shape[0] - 1, shape[1] - 1})));
      EXPECT_TRUE(holds(table, Values(table.size(), 5))) << name_of(strategy);
    }
  }
}

TEST_F(Errors, TheFirstBadIndexIsReportedWhicheverThreadMeetsOne) {
  Values values(300'000, 0);
  for (std::size_t i = 123'456; i < values.size(); i += 1000) values[i] = -4;
  const Tensor result = filled(DType::float32, {300'000}, 0);
  EXPECT_TRUE(
      mentions(message_of<IndexError>([&] { gather(context_, result, table_, 0, longs(values)); }),
               "gather: index has the value -4 at position 123456,"));
}

TEST_F(Errors, IndicesAreNotNarrowedBeforeTheCheck) {
  for (const Tensor& index :
       {longs({(int64_t{1} << 32) + 1}), longs({INT64_MIN}), make(DType::uint64, {UINT64_MAX}),
        make(DType::uint32, {UINT32_MAX}), make(DType::uint8, {255})}) {
    const std::string value = text("value ", values_of(index).front(), ' ');
    EXPECT_TRUE(mentions(
        message_of<IndexError>([&] { scatter(context_, table_, 0, index, floats({0})); }), value));
    EXPECT_TRUE(mentions(
        message_of<IndexError>([&] { gather(context_, floats({0}), table_, 0, index); }), value));
  }
}

TEST_F(Errors, EachOfSeveralIndicesHasItsOwnBound) {
  EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                         index_put(context_, matrix_, {longs({0}), longs({3})}, floats({1}));
                       }),
                       "index_put: indices[1] has the value 3 at position 0, which is out of range "
                       "for dimension 1 of extent 3"));
  EXPECT_TRUE(holds(matrix_, Values(6, 0)));
}

TEST_F(Errors, EveryKindOfIndexNamesItsFirstBadValue) {
  const Tensor pair = floats({1, 1});
  const Tensor rows = filled(DType::float32, {1, 3}, 1);
  const Tensor tuples = make(DType::int64, {2, 2}, {0, 3, 2, 0});
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"scatter_nd: index has the value 3 at position [0, 1], which is out of range for dimension "
       "1 of extent 3",
       [&] { scatter_nd(context_, matrix_, tuples, pair); }},
      {"put: index has the value -7 at position 1, which is out of range for the flattened input "
       "of extent 6",
       [&] {
         put(context_, restrided(matrix_, {3, 2}, {1, 3}), longs({5, -7}), pair);
       }},
      {"gather_scatter: src_index has the value 1 at position 0, which is out of range for "
       "dimension 0 of extent 1",
       [&] { gather_scatter(context_, matrix_, longs({1}), rows, longs({1})); }},
      {"gather_scatter: index has the value 2 at position 0",
       [&] { gather_scatter(context_, matrix_, longs({2}), rows, longs({0})); }},
      {"embedding_bag: index has the value 1 at position 1",
       [&] {
         embedding_bag(context_, matrix_, rows, longs({0, 1}), longs({0, 1, 2}));
       }},
      {"segment_reduce: offsets has the value 1 at position 0, but must run from 0 to 1 without "
       "falling; if they count from 1, set index_base = 1",
       [&] {
         segment_reduce(context_, matrix_, rows, longs({1, 1, 2}));
       }},
      {"offsets has the value 1 at position 2",
       [&] {
         segment_reduce(context_, floats({0, 0, 0}), table_, longs({0, 2, 1, 3}));
       }},
      {"offsets has the value 2 at position 2",
       [&] {
         segment_reduce(context_, floats({0, 0}), table_, longs({0, 1, 2}));
       }},
      {"offsets has the value -1 at position 1",
       [&] {
         segment_reduce(context_, floats({0, 0}), table_, longs({0, -1, 3}),
                        {.bounds = Bounds::clamp});
       }},
      {"offsets has the value 4294967299 at position 1",
       [&] {
         segment_reduce(context_, floats({0}), table_, longs({0, (int64_t{1} << 32) + 3}));
       }},
      {"Plan: index has the value 3 at position 0", [&] { Plan(context_, longs({3}), 3); }},
      {"index_reduce_backward: index has the value 3",
       [&] {
         index_reduce_backward(context_, {}, table_, 0, longs({0, 3}), pair, table_);
       }},
  };
  for (const auto& [cause, call] : cases)
    EXPECT_TRUE(mentions(message_of<IndexError>(call), cause));
  EXPECT_TRUE(holds(matrix_, Values(6, 0)));
}

TEST_F(Errors, StrictBoundsRefuseANegativeIndex) {
  for (const int64_t count : {3, 70'000}) {
    Values values(count, 1);
    values.back() = -1;
    const Tensor rows = filled(DType::float32, {count}, 1);
    for (const DType dtype : {DType::int8, DType::int32, DType::int64}) {
      const Tensor index = make(dtype, {count}, values);
      for (const Strategy strategy : every<Strategy>()) {
        ScatterOptions options = options_for(strategy);
        options.bounds = Bounds::strict;
        EXPECT_THROW(index_reduce(context_, table_, 0, index, rows, options), ArgumentError);
        EXPECT_TRUE(holds(table_, {1, 2, 3})) << name_of(strategy);
      }
      EXPECT_THROW(index_reduce(context_, table_, 0, index, rows, {.bounds = Bounds::strict}),
                   IndexError);
      EXPECT_THROW(take(context_, rows, table_, index, {.bounds = Bounds::strict}), IndexError);
      EXPECT_THROW(Plan(context_, index, 3, {.bounds = Bounds::strict}), IndexError);
    }
  }
}

TEST_F(Errors, AWrongElementTypeIsATypeError) {
  const Tensor one = floats({1});
  EXPECT_THROW(take(context_, one, table_, floats({0})), TypeError);
  EXPECT_THROW(put(context_, table_, longs({0}), longs({0})), TypeError);
  EXPECT_THROW(masked_select(context_, one, table_, table_), TypeError);
  EXPECT_THROW(total(context_, longs({0})), TypeError);
}

TEST_F(Errors, NothingClampsOrWrapsIntoAnEmptyExtent) {
  for (const Bounds bounds : {Bounds::error, Bounds::clamp, Bounds::wrap}) {
    EXPECT_THROW(gather(context_, floats({0}), floats({}), 0, longs({0}), {.bounds = bounds}),
                 IndexError);
    EXPECT_THROW(scatter(context_, floats({}), 0, longs({0}), floats({0}), {.bounds = bounds}),
                 IndexError);
  }
}

TEST_F(Errors, IndicesAreCheckedEvenIfTheRowsAreEmpty) {
  EXPECT_THROW(index_select(context_, make(DType::float32, {1, 0}, {}),
                            make(DType::float32, {2, 0}, {}), 0, longs({2})),
               IndexError);
}

TEST_F(Errors, AnExpandedIndexIsCheckedOnce) {
  constexpr int64_t count = int64_t{1} << 50;
  const Tensor index = restrided(longs({0, 5}), {2, count}, {1, 0});
  const Tensor result = make(DType::float32, {2, count, 0}, {});
  EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                         index_select(context_, result, make(DType::float32, {2, 0}, {}), 0, index);
                       }),
                       "value 5 at position [1, 0]"));
}

TEST_F(Errors, BadArgumentsNameTheirCause) {
  const Tensor one = floats({1});
  const Tensor first = longs({0});
  const Tensor complex = filled(DType::complex64, {1}, 0);
  const Tensor truth = make(DType::boolean, {true});
  const Tensor deep = filled(DType::int64, filled_shape(max_rank, 1), 0);
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"gather: dim 1 is out of range", [&] { gather(context_, one, table_, 1, first); }},
      {"must have the rank of input", [&] { gather(context_, one, matrix_, 0, first); }},
      {"must have the rank of input",
       [&] {
         scatter(context_, table_, 0, make(DType::int8, {0, 1}, {}), one);
       }},
      {"exceeds that of input",
       [&] {
         scatter(context_, matrix_, 0, filled(DType::int8, {1, 4}, 0), one);
       }},
      {"result has shape [3], but must have [1]",
       [&] {
         gather(context_, floats({0, 0, 0}), table_, 0, first);
       }},
      {"index must hold integers, but is float32",
       [&] { gather(context_, one, table_, 0, floats({0})); }},
      {"src is int64, but input is float32", [&] { scatter(context_, table_, 0, first, first); }},
      {"at least as large as index",
       [&] {
         scatter(context_, table_, 0, longs({0, 1}), one);
       }},
      {"must be a scalar or have shape [1, 3]",
       [&] { index_reduce(context_, matrix_, 0, first, table_); }},
      {"does not broadcast to [1, 3]",
       [&] {
         index_put(context_, matrix_, {first}, floats({1, 2}));
       }},
      {"indices[1] selects a shape of [3]",
       [&] {
         index_shape(context_, matrix_, {longs({0, 0}), longs({0, 0, 0})});
       }},
      {"indices address 2 dimensions",
       [&] {
         index_shape(context_, table_, {all, first});
       }},
      {"mask of shape [1]", [&] { index_shape(context_, table_, {truth}); }},
      {"amax is not defined for complex64",
       [&] { scatter(context_, complex, 0, first, complex, {.reduce = Reduce::amax}); }},
      {"mean is not defined for bool",
       [&] { scatter(context_, truth, 0, first, truth, {.reduce = Reduce::mean}); }},
      {"fill 0.5 does not fit int64",
       [&] { gather(context_, longs({0}), first, 0, first, {.fill = 0.5}); }},
      {"its elements overlap",
       [&] {
         scatter(context_, restrided(table_, {2, 2}, {1, 1}), 0, first, one);
       }},
      {"only real floating types", [&] { gather_backward(context_, longs({0}), 0, first, first); }},
      {"grad has shape [3]", [&] { index_select_backward(context_, one, 0, first, table_); }},
      {"at most 2 coordinates",
       [&] {
         gather_nd_shape(matrix_, longs({0, 0, 0}));
       }},
      {"batch_dims is 1", [&] { gather_nd_shape(matrix_, first, 1); }},
      {"in the first 1 dimensions",
       [&] {
         gather_nd_shape(matrix_, filled(DType::int8, {3, 1}, 0), 1);
       }},
      {"mask must be bool, but is int64", [&] { masked_select_shape(context_, table_, first); }},
      {"does not broadcast to that of input",
       [&] {
         masked_scatter(context_, table_, filled(DType::boolean, {2, 3}, 0), one);
       }},
      {"src has 1 elements, but mask selects 3",
       [&] { masked_scatter(context_, table_, truth, one); }},
      {"only assigns", [&] { masked_scatter(context_, one, truth, one, {.reduce = Reduce::sum}); }},
      {"nonzero: result has shape [1], but must have [3, 1]",
       [&] { nonzero(context_, longs({0}), table_); }},
      {"result must be int64", [&] { nonzero(context_, one, table_); }},
      {"one more entry than there are segments",
       [&] { segment_reduce(context_, one, table_, longs({})); }},
      {"offsets describes 2 segments, but result has 1",
       [&] {
         segment_reduce(context_, one, table_, longs({0, 1, 3}));
       }},
      {"offsets describes 1 segments, but grad has 3",
       [&] {
         segment_reduce_backward(context_, {}, table_, longs({0, 3}), table_);
       }},
      {"weights is int64, but input is float32",
       [&] {
         embedding_bag(context_, one, table_, first, longs({0, 1}), {.weights = first});
       }},
      {"it takes no weights",
       [&] {
         segment_reduce(context_, one, table_, longs({0, 3}), {.weights = table_});
       }},
      {"may differ only in dimension 0",
       [&] { gather_scatter(context_, table_, first, matrix_, first); }},
      {"src is a scalar",
       [&] { gather_scatter(context_, table_, first, filled(DType::float32, {}, 1), first); }},
      {"src_index has shape [2], but must have [1]",
       [&] {
         gather_scatter(context_, table_, first, one, longs({0, 0}));
       }},
      {"weights has shape [3], but must have [1]",
       [&] { gather_scatter(context_, table_, first, one, first, {.weights = table_}); }},
      {"weights is int64, but input is float32",
       [&] { gather_scatter(context_, table_, first, one, first, {.weights = first}); }},
      {"only the strategies that sort",
       [&] {
         gather_scatter(context_, table_, first, one, first, {.strategy = Strategy::direct});
       }},
      {"only amin and amax have winners",
       [&] {
         scatter(context_, table_, 0, first, one, {.winners = longs({0, 0, 0})});
       }},
      {"winners must be int64",
       [&] { scatter(context_, table_, 0, first, one, {.reduce = Reduce::amax, .winners = one}); }},
      {"the gradient of weights is asked for",
       [&] { put_backward(context_, {.weights = one}, table_, first, one, table_); }},
      {"the gradient of src has shape [3]",
       [&] { put_backward(context_, {.src = table_}, table_, first, one, table_); }},
      {"their memory overlaps",
       [&] {
         put_backward(context_, {one, one}, one, first, one, one);
       }},
      {"only the strategies strided and team",
       [&] { put_backward(context_, {}, one, first, one, one, {.strategy = Strategy::wide}); }},
      {"strategy binned is not legal",
       [&] { gather(context_, one, table_, 0, first, {.strategy = Strategy::binned}); }},
      {"must be 0 or 1",
       [&] {
         gather(context_, one, table_, 0, {first, 2});
       }},
      {text("at most ", max_rank, " dimensions"), [&] { index_select_shape(matrix_, 0, deep); }},
      {"memory, but this context runs on",
       [&] {
         const Memory other = on_gpu ? Memory::host : Memory::device;
         gather(context_, one, ConstTensor(table_.data(), DType::float32, {3}, {1}, other), 0,
                first);
       }},
  };
  for (const auto& [cause, call] : cases) EXPECT_TRUE(mentions(message_of(call), cause));
  EXPECT_TRUE(holds(table_, {1, 2, 3}));
}

}  // namespace
}  // namespace strew::test
