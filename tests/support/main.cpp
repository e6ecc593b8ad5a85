#include <gtest/gtest.h>

#include "framework/core/runtime.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const strew::detail::KokkosScope scope({argv, argv + argc});
  return RUN_ALL_TESTS();
}
