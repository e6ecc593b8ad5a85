#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "ops/core/runtime.hpp"

namespace strew::detail {

/// One number for each rank.
using PerRank = std::vector<int64_t>;

inline int64_t sum_of(const PerRank& counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

/// Encode an exception's type as a number to send to other ranks, and rebuild it there. Types that
/// are not strew's become ResourceError.
int error_kind_of(const std::exception& error);
std::exception_ptr make_error(int kind, const std::string& message);

/// Extra values that ride on the allreduce of a failure check: the flags are ORed, and the
/// fingerprints are compared.
struct Vote {
  bool flag = false;
  int64_t fingerprint = 0;
};
struct Poll {
  bool has_any_flag;
  bool are_fingerprints_equal;
};

/// A group of cooperating processes. This base class is a single process; MpiRanks uses MPI.
///
/// All ranks make the same calls in the same order, inside `collectively`. Each call begins with an
/// allreduce of error states, which a rank that has thrown joins from its exception handler. So a
/// failure on one rank does not deadlock the others.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  /// Like MPI_Comm_dup: the same processes, with messages that cannot mix with the caller's. It is
  /// collective.
  [[nodiscard]] virtual std::shared_ptr<Ranks> private_copy() { return std::make_shared<Ranks>(); }

  /// If the work throws on any rank, all throw the error of the lowest such rank. The work must not
  /// catch errors from this class's other member functions.
  void collectively(const std::function<void()>& work);
  /// Omits the failure check at the end of the current `collectively`, which saves an allreduce. A
  /// later error is then thrown only on its own rank.
  void skip_final_check() { skips_final_check_ = size_ > 1; }

  /// Runs the work on rank 0 only. Every rank gets its result or its error.
  std::string run_on_root(const std::function<std::string()>& work);

  /// Throws if another rank has failed. Call it before a collective call of another library.
  void check_for_failures() { poll({}); }
  Poll poll(const Vote& vote) { return throw_if_any_failed(nullptr, vote); }
  bool holds_on_any(bool holds) { return poll({holds}).has_any_flag; }

  template <class T>
  std::vector<T> allgather(const T& mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size_));
    check_for_failures();
    gather_bytes(&mine, all.data(), bytes_of<T>);
    return all;
  }

  template <class T>
  T of_first_rank(T mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    check_for_failures();
    broadcast_bytes(&mine, bytes_of<T>, 0);
    return mine;
  }

  /// How many items each rank will send to this one.
  PerRank receive_counts(const PerRank& sent) {
    check_for_failures();
    return exchange_counts(sent);
  }

  // The rest do not check for failures.

  /// Every rank gets the root's text.
  std::string broadcast(std::string content, int root);
  /// Replaces each number by its sum over the ranks.
  virtual void allreduce_sum(std::span<int64_t> /*numbers*/) {}

  /// Non-blocking point-to-point messages between different ranks, for Transfer. Tags are in [1,
  /// tag_limit).
  enum class Request : std::uint64_t {};
  using Requests = std::vector<Request>;
  virtual void send(const void* /*data*/, int64_t /*bytes*/, int /*peer*/, int /*tag*/,
                    Requests& /*started*/) {}
  virtual void receive(void* /*data*/, int64_t /*bytes*/, int /*peer*/, int /*tag*/,
                       Requests& /*started*/) {}
  virtual void wait(std::span<const Request> /*requests*/) {}
  /// For posted receives that no message will match.
  virtual void cancel(std::span<const Request> /*requests*/) {}
  [[nodiscard]] virtual int tag_limit() const { return INT16_MAX; }
  /// Whether MPI is GPU-aware, so that buffers may be in device memory.
  [[nodiscard]] virtual bool takes_device_memory() const { return false; }

  /// A sequence number for a new plan. It is the same on all ranks, since they make their plans in
  /// the same order.
  std::uint64_t next_plan_number() { return ++plans_made_; }

 protected:
  Ranks(int rank, int size) : rank_(rank), size_(size) {}

  virtual void allreduce_min(std::span<int64_t> /*numbers*/) {}
  virtual PerRank exchange_counts(const PerRank& sent) { return sent; }
  virtual void gather_bytes(const void* mine, void* all, int64_t bytes);
  virtual void broadcast_bytes(void* /*data*/, int64_t /*bytes*/, int /*root*/) {}

 private:
  /// Exchanges error states, and throws the lowest failed rank's error if there is one.
  Poll throw_if_any_failed(const std::exception* mine, const Vote& vote = {});

  int rank_ = 0;
  int size_ = 1;
  std::exception_ptr shared_error_;  ///< the error that all ranks are already throwing
  bool skips_final_check_ = false;
  std::uint64_t plans_made_ = 0;
};

}  // namespace strew::detail
