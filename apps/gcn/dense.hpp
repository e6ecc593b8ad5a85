#pragma once

// A dense layer: its forward product, its gradients and its optimiser step.

#include <strew/app.hpp>
#include "product.hpp"

namespace gcn {

using namespace strew::app;

inline constexpr int block_rows = 256;

inline int blocks_of(int rows, int size = block_rows) { return (rows - 1) / size + 1; }

/// out = in * weights.
inline void multiply(const Matrix<float>& out, const Matrix<float>& in,
                     const Matrix<float>& weights) {
  for_each(
      "multiply", blocks_of(in.extent_int(0), tile_rows), KOKKOS_LAMBDA(int band) {
        multiply_band(MatrixView::of(out), MatrixView::of(in), MatrixView::of(weights),
                      band * tile_rows);
      });
}

struct Dense {
  Matrix<float> weights;
  Matrix<float> transposed;
  Matrix<float> block_grads;  // a partial gradient for each block of input rows
  Matrix<float> grad;
  Vector<int> all_blocks;  // offsets of the one segment that spans all blocks
  Matrix<float> moments;   // Adam's first and second moment, for each weight

  Dense(int rows, int inputs, int outputs, Random random)
      : weights(random_matrix("a table of weights", inputs, outputs,
                              sqrtf(6 / static_cast<float>(inputs + outputs)), random)),
        transposed(new_matrix<float>("the weights", outputs, inputs)),
        block_grads(new_matrix<float>("a gradient", blocks_of(rows), std::ssize(weights))),
        grad(new_matrix<float>("a gradient", 1, std::ssize(weights))),
        all_blocks(new_vector<int>("offsets", 2)),
        moments(new_matrix<float>("the moments", std::ssize(weights), 2)) {
    Kokkos::deep_copy(Kokkos::subview(all_blocks, 1), blocks_of(rows));
  }
};

/// The gradient of the layer's input: out_grad * transpose(weights).
inline void input_gradient(const Matrix<float>& in_grad, const Dense& layer,
                           const Matrix<float>& out_grad) {
  for_each(
      "transpose", layer.weights.extent_int(0), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < layer.weights.extent_int(1); ++j)
          layer.transposed(j, i) = layer.weights(i, j);
      });
  multiply(in_grad, out_grad, layer.transposed);
}

/// The gradient of the weights, transpose(in) * out_grad: a product for each block of rows, and
/// their sum in fixed order.
inline void find_gradient(strew::Context& ctx, const Dense& layer, const Matrix<float>& in,
                          const Matrix<float>& out_grad) {
  const Matrix<float> products = layer.block_grads;
  const int inputs = in.extent_int(1);
  const int outputs = out_grad.extent_int(1);
  const int bands = blocks_of(inputs, tile_rows);
  for_each(
      "block_gradients", std::int64_t{products.extent_int(0)} * bands, KOKKOS_LAMBDA(int item) {
        const int block = item / bands;
        multiply_band({&products(block, 0), inputs, outputs, outputs},
                      MatrixView::of(in).band(block * block_rows, block_rows).transposed(),
                      MatrixView::of(out_grad).band(block * block_rows, block_rows),
                      item % bands * tile_rows);
      });
  strew::segment_reduce(ctx, layer.grad, products, layer.all_blocks);
}

/// A step of Adam, with PyTorch's defaults. Steps count from 0.
inline void descend(const Dense& layer, double rate, std::int64_t step) {
  const auto length = static_cast<float>(rate / (1 - std::pow(0.9, step + 1)));
  const auto bias = static_cast<float>(std::sqrt(1 - std::pow(0.999, step + 1)));
  for_each(
      "descend", layer.grad.extent_int(1), KOKKOS_LAMBDA(int i) {
        const float grad = layer.grad(0, i);
        const float mean = layer.moments(i, 0) = 0.9F * layer.moments(i, 0) + 0.1F * grad;
        const float square = layer.moments(i, 1) =
            0.999F * layer.moments(i, 1) + 0.001F * grad * grad;
        layer.weights.data()[i] -= length * mean / (sqrtf(square) / bias + 1e-8F);
      });
}

}  // namespace gcn
