#pragma once

#include <array>
#include <string>
#include <string_view>

#include "framework/core/errors.hpp"
#include "framework/core/runtime.hpp"
#include "strew/operators.hpp"

namespace strew::detail {

/// An operand as messages name it: `index`, or an entry such as `indices[2]`.
struct OperandName {
  const char* name = "index";
  int entry = -1;
};
std::ostream& operator<<(std::ostream& out, const OperandName& operand);

/// Only a call that just moves its elements can take opaque ones.
enum class Elements : std::uint8_t { numbers, any };

/// One call of an operator: checks its operands, and holds its scratch memory.
class Call {
 public:
  explicit Call(Context& context);

  /// With a destination that has the element type of the call.
  Call(Context& context, const Tensor& destination, const char* name,
       Elements elements = Elements::numbers);

  [[nodiscard]] Runtime& runtime() const { return runtime_; }

  /// Gives the call the element type of an operand.
  void has_type_of(const ConstTensor& operand, const char* name);
  /// The same, for a type that must have gradients.
  void differentiates(const ConstTensor& operand, const char* name);

  // Destinations come before any source, and must outlive the call.
  void writes(const Tensor& destination, const char* name);
  /// A vector of integers up to `highest`.
  void writes_positions(const Tensor& destination, const char* name, int64_t highest);
  /// An operand that the operator does not have is null.
  void writes_gradients(const Gradients& gradients, const ConstTensor* input,
                        const ConstTensor* src, const ConstTensor* weights);

  /// An operand that is safe to read while the destinations are written: a copy if they overlap.
  [[nodiscard]] ConstTensor source(const ConstTensor& operand, const OperandName& name) const;
  [[nodiscard]] Index source(const Index& operand, const OperandName& name) const;

  /// As `source`, for an operand that must have the call's element type.
  [[nodiscard]] ConstTensor values(const ConstTensor& operand, const char* name) const;
  [[nodiscard]] ConstTensor grad(const ConstTensor& operand, const Shape& result) const;

 private:
  struct Destination {
    const Tensor* tensor;
    const char* name;
  };

  void check_operand(const ConstTensor& operand, const OperandName& name) const;
  void require_type(const ConstTensor& operand, const char* name) const;
  [[nodiscard]] const Destination* overlapping(const ConstTensor& operand) const;

  Runtime& runtime_;
  Workspace::Scope scope_;
  std::array<Destination, 3> destinations_{};
  std::size_t destination_count_ = 0;
  Elements elements_ = Elements::numbers;
  DType dtype_ = DType::float32;
  int64_t element_bytes_ = 0;
  const char* typed_by_ = "";
};

void require_shape(const ConstTensor& operand, const char* name, const Shape& shape);
void require_extent(int64_t extent);

/// The value at a row-major position of a tensor in the kernels' memory. It blocks.
Scalar fetch_element(const Runtime& runtime, const ConstTensor& tensor, int64_t position);

/// Runs `body` in a profiling region, and puts the operator's name before the message of any error.
template <class Body>
auto as_operator(std::string_view name, const Body& body) {
  const Region region(name);
  return with_reworded_errors([&](const char* message) { return text(name, ": ", message); }, body);
}

}  // namespace strew::detail
