#include "ops/mpi/ranks.hpp"

#include <utility>

#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

/// The error types that keep their type when sent to other ranks. Any other becomes the last one.
template <class... Kinds>
struct ErrorKinds {
  /// The position of the error's type in `Kinds`, from 1.
  static int number_of(const std::exception& error) {
    int number = 0;
    (void)((++number, dynamic_cast<const Kinds*>(&error) != nullptr) || ...);
    return number;
  }

  static std::exception_ptr make(int number, const std::string& message) {
    const std::exception_ptr all[] = {std::make_exception_ptr(Kinds(message))...};
    return all[number - 1];
  }
};
using SharedErrors =
    ErrorKinds<IndexError, TypeError, ArgumentError, DeckError, DataError, ResourceError>;

}  // namespace

int error_kind_of(const std::exception& error) { return SharedErrors::number_of(error); }

std::exception_ptr make_error(int kind, const std::string& message) {
  return SharedErrors::make(kind, message);
}

void Ranks::collectively(const std::function<void()>& work) {
  if (size_ == 1) return work();
  shared_error_ = nullptr;
  try {
    work();
  } catch (const std::exception& error) {
    if (shared_error_) std::rethrow_exception(shared_error_);
    if (std::exchange(skips_final_check_, false)) throw;
    throw_if_any_failed(&error);
  }
  if (!std::exchange(skips_final_check_, false)) check_for_failures();
}

std::string Ranks::run_on_root(const std::function<std::string()>& work) {
  std::string content;
  collectively([&] {
    if (is_first()) content = work();
  });
  return broadcast(std::move(content), 0);
}

Poll Ranks::throw_if_any_failed(const std::exception* mine, const Vote& vote) {
  // One MPI_MIN finds the lowest failed rank with its error kind, or else whether any flag is set.
  // The minimum of ~fingerprint gives the maximum fingerprint.
  constexpr int64_t kinds = 256;
  constexpr int64_t flagged = INT64_MAX - 1;
  int64_t least[] = {mine != nullptr ? rank_ * kinds + error_kind_of(*mine)
                     : vote.flag     ? flagged
                                     : flagged + 1,
                     vote.fingerprint, ~vote.fingerprint};
  if (size_ > 1) allreduce_min(least);
  const int64_t first = least[0];
  if (first >= flagged) return {first == flagged, least[1] == ~least[2]};
  const std::string message = mine != nullptr ? message_for(*mine) : "";
  shared_error_ = make_error(static_cast<int>(first % kinds),
                             broadcast(message, static_cast<int>(first / kinds)));
  std::rethrow_exception(shared_error_);
}

std::string Ranks::broadcast(std::string content, int root) {
  std::size_t length = content.size();
  broadcast_bytes(&length, sizeof length, root);
  content.resize(length);
  broadcast_bytes(content.data(), std::ssize(content), root);
  return content;
}

void Ranks::gather_bytes(const void* mine, void* all, int64_t bytes) {
  copy_bytes(all, mine, bytes);
}

}  // namespace strew::detail
