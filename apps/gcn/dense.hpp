#pragma once

// A dense layer, by Kokkos Kernels' gemm on blocks of rows. One gemm over all rows is several times
// slower for narrow layers, and on a GPU it would sum the weights' gradient with atomics.

#include <KokkosBatched_Gemm_Decl.hpp>

#include "apps/common/weights.hpp"

namespace gcn {

using namespace strew::app;
using Teams = Kokkos::TeamPolicy<strew::ExecutionSpace>;
using Team = Teams::member_type;
using AsIs = KokkosBatched::Trans::NoTranspose;
using Transposed = KokkosBatched::Trans::Transpose;
template <class A, class B>
using Gemm = KokkosBatched::TeamGemm<Team, A, B, KokkosBatched::Algo::Gemm::Blocked>;

inline constexpr int block_rows = 256;

inline int blocks_of(int rows) { return (rows - 1) / block_rows + 1; }

KOKKOS_INLINE_FUNCTION Matrix<float> block_of(const Matrix<float>& matrix, const Team& team) {
  const int first = team.league_rank() * block_rows;
  const int left = matrix.extent_int(0) - first;
  return Matrix<float>(&matrix(first, 0), left < block_rows ? left : block_rows, matrix.extent(1));
}

/// out = in weights, or in weights'.
template <class How>
void multiply(const Matrix<float>& out, const Matrix<float>& in, const Matrix<float>& weights) {
  Kokkos::parallel_for(
      "multiply", Teams(blocks_of(in.extent_int(0)), Kokkos::AUTO),
      KOKKOS_LAMBDA(const Team& team) {
        Gemm<AsIs, How>::invoke(team, 1.0F, block_of(in, team), weights, 0.0F, block_of(out, team));
      });
}

struct Dense {
  Matrix<float> weights;
  Matrix<float> block_grads;  // a row for each block
  Matrix<float> grad;
  Vector<int> all_blocks;
  Matrix<float> moments;  // Adam's two, for each weight

  Dense(int rows, int inputs, int outputs, Random random)
      : weights(random_weights(inputs, outputs, sqrtf(6 / static_cast<float>(inputs + outputs)),
                               random)),
        block_grads(new_matrix<float>("a gradient", blocks_of(rows), std::ssize(weights))),
        grad(new_matrix<float>("a gradient", 1, std::ssize(weights))),
        all_blocks(new_vector<int>("offsets", 2)),
        moments(new_matrix<float>("the moments", std::ssize(weights), 2)) {
    Kokkos::deep_copy(Kokkos::subview(all_blocks, 1), blocks_of(rows));
  }
};

/// The layer's gradient is in' out_grad: a product for each block, and their sum in fixed order.
inline void find_gradient(strew::Context& ctx, const Dense& layer, const Matrix<float>& in,
                          const Matrix<float>& out_grad) {
  const Matrix<float> products = layer.block_grads;
  Kokkos::parallel_for(
      "block_gradients", Teams(products.extent_int(0), Kokkos::AUTO),
      KOKKOS_LAMBDA(const Team& team) {
        const Matrix<float> product(&products(team.league_rank(), 0), in.extent(1),
                                    out_grad.extent(1));
        Gemm<Transposed, AsIs>::invoke(team, 1.0F, block_of(in, team), block_of(out_grad, team),
                                       0.0F, product);
      });
  strew::segment_reduce(ctx, layer.grad, products, layer.all_blocks);
}

/// A step of Adam, with PyTorch's defaults. Steps count from 0.
inline void descend(const Dense& layer, double rate, int step) {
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
