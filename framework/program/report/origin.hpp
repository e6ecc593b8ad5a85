#pragma once

#include "framework/io/tensors/writer.hpp"
#include "ops/core/device.hpp"

namespace strew::detail {

/// Such as "cpu, 2 threads".
std::string description_of(const DeviceProfile& device);

/// Adds the provenance that every output has: strew's version, the backend, the device and any
/// Slurm job.
Attributes with_provenance(Attributes attributes, const DeviceProfile& device);

}  // namespace strew::detail
