#include "ops/distributed/distributed_rows.hpp"

#include <algorithm>

#include "ops/distributed/sum_transfer.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

/// 31 bits by which ranks can tell that their scalars differ. Structs all get 0, because their
/// padding may differ harmlessly.
int64_t hash_of_scalar(const Runtime& runtime, const ConstTensor& scalar) {
  if (scalar.dtype() == DType::opaque) return 0;
  const ConstTensor on_host = runtime.in_memory(scalar, Memory::host);
  const std::string_view bytes(static_cast<const char*>(on_host.data()),
                               static_cast<std::size_t>(on_host.element_bytes()));
  return static_cast<int64_t>(std::hash<std::string_view>{}(bytes)&0x7fffffffU);
}

/// Zeroes the tensor bytewise, so that it works for structs too.
Tensor zeroed(const Runtime& runtime, const Tensor& tensor) {
  const Span span = span_of(tensor);
  fill_with_zeros(runtime, {address_at(tensor, span.first),
                            DType::uint8,
                            {span.length * tensor.element_bytes()},
                            {1},
                            tensor.memory()});
  return tensor;
}

Tensor scratch_like(Runtime& runtime, const Tensor& model) {
  const Span span = span_of(model);
  auto* const memory = runtime.workspace.take<std::byte>(span.length * model.element_bytes());
  return {memory - span.first * model.element_bytes(),
          model.dtype(),
          model.shape(),
          model.strides(),
          runtime.memory(),
          {},
          model.element_bytes()};
}

}  // namespace

void Exchange::finish(Context& context) {
  Runtime& runtime = Runtime::of(context);
  plan->require_reachable(runtime);
  transfer.finish(runtime);
  if (complete) complete(context, destination, transfer.arriving());
  // The buffers return to the pool of the context that began the exchange, which may reuse them at
  // once.
  if (&runtime != begun_on) runtime.fence();
}

DistributedRows::DistributedRows(Context& context, const Communicator& communicator,
                                 const Index& index, const RowRange& owned,
                                 const DistributedOptions& options)
    : call_(name, communicator, options),
      owned_(owned.last - owned.first),
      shape_(index.values().shape()) {
  call_.run([&] {
    Ranks& ranks = call_.ranks();
    call_.require_same_options();
    const RowPartition partition(ranks, owned);
    const HostKeys keys = call_.keys_of(context, index, "index", partition.extent());
    if (call_.use != PlanUse::gather) {
      exchange_ = std::make_shared<RowExchange>(context, call_.channel(), partition, keys,
                                                call_.numbers_for(context, shape_, options.numbers),
                                                &sent_rows_);
      // Sending partial sums pays if each replaces several contributions, or if most contributions
      // are to this rank's own rows.
      const Plan& arrivals = local_plan(context);
      const auto own = std::count_if(keys.begin(), keys.end(), [&](int64_t key) {
        return key >= owned.first && key < owned.last;
      });
      sends_partial_sums_ = ranks.holds_on_any(
          arrivals.contributions() > PartialSumOptions::parts * arrivals.distinct_rows() ||
          2 * own > arrivals.contributions());
      if (!sends_partial_sums_) sent_rows_ = HostKeys();
    }
    if (call_.use != PlanUse::reduce)
      halo_.emplace(context, call_.channel(), partition, keys, exchange_);
  });
}

DistributedRows::DistributedRows(Context& context, const Communicator& communicator,
                                 const Index& rows, const Index& ranks, int64_t count)
    : call_(name, communicator), owned_(count) {
  call_.run([&] {
    require_extent(count);
    require_shape(ranks.values(), "ranks", rows.values().shape());
    const HostKeys exported = checked_keys(context, rows, "rows", count);
    exchange_ =
        std::make_shared<RowExchange>(context, call_.channel(), exported,
                                      checked_keys(context, ranks, "ranks", call_.ranks().size()));
    call_.ranks().skip_final_check();
    halo_.emplace(call_.channel(), exchange_);
    shape_ = {halo_->size()};
  });
}

void DistributedRows::require_reachable(const Runtime& runtime) const {
  require_reachable_plan(runtime, (exchange_ ? *exchange_ : halo_->requests()).rows());
}

Shape DistributedRows::selected_from(const ConstTensor& table) const {
  return shape_of_slices(table.shape(), 0, shape_);
}

const Route& DistributedRows::route_to_owners() const {
  static const Route none;
  return exchange_ ? exchange_->to_owners() : none;
}

const Plan& DistributedRows::local_plan(Context& context) const {
  if (!local_plan_) local_plan_.emplace(context, exchange_->rows(), owned_);
  return *local_plan_;
}

/// An illegal forced strategy is found only when it runs. All ranks must know of that before any
/// writes its result, so the strategy is first tried on zeros.
void DistributedRows::run_on_all(Context& context, Exchange exchange, Strategy forced) const {
  Runtime& runtime = Runtime::of(context);
  if (forced != Strategy::automatic && exchange.complete && call_.ranks().size() > 1) {
    const Workspace::Scope scope(runtime.workspace);
    exchange.complete(context, zeroed(runtime, scratch_like(runtime, exchange.destination)),
                      zeroed(runtime, exchange.transfer.arriving()));
  }
  call_.agree_finally(exchange.transfer.form(), exchange.transfer.operand());
  exchange.transfer.start(runtime);
  exchange.finish(context);
}

Exchange DistributedRows::pack_rows(Context& context, const Tensor& result,
                                    const ConstTensor& input, const RowForm& form,
                                    GatherOptions options) const {
  const std::optional<ConstTensor>& slots = halo_->slots();
  const bool is_direct = !slots && is_row_major(result);
  // Packing validates `fill`. If the rows arrive in index order it is the call's only gather, and
  // so gets the forced strategy.
  const GatherOptions packing{.fill = options.fill,
                              .strategy = slots ? Strategy::automatic : options.strategy};
  Exchange exchange{shared_from_this(),
                    &Runtime::of(context),
                    halo_->fetch(context, input, form, "input", packing,
                                 is_direct ? std::optional(result) : std::nullopt),
                    result,
                    {}};
  if (is_direct) return exchange;
  options.bounds = Bounds::skip;
  exchange.complete = [this, options](Context& on, const Tensor& to, const Tensor& arrived) {
    if (const std::optional<ConstTensor>& index = halo_->slots()) {
      return index_select(on, to, arrived, 0, restrided(*index, shape_, row_major_strides(shape_)),
                          options);
    }
    copy_any_elements(Runtime::of(on), to,
                      restrided(arrived, to.shape(), row_major_strides(to.shape())));
  };
  return exchange;
}

/// The rows are packed before any arrives, so the operands may overlap.
Exchange DistributedRows::prepare_gather(Context& context, const Tensor& result,
                                         const ConstTensor& input,
                                         const GatherOptions& options) const {
  check_planned_use(call_.use, PlanUse::gather);
  const Call call(context, result, "result", Elements::any);
  check_planned_bounds(call_.bounds, options.bounds);
  call_.require_rows(input, "input", owned_);
  require_shape(result, "result", selected_from(input));
  call.require_type(input, "input");
  require_reachable(call.runtime());
  return pack_rows(context, result, input, RowForm::of(input, variant_of(CallKind::gather)),
                   options);
}

void DistributedRows::gather(Context& context, const Tensor& result, const ConstTensor& input,
                             const GatherOptions& options) const {
  call_.run([&] {
    run_on_all(context, prepare_gather(context, result, input, options), options.strategy);
  });
}

std::unique_ptr<Exchange> DistributedRows::begin_gather(Context& context, const Tensor& result,
                                                        const ConstTensor& input,
                                                        const GatherOptions& options) const {
  return as_operator(name, [&] {
    check_planned_use(call_.use, PlanUse::gather);
    auto exchange = call_.prepare_or_fail(halo_->route(), [&] {
      return std::make_unique<Exchange>(prepare_gather(context, result, input, options));
    });
    exchange->transfer.start(Runtime::of(context));
    return exchange;
  });
}

DistributedRows::Scatter DistributedRows::checked_scatter(const Call& call, const Tensor& input,
                                                          const ConstTensor& src,
                                                          const ScatterOptions& options) const {
  check_planned_use(call_.use, PlanUse::reduce);
  check_planned_bounds(call_.bounds, options.bounds);
  const Reduce reduce = options.reduce.value_or(Reduce::sum);
  check_reduction(input.dtype(), reduce, options.order);
  refuse_winners(options.winners);
  call_.require_rows(input, "input", owned_);
  require_reachable(call.runtime());
  // A scalar src applies to every index and need not be sent. The exception is a scalar index
  // into a vector, where a scalar src is an ordinary contribution.
  const bool is_broadcast = src.rank() == 0 && shape_.rank() + input.rank() > 1;
  if (!is_broadcast) require_shape(src, "src", selected_from(input));
  const ConstTensor values = call.values(src, "src");
  const int64_t variant = variant_of(CallKind::reduce, reduce, options.order, options.include_self,
                                     options.strategy, is_broadcast) |
                          (is_broadcast ? hash_of_scalar(call.runtime(), values) << 32 : 0);
  return {input,
          "input",
          values,
          {.reduce = reduce,
           .own = options.include_self ? InitialValue::self : InitialValue::none,
           .order = options.order,
           .strategy = options.strategy},
          RowForm::of(input, variant),
          is_broadcast};
}

Exchange DistributedRows::pack_contributions(Context& context, const Scatter& scatter) const {
  const Plan& plan = local_plan(context);
  std::optional<ConstTensor> scalar;
  if (scatter.is_broadcast) scalar = buffered_copy(context, scatter.src);
  const auto complete = [this, &plan, scalar, how = scatter.reduction](
                            Context& on, const Tensor& table, const Tensor& arrived) {
    const ConstTensor src = scalar ? *scalar : exchange_->in_order(on, arrived);
    if (how.clears_empty)
      return plan.gather_backward(on, table, src, {.order = how.order, .strategy = how.strategy});
    plan.reduce(on, table, src,
                {how.reduce, how.own == InitialValue::self, std::nullopt, how.order, how.strategy});
  };
  // A scalar is not sent, but an empty transfer still carries the headers that report errors.
  return {shared_from_this(), &Runtime::of(context),
          scalar
              ? transfer_of(context, call_.channel(), route_to_owners(),
                            restrided(*scalar, {0, 0}, {0, 1}), scatter.form, scatter.operand)
              : exchange_->send(context, scatter.src, shape_.rank(), scatter.form, scatter.operand),
          scatter.table, complete};
}

void DistributedRows::scatter_on_all(Context& context, const Scatter& scatter) const {
  const Reduction& how = scatter.reduction;
  if (!sends_partial_sums_ || scatter.is_broadcast || how.strategy != Strategy::automatic ||
      !sums_exactly(scatter.table.dtype(), how.reduce, how.order)) {
    return run_on_all(context, pack_contributions(context, scatter), how.strategy);
  }
  if (!partial_sums_) {
    partial_sums_.emplace(context, call_.channel(), *exchange_, sent_rows_, index_count(), owned_);
    sent_rows_ = HostKeys();
  }
  const ConstTensor src = as_list(context, scatter.src, shape_.rank());
  auto [transfer, has_overflowed] = partial_sums_->pack(context, src);
  if (!call_.agree_finally(scatter.form, scatter.operand, has_overflowed))
    return partial_sums_->reduce(context, scatter.table, src, how, transfer);
  Exchange exchange = call_.prepare_or_fail(route_to_owners(),
                                            [&] { return pack_contributions(context, scatter); });
  exchange.transfer.start(Runtime::of(context));
  exchange.finish(context);
}

void DistributedRows::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                             const ScatterOptions& options) const {
  call_.run([&] {
    const Call call(context, input, "input", Elements::any);
    scatter_on_all(context, checked_scatter(call, input, src, options));
  });
}

std::unique_ptr<Exchange> DistributedRows::begin_reduce(Context& context, const Tensor& input,
                                                        const ConstTensor& src,
                                                        const ScatterOptions& options) const {
  return as_operator(name, [&] {
    auto exchange = call_.prepare_or_fail(route_to_owners(), [&] {
      const Call call(context, input, "input", Elements::any);
      return std::make_unique<Exchange>(
          pack_contributions(context, checked_scatter(call, input, src, options)));
    });
    exchange->transfer.start(Runtime::of(context));
    return exchange;
  });
}

void DistributedRows::contribute(Context& context, const Tensor& view,
                                 const AccumulatorHandle& sums) const {
  const auto ghosts = [&](const AccumulatorState& state) {
    check_planned_use(call_.use, PlanUse::reduce);
    require_reachable(Runtime::of(context));
    if (view.rank() == 0 || view.shape()[0] != owned_ + index_count()) {
      reject("the View has shape ", view.shape(), " on rank ", call_.ranks().rank(),
             ", which owns ", owned_, " rows and has ", index_count(), " ghost rows");
    }
    CellRows rows = state.rows(1);
    rows.first = owned_;
    rows.count = index_count();
    return exchange_->positions() ? select_rows(rows, *exchange_->positions()) : rows;
  };
  const auto add = [&](AccumulatorState& state, const UnroundedRows& arrived) {
    state.add(Runtime::of(context), select_rows(state.rows(1), exchange_->arrival_rows()), arrived);
  };
  contribute_over_ranks(context, call_, route_to_owners(), view, sums,
                        {ghosts, add, 1, index_count()});
}

void DistributedRows::gather_backward(Context& context, const Tensor& input_grad,
                                      const ConstTensor& grad, const GatherOptions& options) const {
  call_.run([&] {
    const char* const operand = "the gradient of input";
    check_planned_use(call_.use, PlanUse::reduce);
    Call call(context, input_grad, operand);
    call.differentiates(input_grad, "input");
    check_planned_bounds(call_.bounds, options.bounds);
    call_.require_rows(input_grad, operand, owned_);
    require_reachable(call.runtime());
    scatter_on_all(context, {input_grad, operand, call.grad(grad, selected_from(input_grad)),
                             sum_into_zeros(options),
                             RowForm::of(input_grad, variant_of(CallKind::gather_backward,
                                                                options.order, options.strategy))});
  });
}

void DistributedRows::reduce_backward(Context& context, const Gradients& gradients,
                                      const ConstTensor& input, const ConstTensor& src,
                                      const ConstTensor& grad,
                                      const ScatterOptions& options) const {
  call_.run([&] {
    check_planned_use(call_.use, PlanUse::all);
    Call call(context);
    call.differentiates(input, "input");
    call.writes_gradients(gradients, &input, &src, nullptr);
    check_planned_bounds(call_.bounds, options.bounds);
    require_sum(options.reduce.value_or(Reduce::sum));
    call_.require_rows(input, "input", owned_);
    const ConstTensor upstream = call.grad(grad, input.shape());
    if (gradients.src) require_shape(src, "src", selected_from(input));
    if (gradients.input) {
      const Plan& plan = local_plan(context);
      const Shape arrived = with_row_count(input.shape(), plan.index_count());
      plan.reduce_backward(context, {.input = gradients.input}, upstream,
                           broadcast_zeros(call.runtime(), input.dtype(), arrived), upstream,
                           {.include_self = options.include_self});
    }
    const RowForm form = RowForm::of(
        input,
        variant_of(CallKind::reduce_backward, options.include_self, gradients.src.has_value()));
    if (!gradients.src) return static_cast<void>(call_.agree_finally(form, "input"));
    run_on_all(context,
               pack_rows(context, *gradients.src, upstream, form, {.strategy = options.strategy}),
               options.strategy);
  });
}

}  // namespace strew::detail
