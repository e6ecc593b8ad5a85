#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "strew/context.hpp"
#include "strew/options.hpp"
#include "strew/tensor.hpp"

// docs/operators.md defines what these compute.

namespace strew {

/// An index operand: integers of any type or, in `Indices`, a bool mask.
class Index {
 public:
  /// With `base` 1 the first element is number 1, and nothing counts from the end.
  template <std::convertible_to<ConstTensor> Values>
  Index(Values values, int base = 0) : values_(std::move(values)), base_(base) {}

  [[nodiscard]] const ConstTensor& values() const { return values_; }
  [[nodiscard]] int base() const { return base_; }

 private:
  ConstTensor values_;
  int base_;
};

/// The entries of a NumPy subscript; `all` is its colon.
using Indices = std::vector<std::optional<Index>>;
inline constexpr std::nullopt_t all = std::nullopt;

/// result[i][j] = input[index[i][j]][j] for `dim` 0. `result` has the shape of `index`.
void gather(Context& context, const Tensor& result, const ConstTensor& input, int dim,
            const Index& index, const GatherOptions& options = {});

/// result[i][j] = input[index[i]][j] for `dim` 0. `index` has any rank.
void index_select(Context& context, const Tensor& result, const ConstTensor& input, int dim,
                  const Index& index, const GatherOptions& options = {});

/// result = input[indices], by NumPy's rules.
void index(Context& context, const Tensor& result, const ConstTensor& input, const Indices& indices,
           const GatherOptions& options = {});

/// The shapes that `result` must have. Counting the entries of a mask blocks.
Shape index_select_shape(const ConstTensor& input, int dim, const Index& index);
Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices);

/// The mirror of `gather`; assigns by default.
void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options = {});

/// The mirror of `index_select`; sums by default.
void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options = {});

/// The mirror of `index`; assigns by default. `src` broadcasts.
void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options = {});

/// These overwrite `input_grad`, which has the shape of the gather's input, given `grad`, the
/// gradient of its result.
void gather_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                     const ConstTensor& grad, const GatherOptions& options = {});
void index_select_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                           const ConstTensor& grad, const GatherOptions& options = {});
void index_backward(Context& context, const Tensor& input_grad, const Indices& indices,
                    const ConstTensor& grad, const GatherOptions& options = {});

}  // namespace strew
