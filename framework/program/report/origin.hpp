#pragma once

#include "framework/io/tensors/writer.hpp"
#include "ops/core/device.hpp"

namespace strew::detail {

/// The git commit that strew was built from, with "-dirty" if files differed from it, or "unknown".
/// cmake/WriteCommit.cmake writes its definition.
extern const char* const commit;

/// Such as "cpu, 2 threads".
std::string description_of(const DeviceProfile& device);

/// Adds the provenance that every output has: strew's version and commit, the backend, the device
/// and any Slurm job.
Attributes with_provenance(Attributes attributes, const DeviceProfile& device);

}  // namespace strew::detail
