#pragma once

#include <string>
#include <string_view>

#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"
#include "strew/error.hpp"
#include "strew/operators.hpp"

namespace strew::detail {

/// An operand as messages name it: `index`, or an entry such as `indices[2]`.
struct OperandName {
  const char* name = "index";
  int entry = -1;
};
std::ostream& operator<<(std::ostream& out, const OperandName& operand);

/// One call of an operator: checks its operands, and holds its scratch memory.
class Call {
 public:
  Call(Context& context, const Tensor& destination, const char* destination_name);

  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const Tensor& destination() const { return destination_; }

  /// An operand that is safe to read while the destination is written: a copy if they overlap.
  [[nodiscard]] ConstTensor source(const ConstTensor& operand, const OperandName& name) const;
  [[nodiscard]] Index source(const Index& operand, const OperandName& name) const;

  /// As `source`, for an operand that must have the destination's element type.
  [[nodiscard]] ConstTensor values(const ConstTensor& operand, const char* name) const;

 private:
  Runtime& runtime_;
  Workspace::Scope scope_;
  const Tensor& destination_;
  const char* destination_name_;
};

/// A copy in the workspace. Dimensions that are broadcast stay so.
ConstTensor private_copy(Runtime& runtime, const ConstTensor& operand);

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  throw ArgumentError(text(parts...));
}

/// Runs `body`, and puts the operator's name before the message of any error.
template <class Body>
auto as_operator(std::string_view name, const Body& body) {
  try {
    return body();
  } catch (const IndexError& error) {
    throw IndexError(text(name, ": ", error.what()));
  } catch (const ArgumentError& error) {
    throw ArgumentError(text(name, ": ", error.what()));
  } catch (const ResourceError& error) {
    throw ResourceError(text(name, ": ", error.what()));
  }
}

}  // namespace strew::detail
