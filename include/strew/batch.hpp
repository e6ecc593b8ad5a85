#pragma once

/// \file
/// The `strew` command with operators of your own. Link strew::batch; see docs/decks.md.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "strew/detail/host_device.hpp"
#include "strew/strew.hpp"

namespace strew {
namespace detail {
struct RegisteredCall;
}

namespace batch {

/// Typed access to a tensor, which a kernel can capture. Unlike a View it takes negative strides.
template <class T, int Rank>
class Array {
 public:
  template <class... Coordinates>
  STREW_INLINE T& operator()(Coordinates... coordinates) const {
    static_assert(sizeof...(coordinates) == Rank, "strew: give one coordinate for each dimension");
    std::int64_t offset = 0;
    [[maybe_unused]] const std::int64_t* stride = strides_;
    ((offset += static_cast<std::int64_t>(coordinates) * *stride++), ...);
    return data_[offset];
  }

  [[nodiscard]] STREW_INLINE std::int64_t extent(int dim) const { return extents_[dim]; }

 private:
  friend class Step;
  explicit Array(const ConstTensor& tensor)
      : data_(static_cast<T*>(const_cast<void*>(tensor.data()))) {
    std::copy_n(tensor.shape().begin(), Rank, extents_);
    std::copy_n(tensor.strides().begin(), Rank, strides_);
  }

  T* data_;
  std::int64_t extents_[static_cast<unsigned>(Rank) + 1]{};
  std::int64_t strides_[static_cast<unsigned>(Rank) + 1]{};
};

using OptionValue = std::variant<bool, std::int64_t, double, std::string>;

/// A key of a step that is not an operand.
struct Option {
  std::string name;
  OptionValue default_value;  ///< it also gives the option's type
};

/// One step of a deck, as its operator sees it. It lives as long as the step's `Kernel`.
class Step {
 public:
  /// The operand, in the memory of strew::ExecutionSpace, with the strides that the deck gave it.
  [[nodiscard]] const ConstTensor& operand(std::string_view name) const;

  /// The same, but throws ArgumentError unless it has this type and rank.
  template <class T, int Rank>
  [[nodiscard]] Array<const T, Rank> operand(std::string_view name) const {
    return Array<const T, Rank>(checked(operand(name), name, detail::dtype_of<T>(), Rank));
  }

  /// `T` is bool, std::int64_t, double or std::string, as the option's default is.
  template <class T>
  [[nodiscard]] T option(std::string_view name) const {
    return std::get<T>(option_like(name, T{}));
  }

  /// Allocates the step's next result. It is row-major, and holds zeros when the kernel starts.
  Tensor result(DType dtype, const Shape& shape);

  template <class T, int Rank>
  Array<T, Rank> result(const Shape& shape) {
    constexpr DType dtype = detail::dtype_of<T>();
    return Array<T, Rank>(checked(result(dtype, shape), "the result", dtype, Rank));
  }

  /// A result whose number of rows depends on the data; `shape` is its upper bound. The kernel
  /// calls `keep_rows` to truncate all such results of the step.
  Tensor result_of_at_most(DType dtype, const Shape& shape);
  void keep_rows(std::int64_t rows);

 private:
  friend struct detail::RegisteredCall;
  explicit Step(detail::RegisteredCall& call) : call_(call) {}

  static ConstTensor checked(const ConstTensor& tensor, std::string_view name, DType dtype,
                             int rank);
  [[nodiscard]] const OptionValue& option_like(std::string_view name,
                                               const OptionValue& model) const;

  detail::RegisteredCall& call_;
};

/// Computes the results, on `context.execution_space()`. It may be called several times.
using Kernel = std::function<void(Context& context)>;

/// An operator that decks can name.
struct Operator {
  std::string name;                   ///< in lower case
  std::vector<std::string> operands;  ///< at least one; a step must give them all
  std::vector<Option> options{};

  /// Checks shapes and types, asks for the results, and returns the kernel. It must not touch any
  /// element, because `strew check` calls it without data. Throw ArgumentError for bad operands,
  /// which gives exit code 3.
  std::function<Kernel(Step&)> prepare{};

  /// The names of the results, in the order in which `prepare` asks for them. Each is stored as
  /// STEP/NAME. Leave it empty for a single result, which has the step's name.
  std::vector<std::string> results{};

  /// Whether literal operands in the deck are converted to the type of the first operand that is
  /// not a literal.
  bool converts_literals = false;
};

/// The whole `strew` command, with these operators besides its own. Returns the exit code.
int main(int argc, char** argv, const std::vector<Operator>& operators = {});

}  // namespace batch
}  // namespace strew
