#include "framework/batch/origin.hpp"

#include <cstdlib>

#include "framework/batch/explanation.hpp"

namespace strew::detail {

Attributes with_origin(Attributes attributes, const DeviceProfile& device) {
  attributes["strew_version"] = version;
  attributes["backend"] = backend;
  attributes["device"] = description_of(device);
  if (const char* const job = std::getenv("SLURM_JOB_ID")) attributes["slurm_job_id"] = job;
  return attributes;
}

}  // namespace strew::detail
