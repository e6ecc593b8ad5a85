#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "strew/config.hpp"

namespace strew {

namespace detail {
struct Runtime;
}

/// An execution-space instance and the scratch memory of the calls made on it.
/// It lives between Kokkos' initialize and finalize, and serves one thread at a time.
class Context {
 public:
  Context();
  explicit Context(const ExecutionSpace& space);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Results are valid after this.
  void fence() const;

  /// The instance that orders this context's calls. A kernel that is launched on it runs after
  /// them, with no fence between.
  [[nodiscard]] const ExecutionSpace& execution_space() const;

  /// The scratch memory that earlier calls have allocated, and later ones will use again.
  [[nodiscard]] std::int64_t workspace_bytes() const;

  /// Fences, and frees that memory. The next call allocates what it needs.
  void release_workspace();

  /// Later calls follow the records that `strew tune` wrote to this file. If it is damaged or has
  /// none for this device, they follow the heuristic, and a warning is returned.
  [[nodiscard]] std::optional<std::string> use_tuning(const std::string& path);

 private:
  friend struct detail::Runtime;
  explicit Context(std::unique_ptr<detail::Runtime> runtime);

  std::unique_ptr<detail::Runtime> runtime_;
};

}  // namespace strew
