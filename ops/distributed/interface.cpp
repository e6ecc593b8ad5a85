// The public classes of strew/distributed.hpp.

#include <iostream>

#include "ops/distributed/distributed_edges.hpp"
#include "ops/distributed/distributed_rows.hpp"
#include "ops/distributed/shared_ids.hpp"
#include "strew/distributed.hpp"
#ifndef STREW_WITHOUT_MPI
#include "ops/mpi/mpi_ranks.hpp"
#endif

namespace strew {

using namespace detail;

Communicator::Communicator() : ranks_(std::make_shared<Ranks>()) {}

#ifndef STREW_WITHOUT_MPI
std::shared_ptr<Ranks> Communicator::ranks_of(MPI_Comm handle) {
  return std::make_shared<MpiRanks>(handle, MpiRanks::Handle::borrowed);
}
#endif

int Communicator::rank() const { return ranks_->rank(); }
int Communicator::size() const { return ranks_->size(); }

PendingExchange::PendingExchange() = default;
PendingExchange::PendingExchange(std::unique_ptr<Exchange> exchange)
    : exchange_(std::move(exchange)) {}
PendingExchange::PendingExchange(PendingExchange&&) noexcept = default;

PendingExchange& PendingExchange::operator=(PendingExchange&& other) noexcept {
  PendingExchange replaced(std::move(other));
  std::swap(exchange_, replaced.exchange_);
  return *this;
}

PendingExchange::~PendingExchange() {
  if (!exchange_ || std::uncaught_exceptions() > 0) return;
  std::cerr << "strew: error: the result of begin_gather or begin_reduce was destroyed without "
               "finish, so its rows are lost\n";
}

void PendingExchange::finish(Context& context) {
  if (const auto exchange = std::move(exchange_))
    as_operator(DistributedRows::name, [&] { exchange->finish(context); });
}

DistributedPlan::DistributedPlan(std::shared_ptr<const DistributedRows> rows)
    : rows_(std::move(rows)) {}

DistributedPlan::DistributedPlan(Context& context, const Communicator& communicator,
                                 const Index& index, RowRange owned,
                                 const DistributedOptions& options)
    : rows_(std::make_shared<DistributedRows>(context, communicator, index, owned, options)) {}

DistributedPlan DistributedPlan::for_exports(Context& context, const Communicator& communicator,
                                             const Index& rows, const Index& ranks, int64_t count) {
  return DistributedPlan(
      std::make_shared<DistributedRows>(context, communicator, rows, ranks, count));
}

int64_t DistributedPlan::index_count() const { return rows_->index_count(); }

void DistributedPlan::gather(Context& context, const Tensor& result, const ConstTensor& input,
                             const GatherOptions& options) const {
  rows_->gather(context, result, input, options);
}

void DistributedPlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                             const ScatterOptions& options) const {
  rows_->reduce(context, input, src, options);
}

PendingExchange DistributedPlan::begin_gather(Context& context, const Tensor& result,
                                              const ConstTensor& input,
                                              const GatherOptions& options) const {
  return PendingExchange(rows_->begin_gather(context, result, input, options));
}

PendingExchange DistributedPlan::begin_reduce(Context& context, const Tensor& input,
                                              const ConstTensor& src,
                                              const ScatterOptions& options) const {
  return PendingExchange(rows_->begin_reduce(context, input, src, options));
}

void DistributedPlan::contribute(Context& context, const Tensor& view,
                                 const AccumulatorHandle& sums) const {
  rows_->contribute(context, view, sums);
}

void DistributedPlan::gather_backward(Context& context, const Tensor& input_grad,
                                      const ConstTensor& grad, const GatherOptions& options) const {
  rows_->gather_backward(context, input_grad, grad, options);
}

void DistributedPlan::reduce_backward(Context& context, const Gradients& gradients,
                                      const ConstTensor& input, const ConstTensor& src,
                                      const ConstTensor& grad,
                                      const ScatterOptions& options) const {
  rows_->reduce_backward(context, gradients, input, src, grad, options);
}

DistributedEdgePlan::DistributedEdgePlan(Context& context, const Communicator& communicator,
                                         const Index& index, RowRange owned, const Index& src_index,
                                         RowRange src_owned, const DistributedOptions& options)
    : edges_(std::make_shared<DistributedEdges>(context, communicator, index, owned, src_index,
                                                src_owned, options)) {}

void DistributedEdgePlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                                 const FusedOptions& options) const {
  edges_->reduce(context, input, src, options);
}

void DistributedEdgePlan::reduce_backward(Context& context, const Gradients& gradients,
                                          const ConstTensor& input, const ConstTensor& src,
                                          const ConstTensor& grad,
                                          const FusedOptions& options) const {
  edges_->reduce_backward(context, gradients, input, src, grad, options);
}

SharedIdPlan::SharedIdPlan(Context& context, const Communicator& communicator,
                           const ConstTensor& ids)
    : ids_(std::make_shared<SharedIds>(context, communicator, ids)) {}

void SharedIdPlan::reduce(Context& context, const Tensor& values,
                          const SharedIdOptions& options) const {
  ids_->reduce(context, values, options.reduce, options.order);
}

void SharedIdPlan::contribute(Context& context, const Tensor& view,
                              const AccumulatorHandle& sums) const {
  ids_->contribute(context, view, sums);
}

}  // namespace strew
