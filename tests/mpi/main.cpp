#include <gtest/gtest.h>
#include <mpi.h>

#include "framework/core/runtime.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  const int code = [&] {
    const strew::detail::KokkosScope scope({argv, argv + argc});
    return RUN_ALL_TESTS();
  }();
  MPI_Finalize();
  return code;
}
