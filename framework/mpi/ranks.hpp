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

/// The processes that work together. This class is one process alone; MpiRanks is many.
///
/// All ranks make the same calls in the same order, inside `collectively`. Each call begins by
/// asking whether a rank has failed, and that is the call which a failed rank answers. So none
/// waits for another that has left.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  /// If the work throws on any rank, all throw the error of the lowest such rank. The work must
  /// not catch what the other members throw.
  void collectively(const std::function<void()>& work);

  /// The first rank does the work, and all get its text or its error.
  std::string on_first(const std::function<std::string()>& work);

  /// Comes before a collective call of another library.
  void check_for_failures() { agree(nullptr); }

  template <class T>
  std::vector<T> allgather(const T& mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size_));
    check_for_failures();
    gather_bytes(&mine, all.data(), bytes_of<T>);
    return all;
  }

  /// Rank r gets `sent[r]` consecutive items, and sends `received[r]`. All is in host memory.
  void exchange(const void* from, const PerRank& sent, void* to, const PerRank& received,
                int64_t item_bytes);

  /// The same between packed tensors in any memory, with items of so many elements.
  void exchange(const Runtime& runtime, const ConstTensor& from, const PerRank& sent,
                const Tensor& to, const PerRank& received, int64_t item_elements);

  /// How many items each rank will send to this one.
  PerRank arrivals(const PerRank& sent);

 protected:
  Ranks(int rank, int size) : rank_(rank), size_(size) {}

  virtual void gather_bytes(const void* mine, void* all, int64_t bytes);
  virtual void broadcast_bytes(void* /*data*/, int64_t /*bytes*/, int /*root*/) {}
  virtual void exchange_bytes(const std::byte* from, const PerRank& sent, std::byte* to,
                              const PerRank& received, int64_t item_bytes);

 private:
  void agree(const std::exception* mine);
  std::string broadcast(std::string content, int root);

  int rank_ = 0;
  int size_ = 1;
  std::exception_ptr agreed_;  ///< the error that is on its way out on all ranks
};

}  // namespace strew::detail
