#include <Kokkos_Core.hpp>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

template <class Data, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<Data, Layout, ExecutionSpace::memory_space>;

static_assert(std::is_convertible_v<View<const float*>, ConstTensor>);
static_assert(!std::is_convertible_v<View<const float*>, Tensor>);

static_assert(ScatterOptions{.include_self = false}.order == Order::fixed);

TEST(Views, AnyLayoutIsReadAndWrittenInPlace) {
  const View<double**, Kokkos::LayoutLeft> table("table", 3, 2);
  const View<double**> rows("rows", 2, 2);
  const View<int*> tokens("tokens", 2);
  Kokkos::deep_copy(Kokkos::subview(table, 2, Kokkos::ALL), 5.0);
  Kokkos::deep_copy(Kokkos::subview(tokens, 0), 2);

  Context context{ExecutionSpace{}};
  index_select(context, rows, View<const double**, Kokkos::LayoutLeft>(table), 0, tokens);
  index_reduce(context, Kokkos::subview(table, Kokkos::ALL, 1), 0, tokens,
               Kokkos::subview(rows, 0, Kokkos::ALL));
  context.fence();
  EXPECT_TRUE(holds(rows, {5, 5, 0, 0}));
  EXPECT_TRUE(holds(table, {0, 5, 0, 0, 5, 10}));
}

TEST(Views, StridedLayoutsAndTheLowestAndHighestRanks) {
  Context context;
  const View<float**, Kokkos::LayoutStride> padded("padded", Kokkos::LayoutStride(2, 1, 3, 5));
  const View<float> value("value");
  const View<std::uint8_t> place("place");
  Kokkos::deep_copy(value, 4.0F);
  Kokkos::deep_copy(place, 4);
  put(context, padded, place, value);
  EXPECT_TRUE(holds(padded, {0, 0, 0, 0, 4, 0}));

  const View<float********, Kokkos::LayoutLeft> deep("deep", 1, 2, 1, 1, 1, 1, 1, 3);
  put(context, deep, place, value);
  const View<int64_t**> found("found", 1, 8);
  nonzero(context, found, deep);
  EXPECT_TRUE(holds(found, {0, 1, 0, 0, 0, 0, 0, 1}));
}

TEST(Views, ServeAsComplexOperandsGradientsWeightsAndWinners) {
  Context context;
  const View<Kokkos::complex<double>*> numbers("numbers", 2);
  const View<int*> index("index", 2);
  Kokkos::deep_copy(numbers, Kokkos::complex<double>(0, 1));
  index_reduce(context, numbers, 0, index, numbers, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(numbers, {std::complex(-0.0, -1.0), std::complex(0.0, 1.0)}));

  const View<float*> nodes("nodes", 1);
  const View<float*> twos("twos", 2);
  const View<float*> weights_grad("weights_grad", 2);
  const View<int64_t*> winners("winners", 1);
  Kokkos::deep_copy(twos, 2.0F);
  Kokkos::deep_copy(winners, 9);
  gather_scatter(context, nodes, index, twos, index,
                 {.weights = twos, .reduce = Reduce::amax, .winners = winners});
  EXPECT_TRUE(holds(nodes, {4}));
  EXPECT_TRUE(holds(winners, {0}));
  gather_scatter_backward(context, {.weights = weights_grad}, nodes, index, twos, index, nodes,
                          {.weights = twos});
  EXPECT_TRUE(holds(weights_grad, {8, 8}));
}

struct Particle {
  double position[3];
  float weight;
  char species;
};

using Triple = Kokkos::Array<float, 3>;

// Kokkos 3 cannot deep_copy a View of arrays, so kernels write and read them.
struct WriteTriple {
  View<Triple*, Kokkos::LayoutRight> values;

  KOKKOS_FUNCTION void operator()(int i) const {
    for (int c = 0; c < 3; ++c) values(i)[c] = static_cast<float>(4 + c);
  }
};

struct ReadTriples {
  View<Triple**, Kokkos::LayoutRight> field;
  View<float*> found;

  KOKKOS_FUNCTION void operator()(int /*i*/) const {
    found(0) = field(1, 2)[2];
    found(1) = field(0, 2)[2];
  }
};

TEST(Views, OfStructsAndArraysAreGatheredAndAssigned) {
  Context context;
  const View<Particle*> particles("particles", 3);
  const View<Particle*> picked("picked", 2);
  Kokkos::deep_copy(Kokkos::subview(particles, 2), Particle{{1, 2, 3}, 0.5F, 'e'});
  index_select(context, picked, View<const Particle*>(particles), 0, longs({2, 0}));
  context.fence();
  const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), picked);
  EXPECT_EQ(found(0).position[2], 3);
  EXPECT_EQ(found(0).species, 'e');
  EXPECT_EQ(found(1).weight, 0);

  const View<Triple**, Kokkos::LayoutRight> field("field", 2, 3);
  const View<Triple*, Kokkos::LayoutRight> values("values", 1);
  const View<float*> read_back("read_back", 2);
  const Kokkos::RangePolicy<ExecutionSpace> once(context.execution_space(), 0, 1);
  Kokkos::parallel_for("write", once, WriteTriple{values});
  index_put(context, field, {longs({1}), longs({2})}, values);
  Kokkos::parallel_for("read", once, ReadTriples{field, read_back});
  EXPECT_TRUE(holds(read_back, {6, 0}));
}

#ifdef KOKKOS_ENABLE_IMPL_MDSPAN
template <class T, class Layout, std::size_t Rank>
using Mdspan = Kokkos::mdspan<T, Kokkos::dextents<int, Rank>, Layout>;

static_assert(std::is_convertible_v<Mdspan<const float, Kokkos::layout_left, 1>, ConstTensor>);
static_assert(!std::is_convertible_v<Mdspan<const float, Kokkos::layout_left, 1>, Tensor>);

TEST(Views, MdspansAreReadAndWrittenInPlace) {
  Context context;
  const Tensor numbers = floats({1, 2, 3, 4, 5, 6});
  const Tensor index = make(DType::int32, {2, 0});
  View<float**> rows("rows", 2, 2);  // to_mdspan() is not const in Kokkos 4.6
  auto* const data = static_cast<float*>(numbers.data());
  const Mdspan<const int, Kokkos::layout_right, 1> picks(static_cast<int*>(index.data()), 2);
  index_select(context, rows.to_mdspan(), Mdspan<const float, Kokkos::layout_left, 2>(data, 3, 2),
               0, picks);
  EXPECT_TRUE(holds(rows, {3, 6, 1, 4}));

  using Strided = Mdspan<float, Kokkos::layout_stride, 1>;
  const Strided even(data, Strided::mapping_type(Strided::extents_type(3), std::array{2}));
  index_reduce(context, even, 0, picks, Mdspan<float, Kokkos::layout_right, 0>(data + 1));
  EXPECT_TRUE(holds(numbers, {3, 2, 3, 4, 7, 6}));
}
#else
static_assert(KOKKOS_VERSION < 50000, "Kokkos 5 has mdspan, so its test must run");
#endif

struct Halve {
  View<Float16*> halves;
  View<BFloat16*> brains;

  KOKKOS_FUNCTION void operator()(int i) const {
    brains(i) = to_bfloat16(to_float(halves(i)) / 2);
    halves(i) = to_float16(to_float(brains(i)) + 1);
  }
};

TEST(Contexts, OrderTheCallersKernelsWithTheirOwn) {
  Context context;
  const Halve kernel{View<Float16*>("halves", 2), View<BFloat16*>("brains", 2)};
  take(context, kernel.halves, make(DType::float16, {3, 5}), longs({1, 0}));
  Kokkos::parallel_for(
      "halve", Kokkos::RangePolicy<ExecutionSpace>(context.execution_space(), 0, 2), kernel);
  EXPECT_EQ(total(context, kernel.brains), 4);
  EXPECT_TRUE(holds(kernel.halves, {3.5, 2.5}));
}

TEST(Contexts, SayHowLargeTheirWorkspaceIsAndReleaseIt) {
  Context context;
  EXPECT_EQ(context.workspace_bytes(), 0);
  const Tensor table = floats({0, 0});
  Values rows(1000, 0);
  rows.front() = 1;
  const auto add = [&] {
    index_reduce(context, table, 0, longs(rows), filled(DType::float32, {}, 1),
                 {.strategy = Strategy::team});
  };
  add();
  const int64_t bytes = context.workspace_bytes();
  EXPECT_GE(bytes, 4 * std::ssize(rows));
  context.release_workspace();
  EXPECT_EQ(context.workspace_bytes(), 0);
  add();
  EXPECT_EQ(context.workspace_bytes(), bytes);
  EXPECT_TRUE(holds(table, {1998, 2}));
}

}  // namespace
}  // namespace strew::test
