// Makes MPI's messages take the stand-in's addresses if STREW_GPU_AWARE_MPI is 1. Like a real one,
// this MPI does not wait for launches. The linker's --wrap puts it in place.

#include <mpi.h>
#include <algorithm>
#include <cstdlib>
#include <list>
#include <string_view>
#include <vector>

#include "gpus.hpp"

namespace {

struct Message {
  void* destination;
  std::vector<char> bytes;
  MPI_Request request;
};
std::list<Message> in_flight;
int messages = 0;

bool is_aware() {
  const char* const value = std::getenv("STREW_GPU_AWARE_MPI");
  return value != nullptr && value == std::string_view("1");
}

/// strew sends rows as bytes.
Message* host_buffer(void* destination, int bytes) {
  ++messages;
  return &in_flight.emplace_back(Message{destination, std::vector<char>(bytes), MPI_REQUEST_NULL});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {
decltype(MPI_Isend) __real_MPI_Isend;
decltype(MPI_Irecv) __real_MPI_Irecv;
decltype(MPI_Wait) __real_MPI_Wait;
decltype(MPI_Finalize) __real_MPI_Finalize;

int __wrap_MPI_Isend(const void* from, int count, MPI_Datatype type, int peer, int tag,
                     MPI_Comm ranks, MPI_Request* request) {
  if (!is_aware() || stand_in::gpu_of(from) < 0)
    return __real_MPI_Isend(from, count, type, peer, tag, ranks, request);
  Message* const message = host_buffer(nullptr, count);
  stand_in::copy_now(message->bytes.data(), from, count);
  const int code = __real_MPI_Isend(message->bytes.data(), count, type, peer, tag, ranks, request);
  message->request = *request;
  return code;
}

int __wrap_MPI_Irecv(void* to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
                     MPI_Request* request) {
  if (!is_aware() || stand_in::gpu_of(to) < 0)
    return __real_MPI_Irecv(to, count, type, peer, tag, ranks, request);
  Message* const message = host_buffer(to, count);
  const int code = __real_MPI_Irecv(message->bytes.data(), count, type, peer, tag, ranks, request);
  message->request = *request;
  return code;
}

int __wrap_MPI_Wait(MPI_Request* request, MPI_Status* /*status*/) {
  const auto message = std::find_if(in_flight.begin(), in_flight.end(),
                                    [&](const Message& one) { return one.request == *request; });
  MPI_Status status;
  const int code = __real_MPI_Wait(request, &status);
  if (message == in_flight.end()) return code;
  int is_cancelled = 0;
  MPI_Test_cancelled(&status, &is_cancelled);
  if (message->destination != nullptr && is_cancelled == 0)
    stand_in::copy_now(message->destination, message->bytes.data(), message->bytes.size());
  in_flight.erase(message);
  return code;
}

int __wrap_MPI_Finalize() {
  if (is_aware() && messages == 0) stand_in::fail("MPI was never given an address on a GPU");
  return __real_MPI_Finalize();
}
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
