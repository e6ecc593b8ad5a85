#include "framework/program/process/world.hpp"

#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <functional>

#include "ops/core/errors.hpp"
#ifdef STREW_MPI
#include "framework/io/hdf5/shutdown.hpp"
#include "ops/mpi/mpi_ranks.hpp"
#endif

namespace strew::detail {

namespace {

bool has_skipped_finalize = false;

/// A variable that a launcher sets in each of its tasks.
struct LauncherVariable {
  const char* name;
  long most_if_alone;  ///< a larger value shows that there are other tasks

  [[nodiscard]] bool is_set() const { return std::getenv(name) != nullptr; }
  [[nodiscard]] bool shows_other_tasks() const {
    const char* const value = std::getenv(name);
    return value != nullptr && std::strtol(value, nullptr, 10) > most_if_alone;
  }
};

/// Some launchers set only the rank, or only the address of their PMI server.
constexpr LauncherVariable mpi_variables[] = {{"OMPI_COMM_WORLD_SIZE", 1},
                                              {"PMI_SIZE", 1},
                                              {"PALS_LOCAL_SIZE", 1},
                                              {"PMIX_RANK", 0},
                                              {"PMI_RANK", 0},
                                              {"PALS_RANKID", 0},
                                              {"PMI_FD", LONG_MAX},
                                              {"PMI_PORT", LONG_MAX}};

/// With PMI-1, srun sets none of those.
constexpr LauncherVariable slurm_tasks{"SLURM_STEP_NUM_TASKS", 1};

bool ignores_launcher() { return std::getenv("STREW_NO_MPI") != nullptr; }

#ifdef STREW_MPI
std::atomic<bool> has_other_ranks = false;

/// Without a launcher, MPI_Init is slow at best, and aborts on many clusters.
bool has_launcher(bool takes_a_shard) {
  // Slurm's tasks need no MPI if each takes a shard.
  return !ignores_launcher() && (std::any_of(std::begin(mpi_variables), std::end(mpi_variables),
                                             std::mem_fn(&LauncherVariable::is_set)) ||
                                 (slurm_tasks.shows_other_tasks() && !takes_a_shard));
}

MpiRanks* new_ranks_with(MpiRanks& world, const std::string& shard) {
  const auto shards = world.allgather(std::hash<std::string>{}(shard));
  const auto first = std::find(shards.begin(), shards.end(), shards.data()[world.rank()]);
  MPI_Comm team = MPI_COMM_NULL;
  MPI_Comm_split(world.communicator(), static_cast<int>(first - shards.begin()), 0, &team);
  auto* const ranks = new MpiRanks(team, MpiRanks::Handle::duplicate);
  MPI_Comm_free(&team);
  return ranks;
}
#endif

}  // namespace

bool is_world_abandoned() { return has_skipped_finalize; }

bool is_one_of_many_tasks() {
  return !ignores_launcher() && (std::any_of(std::begin(mpi_variables), std::end(mpi_variables),
                                             std::mem_fn(&LauncherVariable::shows_other_tasks)) ||
                                 slurm_tasks.shows_other_tasks());
}

std::shared_ptr<Ranks> join_world([[maybe_unused]] const std::optional<std::string>& shard) {
#ifdef STREW_MPI
  if (has_launcher(shard.has_value())) return start_world(shard);
#endif
  return std::make_shared<Ranks>();
}

std::shared_ptr<Ranks> start_world([[maybe_unused]] const std::optional<std::string>& shard) {
#ifdef STREW_MPI
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MpiRanks world(MPI_COMM_WORLD, MpiRanks::Handle::borrowed);
  has_other_ranks = world.size() > 1;
  return {new_ranks_with(world, shard.value_or("")), [](const MpiRanks* ranks) {
            // A launcher may kill all ranks once one exits with an error, so all must be done.
            int has_failed = is_hdf5_unsound() ? 1 : 0;
            MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
            has_other_ranks = false;
            has_skipped_finalize = has_failed != 0;
            if (has_skipped_finalize) return;
            delete ranks;
            MPI_Finalize();
          }};
#else
  return std::make_shared<Ranks>();
#endif
}

void abort_world([[maybe_unused]] int code) {
#ifdef STREW_MPI
  if (!has_other_ranks.exchange(false)) return;
  // Called from another thread or a signal handler, MPI_Abort may wait for a lock forever.
  std::signal(SIGALRM, SIG_DFL);
  alarm(10);
  MPI_Abort(MPI_COMM_WORLD, code);
#endif
}

void require_same_job(Ranks& ranks, const std::map<std::string, std::string>& things) {
  for (const auto& [name, own] : things) {
    const std::size_t hash = std::hash<std::string>{}(own);
    if (ranks.of_first_rank(hash) == hash) continue;
    throw DeckError(text("rank ", ranks.rank(), " differs from rank 0 in ", name,
                         ", but the ranks of a launcher share one run. If each task has a job of "
                         "its own, set STREW_NO_MPI=1"));
  }
  ranks.check_for_failures();
}

}  // namespace strew::detail
