// MPI's profiling interface lets these count what the library sends.

#include <Kokkos_Core.hpp>
#include <set>

#include "tests/mpi/on_ranks.hpp"

namespace {

strew::test::Traffic traffic;
std::set<int> peers;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  traffic.largest_message = std::max<long long>(traffic.largest_message, count);
  peers.insert(to);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Issend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  peers.insert(to);
  return PMPI_Issend(data, count, type, to, tag, comm, request);
}

// All the collectives that the library calls.

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  ++traffic.collectives;
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Allgather(const void* from, int sent, MPI_Datatype sent_type, void* to, int received,
                  MPI_Datatype received_type, MPI_Comm comm) {
  ++traffic.collectives;
  return PMPI_Allgather(from, sent, sent_type, to, received, received_type, comm);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  ++traffic.collectives;
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Barrier(MPI_Comm comm) {
  ++traffic.collectives;
  return PMPI_Barrier(comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  ++traffic.collectives;
  return PMPI_Ibarrier(comm, request);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
  ++traffic.collectives;
  return PMPI_Comm_dup(comm, copy);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

strew::test::Traffic strew::test::traffic_of(const std::function<void()>& body) {
  namespace tools = Kokkos::Tools::Experimental;
  traffic = {};
  peers.clear();
  tools::set_allocate_data_callback(
      [](Kokkos::Tools::SpaceHandle, const char*, const void*, std::uint64_t) {
        Kokkos::atomic_add(&traffic.allocations, 1);
      });
  body();
  tools::set_allocate_data_callback(nullptr);
  traffic.peers.assign(peers.begin(), peers.end());
  return traffic;
}
