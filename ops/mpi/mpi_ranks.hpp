#pragma once

#include <mpi.h>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// The ranks of an MPI communicator.
class MpiRanks final : public Ranks {
 public:
  /// `borrowed` uses the caller's communicator, and so allows only collectives. `duplicate` calls
  /// MPI_Comm_dup, so that point-to-point messages cannot mix with the caller's.
  enum class Handle : std::uint8_t { borrowed, duplicate };

  /// Throws unless MPI has been initialised.
  MpiRanks(MPI_Comm communicator, Handle handle);
  ~MpiRanks() override;

  [[nodiscard]] MPI_Comm communicator() const { return communicator_; }

  /// The duplicate is cached as an attribute of the communicator, so that it is made only once.
  [[nodiscard]] std::shared_ptr<Ranks> private_copy() override;
  void allreduce_sum(std::span<int64_t> numbers) override;
  void send(const void* data, int64_t bytes, int peer, int tag, Requests& started) override;
  void receive(void* data, int64_t bytes, int peer, int tag, Requests& started) override;
  void wait(std::span<const Request> requests) override;
  void cancel(std::span<const Request> requests) override;
  [[nodiscard]] int tag_limit() const override { return tag_limit_; }
  [[nodiscard]] bool takes_device_memory() const override { return is_gpu_aware_; }

 private:
  void allreduce_min(std::span<int64_t> numbers) override;
  PerRank exchange_counts(const PerRank& sent) override;
  void gather_bytes(const void* mine, void* all, int64_t bytes) override;
  void broadcast_bytes(void* data, int64_t bytes, int root) override;

  MPI_Comm communicator_;
  Handle handle_;
  bool is_gpu_aware_ = false;
  int tag_limit_ = 0;
};

}  // namespace strew::detail
