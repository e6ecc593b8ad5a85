#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ops/core/arithmetic_mode.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/runtime.hpp"
#include "strew/operators.hpp"

namespace strew::detail {

/// An operand as messages name it: `index`, or an entry such as `indices[2]`.
struct OperandName {
  const char* name = "index";
  int entry = -1;
};
std::ostream& operator<<(std::ostream& out, const OperandName& operand);

/// Whether a call accepts DType::opaque. Only one that copies elements without arithmetic can.
enum class Elements : std::uint8_t { numbers, any };

/// One call of an operator: checks its operands, and holds its scratch memory.
class Call {
 public:
  explicit Call(Context& context);

  /// Also registers `destination`, and takes the call's element type from it.
  Call(Context& context, const Tensor& destination, const char* name,
       Elements elements = Elements::numbers);

  [[nodiscard]] Runtime& runtime() const { return runtime_; }

  /// Sets the element type that the call's other operands must have to that of `operand`.
  void has_type_of(const ConstTensor& operand, const char* name);
  /// The same, and requires a real floating type.
  void differentiates(const ConstTensor& operand, const char* name);

  // These check and register a destination. Call them before reading any source, so that overlaps
  // are found. The tensors must outlive the call.
  void writes(const Tensor& destination, const char* name);
  /// For a vector of integers whose type must be able to hold `highest`.
  void writes_positions(const Tensor& destination, const char* name, int64_t highest);
  /// Pass null for an operand that the operator does not have.
  void writes_gradients(const Gradients& gradients, const ConstTensor* input,
                        const ConstTensor* src, const ConstTensor* weights);

  /// Checks an operand that is read. Returns it, or a copy if it overlaps a destination.
  [[nodiscard]] ConstTensor source(const ConstTensor& operand, const OperandName& name) const;
  [[nodiscard]] Index source(const Index& operand, const OperandName& name) const;

  void require_type(const ConstTensor& operand, const char* name) const;
  /// As `source`, for an operand that must have the call's element type.
  [[nodiscard]] ConstTensor values(const ConstTensor& operand, const char* name) const;
  [[nodiscard]] ConstTensor grad(const ConstTensor& operand, const Shape& result) const;

 private:
  struct Destination {
    const Tensor* tensor;
    const char* name;
  };

  void check_operand(const ConstTensor& operand, const OperandName& name) const;
  [[nodiscard]] const Destination* overlapping(const ConstTensor& operand) const;

  Runtime& runtime_;
  Workspace::Scope scope_;
  std::array<Destination, 3> destinations_{};
  std::size_t destination_count_ = 0;
  Elements elements_ = Elements::numbers;
  DType dtype_ = DType::float32;
  int64_t element_bytes_ = 0;
  const char* type_operand_ = "";
};

void require_shape(const ConstTensor& operand, const char* name, const Shape& shape);
void require_dtype(const ConstTensor& operand, const char* name, DType dtype);
void require_extent(int64_t extent);
/// Throws unless the kernels can read this part of a plan, even if it is empty.
void require_reachable_plan(const Runtime& runtime, const ConstTensor& part);

/// The value at a row-major position of a tensor in the kernels' memory. It blocks.
Scalar fetch_element(const Runtime& runtime, const ConstTensor& tensor, int64_t position);

/// Runs `body` in a profiling region, and puts the operator's name before the message of any error.
template <class Body>
auto as_operator(std::string_view name, const Body& body) {
  const Region region(name);
  const DefaultArithmetic arithmetic;
  return with_reworded_errors([&](const char* message) { return text(name, ": ", message); }, body);
}

}  // namespace strew::detail
