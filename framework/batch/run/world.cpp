#include "framework/batch/run/world.hpp"

#include <algorithm>
#include <cstdlib>

#ifdef STREW_MPI
#include "framework/io/shutdown.hpp"
#include "framework/mpi/mpi_ranks.hpp"
#endif

namespace strew::detail {

namespace {

bool has_skipped_finalize = false;

#ifdef STREW_MPI
/// Without a launcher, MPI_Init is slow at best, and aborts on many clusters.
bool has_launcher(bool takes_a_shard) {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (is_set("STREW_NO_MPI")) return false;
  const auto marks = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT",
                      "PALS_RANKID"};
  if (std::any_of(marks.begin(), marks.end(), is_set)) return true;
  // With PMI-1, srun leaves no mark but its own. Tasks that each take a shard need no MPI.
  const char* const tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return tasks != nullptr && std::strtol(tasks, nullptr, 10) > 1 && !takes_a_shard;
}

#endif

}  // namespace

bool is_world_abandoned() { return has_skipped_finalize; }

bool is_one_of_many_tasks() {
  const auto exceeds = [](long limit, std::initializer_list<const char*> names) {
    return std::any_of(names.begin(), names.end(), [&](const char* name) {
      const char* const value = std::getenv(name);
      return value != nullptr && std::strtol(value, nullptr, 10) > limit;
    });
  };
  // Some launchers tell a process only its rank.
  return std::getenv("STREW_NO_MPI") == nullptr &&
         (exceeds(
              1, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "PALS_LOCAL_SIZE"}) ||
          exceeds(0, {"PMIX_RANK", "PMI_RANK", "PALS_RANKID"}));
}

std::shared_ptr<Ranks> join_world([[maybe_unused]] bool takes_a_shard) {
#ifdef STREW_MPI
  if (has_launcher(takes_a_shard)) return start_world();
#endif
  return std::make_shared<Ranks>();
}

std::shared_ptr<Ranks> start_world() {
#ifdef STREW_MPI
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  return {new MpiRanks(MPI_COMM_WORLD, MpiRanks::Handle::duplicate), [](const MpiRanks* world) {
            // A launcher kills all ranks once one exits with an error, so all must be done.
            int has_failed = is_hdf5_unsound() ? 1 : 0;
            MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_MAX, world->communicator());
            has_skipped_finalize = has_failed != 0;
            if (has_skipped_finalize) return;
            delete world;
            MPI_Finalize();
          }};
#else
  return std::make_shared<Ranks>();
#endif
}

}  // namespace strew::detail
