#pragma once

/// \file
/// Not part of strew.hpp, because it needs Kokkos' headers.

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <string>
#include <utility>

#include "strew/error.hpp"
#include "strew/plan.hpp"

namespace strew {

/// A plan's index as a `KokkosSparse::CrsMatrix`, with a one in row index[i] of column i.
/// Multiplying it by `src` gives the sums that `plan.reduce` computes, but not in strew's fixed
/// order, so the rounding may differ. A skipped index gives an empty column. It blocks, and is not
/// for PlanUse::gather. Without Kokkos Kernels, use Plan::compressed_rows.
///
///     using Matrix = KokkosSparse::CrsMatrix<double, int, strew::ExecutionSpace::device_type>;
///     const Matrix matrix = strew::to_crs_matrix<Matrix>(context, plan);
template <class CrsMatrix>
CrsMatrix to_crs_matrix(Context& context, const Plan& plan) {
  using Ordinal = typename CrsMatrix::non_const_ordinal_type;
  if (!std::in_range<Ordinal>(plan.extent()) || !std::in_range<Ordinal>(plan.index_count())) {
    throw ArgumentError("to_crs_matrix: the matrix's ordinal type is too narrow for " +
                        std::to_string(plan.extent()) + " rows and " +
                        std::to_string(plan.index_count()) + " columns");
  }
  const auto labelled = [](const std::string& label) {
    return Kokkos::view_alloc(Kokkos::WithoutInitializing, label);
  };
  const auto count = static_cast<std::size_t>(plan.contributions());
  const typename CrsMatrix::row_map_type::non_const_type offsets(
      labelled("strew::crs_offsets"), static_cast<std::size_t>(plan.extent()) + 1);
  const typename CrsMatrix::index_type::non_const_type columns(labelled("strew::crs_columns"),
                                                               count);
  const typename CrsMatrix::values_type::non_const_type ones(labelled("strew::crs_values"), count);
  plan.compressed_rows(context, offsets, columns);
  Kokkos::deep_copy(ones, typename CrsMatrix::non_const_value_type{1});
  context.fence();
  return {"strew::crs_matrix",
          static_cast<Ordinal>(plan.extent()),
          static_cast<Ordinal>(plan.index_count()),
          static_cast<typename CrsMatrix::non_const_size_type>(count),
          ones,
          offsets,
          columns};
}

}  // namespace strew
