#pragma once

// The lines of `strew info`.

#include <string>

#include "ops/core/device.hpp"

namespace strew::detail {

std::string build_info();
std::string device_info(const DeviceProfile& device);

}  // namespace strew::detail
