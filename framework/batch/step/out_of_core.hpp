#pragma once

// Steps that never hold the whole of an operand: a gather reads only the rows that it picks, and a
// reduction streams its source.

#include "framework/batch/step/dry_run.hpp"
#include "framework/program/report/progress.hpp"

namespace strew::detail {

/// The dimension of a gather's table from which only some rows are read, and the index into it.
struct PickedAxis {
  std::string table;  ///< the operand's key
  int dim = 0;
  std::size_t entry = 0;  ///< among the step's indices
  double most_bytes = 0;  ///< of the picked rows, if no index repeats
};

struct OutOfCore {
  std::set<std::string> left_in_files;  ///< the keys of the operands that are not loaded
  std::optional<PickedAxis> picked{};   ///< without it, they are streamed
  int64_t block_bytes = 0;              ///< how much to read at a time
  double bytes = 0;                     ///< the least memory that the step needs
  int64_t most_block_bytes = 0;         ///< a block may grow to this to end on a chunk boundary
};

/// How to run a step with `budget` bytes; nothing if its operands are best loaded whole.
/// `is_repeated` says that loading them would serve several calls.
std::optional<OutOfCore> choose_out_of_core(const Step& step, const DryRun& dry,
                                            const TensorStore& store, double budget,
                                            bool is_repeated);

/// The arguments of `load_picked_rows` and `streamed_reduction`, which run on one rank.
struct PartialRead {
  const Step& step;
  const OutOfCore& plan;
  const TensorStore& store;
  Reading reading;
  Progress& progress;
};

/// Replaces the meta tensor of the table by the rows that are picked, and renumbers the index to
/// match. Returns a phrase for the report.
std::string load_picked_rows(const PartialRead& read, Arguments& arguments,
                             std::optional<int64_t> memory_flag);

/// `segment_reduce` has no input, so include_self is false for it.
inline ScatterOptions piecewise_options(const Step& step, const StepOptions& options) {
  return {options.reduce, options.include_self && step.op->name == "index_reduce", options.bounds,
          options.order};
}

/// A streamed `index_reduce` or `segment_reduce`. Each call of `run` reads the source again.
Prepared streamed_reduction(const PartialRead& read, const Arguments& arguments);

}  // namespace strew::detail
