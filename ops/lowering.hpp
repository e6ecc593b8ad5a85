#pragma once

// From a selection to a Problem, a strategy and its kernels.

#include "framework/policy/chooser.hpp"
#include "ops/kernels/problem.hpp"
#include "ops/keying.hpp"

namespace strew::detail {

/// Fills the call's destination, which has the selection's shape, from the table.
void run_gather(const Call& call, const Selection& selection, const ConstTensor& table,
                const GatherOptions& options);

struct Reduction {
  Reduce reduce;
  Own own;  ///< Own::zero also clears every element that gets no contribution
  Bounds bounds;
  Order order;
  Strategy strategy;
};

/// Reduces `source`, which has the selection's shape, into the call's destination.
void run_scatter(const Call& call, const Selection& selection, const ConstTensor& source,
                 const Reduction& reduction);

/// Takes out of `shared`, whose dimensions all use one key, the one to treat as a row's columns.
/// It takes none if stepping along `others` stays closer in memory on both sides.
Dim remove_columns(Walk& shared, const Walk& others, int64_t key_stride);

/// The features that gathers and scatters have in common.
Features features_of(const Problem& problem);

void record_decision(const Call& call, const Problem& problem, const Keying& keying,
                     const Choice& choice);

}  // namespace strew::detail
