#include "ops/policy/gpu_heuristics.hpp"

namespace strew::detail {
namespace {

/// The reason to choose `atomic`, or empty if it should not be chosen.
std::string_view reason_for_atomics(const Features& f) {
  if (!why_illegal(Direction::scatter, Strategy::atomic, f).empty() || f.has_only_groups ||
      f.is_grouped || f.has_hot_keys || f.looks_sorted ||
      f.count > f.extent * threshold::atomic_mean_list) {
    return {};
  }
  if (f.count < threshold::many_indices)
    return "few indices whose order is free are not worth sorting";
  if (row_bytes(f) > threshold::atomic_row_bytes) return {};
  return "short rows whose order is free cost less to update than to sort";
}

std::string_view reason_for(FoldKernel kernel, const Features& f, const DeviceProfile& device) {
  switch (kernel) {
    case FoldKernel::scalars: return "one element per index, staged in each team's scratch";
    case FoldKernel::narrow:
      return f.width <= device.warp ? "rows fit in a warp, so runs share one"
                                    : "a rare reduction, of which each lane takes one column";
    case FoldKernel::wide: return "rows are wider than a warp, and each lane loads many ahead";
    case FoldKernel::many: return "very many wide rows, of which each lane takes several columns";
    default: return "many aligned rows, of which each lane takes 16 bytes";
  }
}

}  // namespace

Choice gpu_gather_heuristic(const Features& f) {
  if (f.width == 1)
    return {Strategy::team, "one element per index, and adjacent lanes write adjacent ones"};
  if (!f.contiguous_rows) return {Strategy::team, "rows are strided, so each lane moves elements"};
  if (word_bytes_for(f) == max_word_bytes) {
    return {Strategy::team, "rows are aligned, so each lane moves 16 bytes at a time"};
  }
  return {Strategy::team, "rows are not aligned to 16 bytes, so each lane moves smaller words"};
}

Choice gpu_scatter_heuristic(const Features& f, const DeviceProfile& device) {
  if (f.is_exact) return {Strategy::team, "each lane sums one column of a run exactly"};
  if (const auto why = reason_for_atomics(f); !why.empty()) return {Strategy::atomic, why};
  return {Strategy::team, reason_for(fold_kernel_for(Strategy::team, f, device), f, device)};
}

FoldKernel fold_kernel_for(Strategy strategy, const Features& f, const DeviceProfile& device) {
  const bool by_shape = strategy == Strategy::team;
  if (f.width == 1 && (by_shape || strategy == Strategy::scalar)) {
    const bool is_staged = f.count >= threshold::staged_count && f.has_staged_kernel;
    return is_staged ? FoldKernel::scalars : FoldKernel::narrow;
  }
  if (!f.has_fast_kernels) return FoldKernel::narrow;
  // Words of 16 bytes need fewer lanes, so there must be enough of them to fill the device.
  const bool has_words =
      f.width > 1 && word_bytes_for(f) == max_word_bytes && strategy != Strategy::strided;
  const int64_t words = f.slices * f.count * row_bytes(f) / max_word_bytes;
  if (has_words && (words >= device.threads || f.count >= threshold::many_indices))
    return FoldKernel::aligned;
  if (by_shape ? f.width <= device.warp : strategy != Strategy::wide) return FoldKernel::narrow;
  return f.count < threshold::many_indices ? FoldKernel::wide : FoldKernel::many;
}

}  // namespace strew::detail
