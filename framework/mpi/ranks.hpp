#pragma once

#include <exception>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "framework/core/runtime.hpp"

namespace strew::detail {

/// One number for each rank.
using PerRank = std::vector<int64_t>;

/// A group of cooperating processes. This base class is a single process; MpiRanks uses MPI.
///
/// All ranks make the same calls in the same order, inside `collectively`. Each call begins with an
/// allgather of error states, which a rank that has thrown joins from its handler. So no rank waits
/// for ever for one that has failed.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  /// If the work throws on any rank, all throw the error of the lowest such rank. The work must not
  /// catch errors from this class's other member functions.
  void collectively(const std::function<void()>& work);

  /// Runs the work on rank 0 only. Every rank gets its result or its error.
  std::string run_on_root(const std::function<std::string()>& work);

  /// Throws if another rank has failed. Call it before a collective call of another library.
  void check_for_failures() { throw_if_any_failed(nullptr); }

  template <class T>
  std::vector<T> allgather(const T& mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size_));
    check_for_failures();
    gather_bytes(&mine, all.data(), bytes_of<T>);
    return all;
  }

  /// Every rank gets the root's text. It does not check for failures, so call `allgather` first.
  std::string broadcast(std::string content, int root);

  /// An all-to-all in host memory: sends `sent[r]` consecutive items to rank r, and receives
  /// `received[r]` from it.
  void exchange(const void* from, const PerRank& sent, void* to, const PerRank& received,
                int64_t item_bytes);

  /// The same for contiguous tensors in any memory. An item has `item_elements` elements.
  void exchange(const Runtime& runtime, const ConstTensor& from, const PerRank& sent,
                const Tensor& to, const PerRank& received, int64_t item_elements);

  /// How many items each rank will send to this one.
  PerRank receive_counts(const PerRank& sent);

 protected:
  Ranks(int rank, int size) : rank_(rank), size_(size) {}

  virtual void gather_bytes(const void* mine, void* all, int64_t bytes);
  virtual void broadcast_bytes(void* /*data*/, int64_t /*bytes*/, int /*root*/) {}
  virtual void exchange_bytes(const std::byte* from, const PerRank& sent, std::byte* to,
                              const PerRank& received, int64_t item_bytes);

 private:
  /// Exchanges error states, and throws the lowest failed rank's error if there is one.
  void throw_if_any_failed(const std::exception* mine);

  int rank_ = 0;
  int size_ = 1;
  std::exception_ptr shared_error_;  ///< the error that all ranks are already throwing
};

}  // namespace strew::detail
