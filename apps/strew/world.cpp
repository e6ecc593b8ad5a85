#include "apps/strew/world.hpp"

#ifdef STREW_MPI
#include <algorithm>
#include <cstdlib>

#include "framework/io/writer.hpp"
#include "framework/mpi/mpi_ranks.hpp"
#endif

namespace strew::detail {

std::shared_ptr<Ranks> join_world() {
#ifdef STREW_MPI
  // Without a launcher, MPI_Init is slow at best, and aborts on many clusters.
  const auto marks = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_FD", "PALS_RANKID"};
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (std::any_of(marks.begin(), marks.end(), is_set)) {
    prepare_for_mpi();
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    return {new MpiRanks(MPI_COMM_WORLD), [](const MpiRanks* world) {
              // A launcher kills all ranks once one exits with an error, so all must be done.
              MPI_Barrier(world->communicator());
              delete world;
              MPI_Finalize();
            }};
  }
#endif
  return std::make_shared<Ranks>();
}

}  // namespace strew::detail
