#pragma once

#include <cfenv>
#include <optional>

namespace strew::detail {

/// While it lives, this thread has IEEE's default arithmetic: subnormals are kept, results are
/// rounded to nearest even, and nothing traps. A program may have set another mode, as Intel's
/// compilers and -ffast-math do, and gets it back afterwards.
class DefaultArithmetic {
 public:
  DefaultArithmetic();
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic();

  /// False only if the thread is known to have had the default mode already.
  [[nodiscard]] bool has_changed_mode() const { return saved_mode_.has_value(); }

 private:
  std::optional<std::fenv_t> saved_mode_;
};

}  // namespace strew::detail
