#include "framework/mpi/mpi_ranks.hpp"

#include "strew/error.hpp"

namespace strew::detail {
namespace {

int ask(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int answer = 0;
  MPI_Initialized(&answer);
  if (answer == 0) throw Error("a distributed plan needs MPI_Init first");
  question(communicator, &answer);
  return answer;
}

/// Splits a transfer into pieces, because MPI's counts are ints.
template <class Byte, class Transfer>
void in_pieces(Byte* data, int64_t bytes, const Transfer& transfer) {
  constexpr int64_t piece = int64_t{1} << 30;
  for (int64_t done = 0; done < bytes; done += piece)
    transfer(data + done, static_cast<int>(min(piece, bytes - done)));
}

}  // namespace

MpiRanks::MpiRanks(MPI_Comm communicator)
    : Ranks(ask(MPI_Comm_rank, communicator), ask(MPI_Comm_size, communicator)) {
  MPI_Comm_dup(communicator, &communicator_);
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);  // return codes are not checked
}

MpiRanks::~MpiRanks() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (is_finalized == 0) MPI_Comm_free(&communicator_);
}

void MpiRanks::gather_bytes(const void* mine, void* all, int64_t bytes) {
  const auto count = static_cast<int>(bytes);
  MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, communicator_);
}

void MpiRanks::broadcast_bytes(void* data, int64_t bytes, int root) {
  in_pieces(static_cast<std::byte*>(data), bytes, [&](std::byte* piece, int count) {
    MPI_Bcast(piece, count, MPI_BYTE, root, communicator_);
  });
}

void MpiRanks::exchange_bytes(const std::byte* from, const PerRank& sent, std::byte* to,
                              const PerRank& received, int64_t item_bytes) {
  std::vector<MPI_Request> requests;
  for (std::size_t r = 0; r < sent.size(); ++r) {
    const auto peer = static_cast<int>(r);
    in_pieces(to, received[r] * item_bytes, [&](std::byte* piece, int count) {
      MPI_Irecv(piece, count, MPI_BYTE, peer, 0, communicator_, &requests.emplace_back());
    });
    in_pieces(from, sent[r] * item_bytes, [&](const std::byte* piece, int count) {
      MPI_Isend(piece, count, MPI_BYTE, peer, 0, communicator_, &requests.emplace_back());
    });
    to += received[r] * item_bytes;
    from += sent[r] * item_bytes;
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace strew::detail
