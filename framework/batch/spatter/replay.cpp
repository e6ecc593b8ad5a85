#include "framework/batch/spatter/replay.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/runtime.hpp"

namespace strew::detail {
namespace {

/// Sizes a block to stay in cache, as Spatter's dense buffer does.
int64_t iterations_per_block(const DeviceProfile& device, const Trace& trace) {
  const int64_t bytes = device.is_gpu ? device.shared_cache_bytes / 2
                                      : device.threads * device.private_cache_bytes / 2;
  const int64_t fitting =
      std::clamp<int64_t>(bytes / bytes_of<double> / trace.length(), 1, trace.count);
  return trace.wrap <= fitting ? fitting / trace.wrap * trace.wrap : fitting;
}

ConstTensor index_of(const Runtime& runtime, const Accesses& side, int64_t iterations) {
  const Tensor index =
      allocate("strew::pattern", DType::int64, {iterations * std::ssize(side.pattern)});
  auto* next = static_cast<int64_t*>(index.data());
  for (int64_t i = 0; i < iterations; ++i) {
    for (const int64_t entry : side.pattern) *next++ = entry + side.delta * i;
  }
  return runtime.in_memory(index, kernel_memory);
}

}  // namespace

Replay::Replay(Context& context, const Trace& trace, ConstTensor source, Tensor destination,
               const std::vector<double>& dense)
    : context_(context),
      trace_(trace),
      source_(std::move(source)),
      destination_(std::move(destination)),
      block_(iterations_per_block(Runtime::of(context).device, trace)),
      dense_(allocate("strew::dense", DType::float64, {max(block_, trace.wrap), trace.length()},
                      kernel_memory)) {
  const Runtime& runtime = Runtime::of(context);
  const Tensor rows = on_gpu ? allocate("strew::dense", DType::float64, dense_.shape()) : dense_;
  for (int64_t at = 0; at < rows.size(); at += std::ssize(dense))
    std::ranges::copy(dense, static_cast<double*>(rows.data()) + at);
  if (on_gpu) runtime.copy_span(dense_, rows);

  if (trace.reads) {
    read_reach_ = trace.reads->reach();
    read_index_ = index_of(runtime, *trace.reads, 1);
  }
  if (!trace.writes) return;
  write_reach_ = trace.writes->reach();
  const bool overlaps = trace.writes->delta < write_reach_;
  write_index_ = index_of(runtime, *trace.writes, overlaps ? block_ : 1);
  if (overlaps) plan_.emplace(context, write_index_, trace.writes->extent(block_));
}

void Replay::run(const Inspect& inspect) const {
  const int64_t length = trace_.length();
  for (int64_t first = 0, count = 0; first < trace_.count; first += count) {
    const int64_t row = first % dense_.shape()[0];
    count = std::min({block_, trace_.count - first, dense_.shape()[0] - row});
    const Tensor rows = restrided(dense_, {count, length}, {length, 1}, row * length);
    if (trace_.reads) {
      const int64_t delta = trace_.reads->delta;
      index_select(context_, rows,
                   restrided(source_, {count, read_reach_}, {delta, 1}, first * delta), 1,
                   read_index_);
      if (inspect) inspect(first, rows);
    }
    if (trace_.writes) scatter(first, rows);
  }
}

void Replay::scatter(int64_t first, const ConstTensor& rows) const {
  constexpr ScatterOptions assign{.reduce = Reduce::assign};
  const int64_t delta = trace_.writes->delta;
  const int64_t count = rows.shape()[0];
  if (!plan_) {
    const Tensor windows =
        restrided(destination_, {count, write_reach_}, {delta, 1}, first * delta);
    return index_reduce(context_, windows, 1, write_index_, rows, assign);
  }
  const Tensor window =
      restrided(destination_, {write_reach_ + delta * (count - 1)}, {1}, first * delta);
  const ConstTensor values = restrided(rows, {rows.size()}, {1});
  if (count == block_) return plan_->reduce(context_, window, values, assign);
  index_reduce(context_, window, 0, restrided(write_index_, {rows.size()}, {1}), values, assign);
}

}  // namespace strew::detail
