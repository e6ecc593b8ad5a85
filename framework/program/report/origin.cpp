#include "framework/program/report/origin.hpp"

#include <cstdlib>

#include "ops/core/text.hpp"

namespace strew::detail {

std::string description_of(const DeviceProfile& device) {
  if (!device.is_gpu)
    return text(device.name, ", ", device.threads, device.threads == 1 ? " thread" : " threads");
  return text(device.name, ", ", device.multiprocessors, " multiprocessors, warps of ",
              device.warp);
}

Attributes with_provenance(Attributes attributes, const DeviceProfile& device) {
  attributes["strew_version"] = version;
  attributes["strew_commit"] = commit;
  attributes["backend"] = backend;
  attributes["device"] = description_of(device);
  if (const char* const job = std::getenv("SLURM_JOB_ID")) attributes["slurm_job_id"] = job;
  return attributes;
}

}  // namespace strew::detail
