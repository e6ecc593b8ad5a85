#include <gtest/gtest.h>

#include "ops/core/runtime.hpp"
#include "ops/policy/profiles.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const char* const name = std::getenv("STREW_EMULATE")) {
    strew::detail::emulated_device = strew::detail::gpu_named(name).value();
  }
  const strew::detail::KokkosScope scope({argv, argv + argc});
  return RUN_ALL_TESTS();
}
