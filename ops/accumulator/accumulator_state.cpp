#include "ops/accumulator/accumulator_state.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <set>

#include "ops/kernels/exact/exact.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {
namespace {

/// The allocation that each living accumulator holds, to tell their references from the caller's.
struct HeldAllocations {
  std::mutex mutex;
  std::multiset<const void*> all;

  /// Never destroyed, since an accumulator may be a global.
  static HeldAllocations& get() {
    static auto& instance = *new HeldAllocations;
    return instance;
  }
};

/// Returns 0 if every item is a multiple of it anyway.
double checked_resolution(double given, DType dtype) {
  if (!(given >= 0) || std::isinf(given))
    reject("the resolution is ", given, ", but must be finite and not negative");
  const double resolution = given > 0 ? std::ldexp(1.0, std::ilogb(given)) : 0;
  const double finest = dtype == DType::float64 ? std::numeric_limits<double>::denorm_min()
                                                : std::numeric_limits<float>::denorm_min();
  return resolution > finest ? resolution : 0;
}

}  // namespace

AccumulatorState::AccumulatorState(Context& context, const Tensor& view, HeldView held,
                                   AccumulatorOptions options, int64_t* steps)
    : view_(view),
      held_(std::move(held)),
      site_(Runtime::of(context).site()),
      dims_(static_cast<std::size_t>(view.rank())),
      exceptions_in_flight_(std::uncaught_exceptions()) {
  const Call call = held_.copy ? Call(context, view, "the View") : Call(context);
  if (options.range_bits < 0)
    reject("range_bits is ", options.range_bits, ", but must not be negative");
  options.resolution = checked_resolution(options.resolution, view.dtype());

  // Cells are numbered without gaps, in the order of the View's memory.
  std::iota(dims_.begin(), dims_.end(), 0);
  std::stable_sort(dims_.begin(), dims_.end(),
                   [&](int a, int b) { return view.strides()[a] > view.strides()[b]; });
  int64_t inner = view.size();
  for (const int dim : dims_) steps[dim] = inner /= max(view.shape()[dim], 1);

  // In a GPU build, kernels on the host use the cells too.
  if (on_gpu || call.runtime().device.is_gpu)
    cells.emplace(call.runtime(), view.size(), view.dtype(), options);
  if (!on_gpu)
    threads.emplace(view.size(), view.dtype(), options.resolution,
                    cells ? &cells->handle() : nullptr);

  const std::lock_guard lock(HeldAllocations::get().mutex);
  HeldAllocations::get().all.insert(held_.allocation);
}

AccumulatorState::~AccumulatorState() {
  // While an exception passes, the sums are as unfinished as the rest of the work.
  if (std::uncaught_exceptions() <= exceptions_in_flight_ && is_kokkos_running()) {
    try {
      rescue_items();
    } catch (const std::exception& error) {
      std::cerr << "strew: error: " << error.what() << '\n';
    }
  }
  HeldAllocations& held = HeldAllocations::get();
  const std::lock_guard lock(held.mutex);
  held.all.erase(held.all.find(held_.allocation));
}

/// A destructor cannot throw. It adds to the View only if it knows that memory to be still there.
void AccumulatorState::rescue_items() {
  const bool has_any = has_items();
  if (!has_any && !was_reset_with_items) return;
  const bool can_add = has_any && held_.allocation != nullptr && !is_last_owner_of_view();
  std::cerr << text("strew: error: an Accumulator or ScatterView of shape ", view_.shape(),
                    " was destroyed, and had items that were never contributed. They ",
                    can_add ? "reach the View only now" : "are lost",
                    ". Call contribute before the View is read, whether or not the ScatterView is "
                    "duplicated\n");
  if (!can_add) return;
  Context context = own_context();
  as_operator("contribute", [&] { contribute(context); });
}

/// The instance that the accumulator was made on may be gone, so it serves only for another GPU.
Context AccumulatorState::own_context() const {
  if (site_.memory == Memory::host) return Runtime::host_context();
  Context context;
  return cells->why_unreachable(Runtime::of(context)).empty() ? std::move(context)
                                                              : Context(*site_.space);
}

bool AccumulatorState::is_last_owner_of_view() const {
  if (held_.allocation == nullptr) return false;
  const std::lock_guard lock(HeldAllocations::get().mutex);
  return static_cast<std::size_t>(held_.use_count(held_.copy.get())) <=
         HeldAllocations::get().all.count(held_.allocation);
}

void AccumulatorState::prepare(const Runtime& runtime) const {
  if (const auto why = cells ? cells->why_unreachable(runtime) : ""; !why.empty())
    reject("the Accumulator is ", why);
  if (runtime.is_on_host()) runtime.fence();
  if (threads) threads->require_no_access();
}

bool AccumulatorState::has_items(Context& context) const {
  prepare(Runtime::of(context));
  return threads ? threads->has_items() : cells->has_items(Runtime::of(context));
}

bool AccumulatorState::has_items() const {
  if (threads) return threads->has_items();
  fence_all_instances();
  Context context = own_context();
  return has_items(context);
}

void AccumulatorState::contribute(Context& context) {
  if (view_.size() > 0 && is_last_owner_of_view()) {
    reject(
        "nothing but the accumulator holds its View any more, as after Kokkos::resize or realloc, "
        "so nobody would see the sums. They are kept: pass contribute a View with the old extents, "
        "or reset them. Make a new Accumulator for the new View");
  }
  contribute(context, view_, false);
}

void AccumulatorState::contribute(Context& context, const Tensor& view, bool keeps_sums) {
  Runtime& runtime = Runtime::of(context);
  prepare(runtime);
  require_shape(view, "the View", view_.shape());
  const Call call(context, view, "the View");
  StridedLoop elements;
  for (const int dim : dims_) elements.push({view.shape()[dim], {.table = view.strides()[dim]}});

  was_reset_with_items = false;
  int errors = threads ? threads->flush(runtime) : 0;
  if (errors == 0 && cells) errors = cells->write(runtime, elements, view, keeps_sums);
  if (errors == 0 && !cells) threads->write(runtime, elements, view);
  if (threads && (errors != 0 || !keeps_sums)) threads->clear(errors != 0);
  if (errors == 0) return;
  if (cells) cells->clear(runtime);
  report(errors);
}

void AccumulatorState::reset(Context& context) {
  const Runtime& runtime = Runtime::of(context);
  prepare(runtime);
  if (threads) threads->clear(false);
  if (cells) cells->clear(runtime);
}

int64_t AccumulatorState::bytes() const {
  return (cells ? cells->bytes() : 0) + (threads ? threads->bytes() : 0);
}

void AccumulatorState::report(int errors) const {
  const char* const outcome = ". The View is unchanged, and the accumulator is empty";
  if ((errors & error_flag::outside_view) != 0)
    throw IndexError(text("a kernel added outside the View, of shape ", view_.shape(), outcome));
  throw ResourceError(text(
      (errors & error_flag::out_of_memory) != 0
          ? "out of memory for the sums of a thread"
          : "too many elements have items of very different sizes, of which the largest cancel "
            "or are near overflow; raise AccumulatorOptions::range_bits, of which 2100 covers all",
      outcome));
}

}  // namespace strew::detail
