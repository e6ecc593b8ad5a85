#pragma once

#include "framework/core/device.hpp"
#include "framework/io/writer.hpp"

namespace strew::detail {

/// Such as "cpu, 2 threads".
std::string description_of(const DeviceProfile& device);

/// These attributes, and those by which every output says what made it.
Attributes with_origin(Attributes attributes, const DeviceProfile& device);

}  // namespace strew::detail
