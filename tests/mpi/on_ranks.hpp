#pragma once

// What the tests on several ranks have in common. Every rank draws the same whole case, and takes a
// part of it.

#include <numeric>

#include "strew/distributed.hpp"
#include "tests/support/arrays.hpp"

namespace strew::test {

/// What a rank has asked of MPI and Kokkos.
struct Traffic {
  long long largest_message = 0;  ///< in bytes
  std::vector<int> peers{};       ///< those it has sent to, each once, in rising order
  int collectives = 0;
  int allocations = 0;
};
Traffic traffic_of(const std::function<void()>& body);

class OnAllRanks : public testing::Test {
 protected:
  OnAllRanks() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  template <class T>
  Tensor rows_of(const std::vector<T>& values, int64_t width = 0) {
    return upload(
        context_, values,
        width == 0 ? Shape{std::ssize(values)} : Shape{std::ssize(values) / width, width});
  }

  [[nodiscard]] int next() const { return (rank_ + 1) % size_; }
  [[nodiscard]] int previous() const { return (rank_ + size_ - 1) % size_; }

  /// Each rank sends all its rows to the next.
  DistributedPlan ring(int rows) {
    std::vector<int> all(rows);
    std::iota(all.begin(), all.end(), 0);
    return DistributedPlan::for_exports(context_, MPI_COMM_WORLD, rows_of(all),
                                        rows_of(std::vector(rows, next())), rows);
  }

  Context context_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace strew::test
