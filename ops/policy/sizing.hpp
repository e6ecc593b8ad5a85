#pragma once

// The launch parameters of a strategy.

#include "ops/policy/chooser.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {

struct LaunchSizing {
  const Features& f;
  const DeviceProfile& device;
  const Knobs& knobs;

  void gather(Choice& choice) const;
  void scatter(Choice& choice) const;
  void gradient(Choice& choice) const;
  void sort(Choice& choice) const;

 private:
  void bins(Choice& choice) const;
  void direct(Choice& choice) const;
  [[nodiscard]] int64_t grain() const;
  [[nodiscard]] int64_t lookahead(bool is_wanted, int64_t bytes_per_step, int64_t window) const;
  [[nodiscard]] bool bypasses_cache(int64_t written_bytes) const;
};

}  // namespace strew::detail
