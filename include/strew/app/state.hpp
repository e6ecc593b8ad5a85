#pragma once

#include <functional>
#include <optional>

#include "strew/app/fields.hpp"

namespace strew {
namespace detail {
class StateVisitor;
}

namespace app {

/// The argument of a loop's state function, which calls `keep` for every variable that a checkpoint
/// must hold. The function is called again for each checkpoint, so Views may be swapped or resized
/// in between. When a run resumes, each `keep` restores its variable before it returns.
class State {
 public:
  /// A View of any layout and element type.
  void keep(const std::string& name, const Tensor& view, Rows rows = Rows::all) {
    visit(name, view, rows);
  }

  /// A vector on the host. Restoring resizes it; with Rows::share, the rows are divided evenly
  /// among the ranks.
  template <class T>
  void keep(const std::string& name, std::vector<T>& values, Rows rows = Rows::all) {
    if (const auto count = stored_rows(name, rows)) values.resize(static_cast<std::size_t>(*count));
    visit(name, tensor_of(values), rows);
  }

  /// A number, or a plain struct without pointers.
  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && !std::is_pointer_v<T> &&
           !detail::StridedArray<T>) void keep(const std::string& name, T& value) {
    visit(name, {&value, detail::dtype_of<T>(), {}, {}, Memory::host, {}, sizeof(T)}, Rows::all);
  }

  /// While a run resumes: this variable's number of rows in the checkpoint or, for Rows::share,
  /// this rank's even share of them. Otherwise nullopt. Use it to resize a View of varying length
  /// before you `keep` it.
  [[nodiscard]] std::optional<std::int64_t> stored_rows(const std::string& name,
                                                        Rows rows = Rows::all) const;

 private:
  friend class detail::StateVisitor;
  explicit State(detail::StateVisitor& visitor) : visitor_(visitor) {}

  void visit(const std::string& name, const ConstTensor& writable, Rows rows);

  detail::StateVisitor& visitor_;
};

/// An empty one means that the loop has no state.
using StateFunction = std::function<void(State&)>;

}  // namespace app
}  // namespace strew
