#include "framework/mpi/ranks.hpp"

#include <algorithm>

#include "framework/core/errors.hpp"
#include "framework/core/layout.hpp"

namespace strew::detail {
namespace {

/// The error types that keep their type when sent to other ranks. Any other becomes the last one.
template <class... Kinds>
struct ErrorKinds {
  /// The position of the error's type in `Kinds`, from 1, so that 0 can mean no error.
  static char number_of(const std::exception& error) {
    char number = 0;
    (void)((++number, dynamic_cast<const Kinds*>(&error) != nullptr) || ...);
    return number;
  }

  static std::exception_ptr make(char number, const std::string& message) {
    const std::exception_ptr all[] = {std::make_exception_ptr(Kinds(message))...};
    return all[number - 1];
  }
};
using SharedErrors = ErrorKinds<IndexError, ArgumentError, DeckError, DataError, ResourceError>;

}  // namespace

void Ranks::collectively(const std::function<void()>& work) {
  if (size_ == 1) return work();
  shared_error_ = nullptr;
  try {
    work();
  } catch (const std::exception& error) {
    if (shared_error_) std::rethrow_exception(shared_error_);
    throw_if_any_failed(&error);
  }
  check_for_failures();
}

std::string Ranks::run_on_root(const std::function<std::string()>& work) {
  std::string content;
  collectively([&] {
    if (is_first()) content = work();
  });
  return broadcast(std::move(content), 0);
}

void Ranks::throw_if_any_failed(const std::exception* mine) {
  const char kind = mine != nullptr ? SharedErrors::number_of(*mine) : '\0';
  std::string kinds(static_cast<std::size_t>(size_), '\0');
  gather_bytes(&kind, kinds.data(), 1);
  const std::size_t failed = kinds.find_first_not_of('\0');
  if (failed == std::string::npos) return;
  const std::string message = mine != nullptr ? message_for(*mine) : "";
  shared_error_ = SharedErrors::make(kinds[failed], broadcast(message, static_cast<int>(failed)));
  std::rethrow_exception(shared_error_);
}

std::string Ranks::broadcast(std::string content, int root) {
  std::size_t length = content.size();
  broadcast_bytes(&length, sizeof length, root);
  content.resize(length);
  broadcast_bytes(content.data(), std::ssize(content), root);
  return content;
}

void Ranks::exchange(const void* from, const PerRank& sent, void* to, const PerRank& received,
                     int64_t item_bytes) {
  check_for_failures();
  exchange_bytes(static_cast<const std::byte*>(from), sent, static_cast<std::byte*>(to), received,
                 item_bytes);
}

void Ranks::exchange(const Runtime& runtime, const ConstTensor& from, const PerRank& sent,
                     const Tensor& to, const PerRank& received, int64_t item_elements) {
  const bool is_staged = to.memory() != Memory::host;
  const Tensor host_buffer = is_staged ? allocate("strew::exchange", to.dtype(), to.shape()) : to;
  exchange(runtime.in_memory(from, Memory::host).data(), sent, host_buffer.data(), received,
           item_elements * size_of(to.dtype()));
  if (is_staged) runtime.copy_span(to, host_buffer);
}

PerRank Ranks::receive_counts(const PerRank& sent) {
  const PerRank ones(sent.size(), 1);
  PerRank received(sent.size());
  exchange(sent.data(), ones, received.data(), ones, bytes_of<int64_t>);
  return received;
}

void Ranks::gather_bytes(const void* mine, void* all, int64_t bytes) {
  copy_bytes(all, mine, bytes);
}

void Ranks::exchange_bytes(const std::byte* from, const PerRank& sent, std::byte* to,
                           const PerRank& /*received*/, int64_t item_bytes) {
  std::copy_n(from, sent.front() * item_bytes, to);
}

}  // namespace strew::detail
