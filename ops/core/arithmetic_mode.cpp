#include "ops/core/arithmetic_mode.hpp"

#include <cstdint>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace strew::detail {
namespace {

/// Reading the mode takes a few cycles, whereas saving and setting it take hundreds. Returns false
/// on processors where it cannot be read this way.
bool has_default_mode() {
#if defined(__x86_64__)
  constexpr unsigned raised_exceptions = 0x3f;
  return (_mm_getcsr() & ~raised_exceptions) == _MM_MASK_MASK;
#elif defined(__aarch64__)
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#else
  return false;
#endif
}

}  // namespace

DefaultArithmetic::DefaultArithmetic() {
  if (has_default_mode()) return;
  std::fegetenv(&saved_mode_.emplace());
  std::fesetenv(FE_DFL_ENV);
}

DefaultArithmetic::~DefaultArithmetic() {
  if (saved_mode_) std::fesetenv(&*saved_mode_);
}

}  // namespace strew::detail
