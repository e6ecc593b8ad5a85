#include "ops/mpi/mpi_ranks.hpp"

#include <climits>
#include <cstdlib>
#include <cstring>

#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

int ask(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized == 0) throw Error("a call across ranks needs MPI_Init first");
  int answer = 0;
  question(communicator, &answer);
  return answer;
}

/// This must be set by the user: MPI's own queries do not check the transport, which may still
/// crash on a device pointer.
bool mpi_is_gpu_aware() {
  const char* const set = std::getenv("STREW_GPU_AWARE_MPI");
  const std::string_view value = on_gpu && set != nullptr && *set != 0 ? set : "0";
  if (value != "0" && value != "1")
    reject("STREW_GPU_AWARE_MPI is '", value, "', but must be 0 or 1");
  return value == "1";
}

/// Splits a transfer into pieces, because MPI's counts are ints.
template <class Byte, class Transfer>
void in_pieces(Byte* data, int64_t bytes, const Transfer& transfer) {
  constexpr int64_t piece = int64_t{1} << 30;
  for (int64_t done = 0; done < bytes; done += piece)
    transfer(data + done, static_cast<int>(min(piece, bytes - done)));
}

/// An MPI_Request is an integer or a pointer.
Ranks::Request to_bits(MPI_Request request) {
  static_assert(sizeof(MPI_Request) <= sizeof(Ranks::Request));
  Ranks::Request bits{};
  std::memcpy(&bits, &request, sizeof(MPI_Request));
  return bits;
}

MPI_Request from_bits(Ranks::Request bits) {
  MPI_Request request = MPI_REQUEST_NULL;
  std::memcpy(&request, &bits, sizeof(MPI_Request));
  return request;
}

}  // namespace

MpiRanks::MpiRanks(MPI_Comm communicator, Handle handle)
    : Ranks(ask(MPI_Comm_rank, communicator), ask(MPI_Comm_size, communicator)),
      communicator_(communicator),
      handle_(handle) {
  if (handle == Handle::borrowed) return;
  is_gpu_aware_ = mpi_is_gpu_aware();
  int* highest_tag = nullptr;
  int is_known = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&highest_tag), &is_known);
  tag_limit_ = is_known != 0 ? *highest_tag : Ranks::tag_limit();
  MPI_Comm_dup(communicator, &communicator_);
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);  // return codes are not checked
}

MpiRanks::~MpiRanks() {
  if (handle_ == Handle::borrowed) return;
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (is_finalized == 0) MPI_Comm_free(&communicator_);
}

std::shared_ptr<Ranks> MpiRanks::private_copy() {
  using Kept = std::shared_ptr<Ranks>;
  static const int key = [] {
    const auto release = [](MPI_Comm, int, void* kept, void*) {
      delete static_cast<Kept*>(kept);
      return int{MPI_SUCCESS};
    };
    int made = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &made, nullptr);
    return made;
  }();
  Kept* kept = nullptr;
  int is_found = 0;
  MPI_Comm_get_attr(communicator_, key, static_cast<void*>(&kept), &is_found);
  if (is_found != 0) return *kept;
  Kept copy = std::make_shared<MpiRanks>(communicator_, Handle::duplicate);
  MPI_Comm_set_attr(communicator_, key, new Kept(copy));
  return copy;
}

void MpiRanks::allreduce_sum(std::span<int64_t> numbers) {
  if (numbers.size() > INT_MAX) reject("MPI cannot add up ", numbers.size(), " numbers at once");
  if (MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                    MPI_SUM, communicator_) != MPI_SUCCESS) {
    throw Error("MPI_Allreduce failed");
  }
}

void MpiRanks::allreduce_min(std::span<int64_t> numbers) {
  MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                MPI_MIN, communicator_);
}

/// The NBX algorithm of Hoefler, Siebert and Lumsdaine. Each rank sends only its nonzero counts,
/// synchronously, and enters a non-blocking barrier once they have been received. When the barrier
/// completes, no message is in flight.
PerRank MpiRanks::exchange_counts(const PerRank& sent) {
  constexpr int tag = 0;
  std::vector<MPI_Request> requests;
  for (std::size_t r = 0; r < sent.size(); ++r) {
    if (sent[r] == 0) continue;
    MPI_Issend(&sent[r], 1, MPI_INT64_T, static_cast<int>(r), tag, communicator_,
               &requests.emplace_back());
  }
  PerRank received(sent.size());
  for (const bool is_barrier : {false, true}) {
    if (is_barrier) MPI_Ibarrier(communicator_, &requests.emplace_back());
    for (int is_done = 0; is_done == 0;) {
      int has_message = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, tag, communicator_, &has_message, &status);
      if (has_message != 0) {
        MPI_Recv(&received[static_cast<std::size_t>(status.MPI_SOURCE)], 1, MPI_INT64_T,
                 status.MPI_SOURCE, tag, communicator_, MPI_STATUS_IGNORE);
      }
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &is_done,
                  MPI_STATUSES_IGNORE);
    }
  }
  return received;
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

// The analyser cannot follow a request from one function to another.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

void MpiRanks::send(const void* data, int64_t bytes, int peer, int tag, Requests& started) {
  in_pieces(static_cast<const std::byte*>(data), bytes, [&](const std::byte* piece, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(piece, count, MPI_BYTE, peer, tag, communicator_, &request);
    started.push_back(to_bits(request));
  });
}

void MpiRanks::receive(void* data, int64_t bytes, int peer, int tag, Requests& started) {
  in_pieces(static_cast<std::byte*>(data), bytes, [&](std::byte* piece, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(piece, count, MPI_BYTE, peer, tag, communicator_, &request);
    started.push_back(to_bits(request));
  });
}

void MpiRanks::wait(std::span<const Request> requests) {
  for (const Request bits : requests) {
    MPI_Request request = from_bits(bits);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

void MpiRanks::cancel(std::span<const Request> requests) {
  for (const Request bits : requests) {
    MPI_Request request = from_bits(bits);
    MPI_Cancel(&request);
  }
  wait(requests);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace strew::detail
