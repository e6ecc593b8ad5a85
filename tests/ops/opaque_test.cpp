// Structs as elements: every gather and scatter must move all their bytes together.

#include "tests/support/families.hpp"

namespace strew::test {
namespace {

/// A tensor of structs, each of which is made from a number so that a torn one shows.
class Structs {
 public:
  /// `shift` bytes come before the first struct, which decides how it is aligned.
  Structs(Context& context, int64_t bytes, int64_t shift, const Shape& shape, const Shape& strides,
          const Values& numbers)
      : context_(context),
        bytes_(bytes),
        shift_(shift),
        layout_(meta_tensor(DType::uint8, shape, strides)) {
    std::vector<std::uint8_t> host(shift + span_of(layout_).length * bytes);
    for_each_element(layout_, [&](int64_t position, int64_t offset) {
      for (int64_t b = 0; b < bytes; ++b)
        host[start_of(offset) + b] = byte_of(numbers[position], b);
    });
    memory_ = upload(context, host, {std::ssize(host)});
  }

  [[nodiscard]] Tensor tensor() const {
    return {address_at(memory_, start_of(0)),
            DType::opaque,
            layout_.shape(),
            layout_.strides(),
            kernel_memory,
            {},
            bytes_};
  }

  [[nodiscard]] int64_t wrong_bytes(const Values& numbers) const {
    const auto host = download<std::uint8_t>(context_, memory_);
    int64_t wrong = 0;
    for_each_element(layout_, [&](int64_t position, int64_t offset) {
      for (int64_t b = 0; b < bytes_; ++b)
        wrong += host[start_of(offset) + b] != byte_of(numbers[position], b) ? 1 : 0;
    });
    return wrong;
  }

 private:
  /// The number 0 has only zero bytes.
  static std::uint8_t byte_of(const Scalar& number, int64_t b) {
    return static_cast<std::uint8_t>(static_cast<int64_t>(number.real()) * (2 * b + 1));
  }
  [[nodiscard]] int64_t start_of(int64_t offset) const {
    return shift_ + (offset - span_of(layout_).first) * bytes_;
  }

  Context& context_;
  int64_t bytes_;
  int64_t shift_;
  ConstTensor layout_;
  Tensor memory_;
};

class Opaque : public StrategyTest, public testing::WithParamInterface<Family> {};

TEST_P(Opaque, GathersAndAssignmentsMatchTheReference) {
  for (int seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto bounds = random.pick(every<Bounds>());
    const Operands operands(context_, GetParam(), random.picks(GetParam(), bounds), bounds,
                            random.one_in(2));
    const Picks& picks = operands.picks();
    // A struct of several words takes up one of the dimensions.
    const bool has_spare_dim = std::max(picks.table.rank(), picks.shape.rank()) < max_rank;
    const auto bytes = has_spare_dim ? random.pick<int64_t>({1, 3, 8, 12, 16, 24, 48, 130}) : 1;
    const auto structs = [&](const Shape& shape, const Values& numbers) {
      return Structs(context_, bytes, random.pick<int64_t>({0, 0, 1, 4}), shape,
                     random.strides(shape), numbers);
    };
    const Values own = random.values(DType::uint8, element_count(picks.table), Reduce::assign);
    const Structs result = structs(picks.shape, Values(picks.places.size(), 1));
    operands.gather(result.tensor(), structs(picks.table, own).tensor(), {.bounds = bounds});
    EXPECT_EQ(result.wrong_bytes(reference::gather(own, picks.places, 0)), 0);

    const bool is_scalar = random.one_in(5);
    const Values values =
        is_scalar ? Values(picks.places.size(), 7)
                  : random.values(DType::uint8, std::ssize(picks.places), Reduce::assign);
    const Structs src = is_scalar ? structs({}, {7}) : structs(picks.shape, values);
    const Values expected =
        reference::scatter(DType::uint8, own, picks.places, values, Reduce::assign, true);
    const auto order = random.pick(every<Order>());
    for_each_strategy([&](Strategy strategy) {
      const Structs table = structs(picks.table, own);
      operands.scatter(table.tensor(), src.tensor(),
                       {Reduce::assign, true, bounds, order, strategy});
      EXPECT_EQ(table.wrong_bytes(expected), 0);
    });
  }
  EXPECT_GT(runs_[Strategy::team], 5);
  EXPECT_EQ(runs_[Strategy::atomic], 0);  // it could tear a struct
}

INSTANTIATE_TEST_SUITE_P(Structs, Opaque,
                         testing::Values(Family::elements, Family::slices, Family::advanced,
                                         Family::flat, Family::tuples, Family::masked));

TEST(OpaqueElements, AreCopiedFirstIfTheyOverlapOrAreNotFlat) {
  Context context;
  const Structs particles(context, 20, 0, {3}, {1}, {1, 2, 3});
  index_select(context, particles.tensor(), particles.tensor(), 0, longs({2, 0, 1}));
  EXPECT_EQ(particles.wrong_bytes({3, 1, 2}), 0);

  const Structs transposed(context, 20, 0, {2, 2}, {1, 2}, {4, 5, 6, 7});
  masked_scatter(context, particles.tensor(), make(DType::boolean, {1, 1, 1}), transposed.tensor());
  EXPECT_EQ(particles.wrong_bytes({4, 5, 6}), 0);
}

TEST(OpaqueElements, AreRefusedWhereNumbersAreNeeded) {
  Context context;
  const Structs pair(context, 24, 0, {2}, {1}, {1, 2});
  const Structs smaller(context, 16, 0, {2}, {1}, {1, 2});
  const Tensor two = pair.tensor();
  const Tensor index = longs({0, 1});
  const Tensor deep = restrided(two, filled_shape(max_rank, 1), filled_shape(max_rank, 1));
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"structs can only be assigned, but reduce is sum",
       [&] { index_reduce(context, two, 0, index, two); }},
      {"src is a struct of 16 bytes, but input is a struct of 24 bytes",
       [&] { put(context, two, index, smaller.tensor()); }},
      {"input is a struct of 24 bytes, but result is float32",
       [&] {
         take(context, floats({0, 0}), two, index);
       }},
      {"fill is 1, but structs can be filled only with zero bytes",
       [&] { take(context, two, two, index, {.fill = 1}); }},
      {"index must hold integers, but is opaque", [&] { take(context, two, two, two); }},
      {"nonzero: input holds structs", [&] { nonzero_shape(context, two); }},
      {"gather_scatter: input holds structs",
       [&] { gather_scatter(context, two, index, two, index); }},
      {"the gradient of input holds structs", [&] { take_backward(context, two, index, two); }},
      {text("can have at most ", max_rank - 1, " dimensions"),
       [&] { put(context, deep, index, two); }},
      {"needs their size", [&] { Tensor(two.data(), DType::opaque, {1}, {1}, kernel_memory); }},
      {"has the value 2 at position 1",
       [&] {
         put(context, two, longs({1, 2}), two);
       }},
  };
  for (const auto& [cause, call] : cases) EXPECT_TRUE(mentions(message_of(call), cause));
  EXPECT_EQ(pair.wrong_bytes({1, 2}), 0);
}

}  // namespace
}  // namespace strew::test
