// What Kokkos Tools see of a call.

#include <Kokkos_Core.hpp>
#include <mutex>

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

namespace tools = Kokkos::Tools::Experimental;

constexpr bool reports_fences = KOKKOS_VERSION >= 40000;

struct Events {
  std::vector<std::string> kernels;
  std::vector<std::uint32_t> instances;
  std::vector<std::string> allocations;
  std::vector<std::string> regions;
  std::vector<std::string> fences;
  int64_t bytes = 0;
  int open_regions = 0;
};
Events seen;
/// Kokkos lets each OpenMP thread allocate its own scratch memory, and report it.
std::mutex allocating;

Events events_of(const std::function<void()>& body) {
  seen = {};
  const tools::EventSet before = tools::get_callbacks();
  const auto on_kernel = [](const char* label, std::uint32_t instance, std::uint64_t*) {
    seen.kernels.emplace_back(label);
    seen.instances.push_back(instance);
  };
  tools::set_begin_parallel_for_callback(on_kernel);
  tools::set_begin_parallel_scan_callback(on_kernel);
  tools::set_allocate_data_callback(
      [](Kokkos::Tools::SpaceHandle, const char* label, const void*, std::uint64_t bytes) {
        // With CUDA, Kokkos reports an empty block of scratch memory for each launch of teams.
        if (bytes == 0 && std::string_view(label).ends_with("TeamScratchMemory")) return;
        const std::lock_guard lock(allocating);
        seen.allocations.emplace_back(label);
        seen.bytes += static_cast<int64_t>(bytes);
      });
  tools::set_begin_fence_callback([](const char* label, std::uint32_t, std::uint64_t*) {
    // Kokkos itself fences around every kernel that a tool watches.
    if (!std::string_view(label).ends_with("Profile Tool Fence")) seen.fences.emplace_back(label);
  });
  tools::set_push_region_callback([](const char* label) {
    seen.regions.emplace_back(label);
    ++seen.open_regions;
  });
  tools::set_pop_region_callback([] { --seen.open_regions; });
  body();
  tools::set_callbacks(before);
  return seen;
}

using Texts = std::vector<std::string>;

/// Large enough for parallel kernels, with a hot row whose list has many runs.
class Tools : public testing::Test {
 protected:
  static constexpr int64_t count = 40'000;
  static constexpr int64_t extent = 15'000;

  Tools() {
    RandomCase random(1);
    std::vector<int> rows(count);
    for (int& row : rows) row = random.one_in(3) ? 7 : static_cast<int>(random.below(extent));
    index_ = upload(context_, rows, {count});
  }

  Tensor ones(DType dtype, int64_t rows, int64_t width) {
    Tensor tensor = allocate("test", dtype, {rows, width}, kernel_memory);
    index_put(context_, tensor, {}, filled(dtype, {}, 1));
    return tensor;
  }

  Context context_;
  Tensor index_;
};

TEST_F(Tools, AKnownAllocationAndFenceAreSeen) {
  const Events events = events_of([&] {
    const auto block = allocate_bytes("strew::control", 8, kernel_memory);
    context_.fence();
  });
  EXPECT_EQ(events.allocations, Texts{"strew::control"});
  if (reports_fences)
    EXPECT_EQ(std::count(events.fences.begin(), events.fences.end(), "strew::fence"), 1);
}

TEST_F(Tools, AWarmPlanNeitherAllocatesNorFences) {
  const Tensor offsets = longs({0, 5, 5, count});
  const Plan plan(context_, index_, extent);
  const BagPlan bags(context_, index_, extent, offsets);
  const EdgePlan edges(context_, index_, extent, index_, extent);
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    for (const int64_t width : {1, 3, 20}) {
      const Tensor table = ones(dtype, extent, width);
      const Tensor other = ones(dtype, extent, width);
      const Tensor rows = ones(dtype, count, width);
      const Tensor sums = ones(dtype, 3, width);
      const Tensor weights = restrided(ones(dtype, count, 1), {count}, {1});
      const Tensor touched = restrided(ones(DType::int64, extent, 1), {extent}, {1});
      const Tensor column = restrided(index_, {count, 1}, {1, 1});
      const IndexPlan points = IndexPlan::for_gather_nd(context_, table, column);
      const Gradients for_plan{ones(dtype, extent, width), ones(dtype, count, width)};
      const Gradients for_edges{for_plan.input, ones(dtype, extent, width),
                                restrided(ones(dtype, count, 1), {count}, {1})};
      Context context;
      const auto apply = [&] {
        plan.gather(context, rows, table);
        plan.gather_backward(context, table, rows);
        plan.gather_sparse_backward(context, touched, table, rows);
        points.gather(context, rows, table);
        points.gather_backward(context, table, rows);
        for (const Reduce reduce : every<Reduce>()) {
          const FusedOptions fused{weights, reduce, false};
          points.reduce(context, table, rows, {.reduce = reduce});
          points.reduce_backward(context, for_plan, table, rows, other, {reduce, false});
          plan.reduce(context, table, rows, {.reduce = reduce});
          plan.reduce_backward(context, for_plan, table, rows, other, {reduce, false});
          bags.reduce(context, sums, table, fused);
          bags.reduce_backward(context, {.input = other, .weights = for_edges.weights}, table, sums,
                               fused);
          edges.reduce(context, table, other, fused);
          edges.reduce_backward(context, for_edges, table, other, other, fused);
        }
      };
      SCOPED_TRACE(text(name_of(dtype), ", width ", width));
      EXPECT_NE(events_of(apply).allocations, Texts{});
      const Events warm = events_of(apply);
      EXPECT_NE(warm.kernels, Texts{});
      EXPECT_EQ(warm.allocations, Texts{});
      EXPECT_EQ(warm.fences, Texts{});
    }
  }
}

TEST_F(Tools, EveryKernelAllocationAndCallHasALabel) {
  const Tensor table = ones(DType::float32, extent, 2);
  const Tensor rows = ones(DType::float32, count, 2);
  const Tensor bad = longs({extent});
  Context context;
  const Events events = events_of([&] {
    const Plan plan(context, index_, extent);
    plan.gather(context, rows, table);
    index_reduce(context, table, 0, index_, rows);
    index_reduce_backward(context, {.src = rows}, table, 0, index_, rows, table,
                          {.reduce = Reduce::amax});
    nonzero_shape(context, table);
    EXPECT_THROW(gather_scatter(context, table, bad, rows, bad), IndexError);
  });
  EXPECT_EQ(events.regions,
            (Texts{"strew::Plan", "strew::Plan::gather", "strew::index_reduce",
                   "strew::index_reduce_backward", "strew::nonzero", "strew::gather_scatter"}));
  EXPECT_EQ(events.open_regions, 0);
  for (const Texts& labels : {events.kernels, events.allocations}) {
    EXPECT_GT(labels.size(), 5);
    for (const std::string& label : labels) EXPECT_TRUE(label.starts_with("strew::")) << label;
  }
}

TEST_F(Tools, FusedOperatorsStoreNoGatheredRows) {
  constexpr int64_t width = 128;
  constexpr int64_t few = 200;
  const Tensor table = ones(DType::float32, few, width);
  const Tensor result = ones(DType::float32, few, width);
  const Tensor weights = restrided(ones(DType::float32, count, 1), {count}, {1});
  const Gradients gradients{ones(DType::float32, few, width), ones(DType::float32, few, width),
                            restrided(ones(DType::float32, count, 1), {count}, {1})};
  const Tensor offsets = longs({0, count});
  const Tensor bag = ones(DType::float32, 1, width);
  for (const Reduce reduce : every<Reduce>()) {
    Context context;
    const FusedOptions options{.weights = weights, .reduce = reduce, .bounds = Bounds::wrap};
    const Events events = events_of([&] {
      embedding_bag(context, bag, table, index_, offsets, options);
      gather_scatter(context, result, index_, table, index_, options);
      gather_scatter_backward(context, gradients, result, index_, table, index_, result, options);
    });
    EXPECT_LT(events.bytes, count * width * bytes_of<float> / 4) << name_of(reduce);
  }
}

TEST_F(Tools, ViewsOfEveryLayoutAreNotCopied) {
  const Kokkos::View<double**, Kokkos::LayoutLeft, ExecutionSpace> table("table", extent, 8);
  const Kokkos::View<double**, Kokkos::LayoutRight, ExecutionSpace> rows("rows", count, 9);
  const auto column = [&](int number) { return Kokkos::subview(rows, Kokkos::ALL, number); };
  Context context;
  const Events events = events_of([&] {
    // Left to itself, a CPU would find it faster to transpose so small a table first.
    index_select(context, Kokkos::subview(rows, Kokkos::ALL, std::pair(1, 9)), table, 0, index_,
                 {.strategy = Strategy::strided});
    index_select(context, column(0), column(1), 0, index_);
  });
  EXPECT_LT(events.bytes, 1024);
}

#if KOKKOS_VERSION >= 40000
TEST_F(Tools, KernelsRunOnTheInstanceOfTheContext) {
  const auto instances = Kokkos::Experimental::partition_space(ExecutionSpace{}, 1);
  const Tensor table = ones(DType::float32, extent, 2);
  const Tensor rows = ones(DType::float32, count, 2);
  Context context(instances[0]);
  const Events events = events_of(
      [&] { index_reduce(context, table, 0, index_, rows, {.strategy = Strategy::team}); });
  EXPECT_GT(events.instances.size(), 2);
  for (const std::uint32_t instance : events.instances)
    EXPECT_EQ(instance, tools::device_id(instances[0]));
}
#endif

}  // namespace
}  // namespace strew::test
