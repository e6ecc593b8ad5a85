// How the Python module starts Kokkos and chooses a GPU. Each test needs a process of its own.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <memory>

#include "python/binding/contexts.hpp"
#include "spaces.hpp"
#include "strew/strew.hpp"

namespace strew::python {
namespace {

bool sums_on_host(int threads) {
  use_stream(std::nullopt);
  std::array<double, 2> sums{};
  const std::array<int, 3> index{1, 0, 1};
  const std::array<double, 3> src{1, 2, 4};
  index_reduce(current_context(threads),
               Tensor(sums.data(), DType::float64, {2}, {1}, Memory::host), 0,
               ConstTensor(index.data(), DType::int32, {3}, {1}, Memory::host),
               ConstTensor(src.data(), DType::float64, {3}, {1}, Memory::host));
  return sums == std::array<double, 2>{2, 5};
}

/// A tensor of PyTorch's, on the default stream of that GPU.
Tensor indices_on(int gpu) {
  use_stream(Stream{gpu, 0});
  const std::array<int, 3> index{1, 0, 1};
  void* const memory = stand_in::allocate(gpu, sizeof index);
  stand_in::copy_now(memory, index.data(), sizeof index);
  return {memory, DType::int32, {3}, {1}, Memory::device};
}

std::int64_t distinct_rows_on(int gpu) {
  const Tensor index = indices_on(gpu);
  return Plan(current_context(1), index, 2).distinct_rows();
}

TEST(PythonContexts, KokkosStartsOnTheGpuOfTheFirstTensor) {
  EXPECT_EQ(distinct_rows_on(1), 2);
  EXPECT_EQ(stand_in::first_gpu(), 1);
  EXPECT_EQ(distinct_rows_on(0), 2);
  stop_kokkos();
}

TEST(PythonContexts, OneHostThreadLeavesTheGpusAlone) {
  EXPECT_TRUE(sums_on_host(1));
  release_contexts();
  stop_kokkos();
  EXPECT_EQ(stand_in::runtime_calls(), 0);
}

TEST(PythonContexts, TheHostKeepsTheCurrentGpu) {
  cudaSetDevice(1);
  EXPECT_TRUE(sums_on_host(2));
  EXPECT_EQ(stand_in::first_gpu(), 1);
  EXPECT_EQ(distinct_rows_on(0), 2);
  for (const int gpu : {0, 1}) {
    const auto current = [] {
      int found = -1;
      cudaGetDevice(&found);
      return found;
    };
    const Tensor index = indices_on(1);
    auto plan = std::make_unique<Plan>(current_context(1), index, 2);
    cudaSetDevice(gpu);
    EXPECT_TRUE(sums_on_host(3 + gpu));
    EXPECT_EQ(current(), gpu);
    free_on_gpu([&] { plan.reset(); });
    EXPECT_EQ(current(), gpu);
    release_contexts();
    EXPECT_EQ(current(), gpu);
  }
  stop_kokkos();
}

TEST(PythonContexts, AForkedWorkerLeavesTheGpusAlone) {
  EXPECT_TRUE(sums_on_host(2));
  EXPECT_EQ(distinct_rows_on(1), 2);
  before_fork();
  const pid_t child = fork();
  after_fork();
  if (child == 0) {
    const std::int64_t calls = stand_in::runtime_calls();
    EXPECT_TRUE(sums_on_host(2));
    free_on_gpu([] { ADD_FAILURE() << "the parent's memory was freed"; });
    use_stream(Stream{1, 0});
    EXPECT_THROW(current_context(1), Error);
    release_contexts();
    stop_kokkos();
    EXPECT_EQ(stand_in::runtime_calls(), calls);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  stop_kokkos();
}

}  // namespace
}  // namespace strew::python
