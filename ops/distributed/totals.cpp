// `total`, `dot` and `all_reduce` over ranks. A LongSum is an array of integers, so MPI_SUM
// combines it exactly in any order.

#include "ops/api/totals.hpp"

#include <algorithm>

#include "ops/core/names.hpp"
#include "ops/mpi/ranks.hpp"
#include "strew/distributed.hpp"
#include "strew/exact_sum.hpp"

namespace strew {

using namespace detail;

namespace {

/// A *tally* is a LongSum in a form for MPI_SUM: its limbs, then a count of ranks for each mark.
template <class Real>
constexpr std::size_t tally_size = LongSum<Real>::limb_count + mark::count;

template <class Real>
void write_tally(LongSum<Real> sum, int64_t* tally) {
  sum.carry();
  tally = std::copy(std::begin(sum.limbs), std::end(sum.limbs), tally);
  for (int i = 0; i < mark::count; ++i) tally[i] = sum.marks >> i & 1;
}

template <class Real>
LongSum<Real> read_tally(const int64_t* tally) {
  LongSum<Real> sum;
  std::copy_n(tally, sum.limb_count, sum.limbs);
  for (int i = 0; i < mark::count; ++i) sum.marks |= tally[sum.limb_count + i] > 0 ? 1U << i : 0U;
  sum.carry();
  return sum;
}

double total_over_ranks(const char* name, Context& context, Ranks& ranks, const ConstTensor& src,
                        const ConstTensor* weights) {
  constexpr std::size_t types = names_of(DType{}).size();
  int64_t tally[tally_size<double> + types + 1]{};
  const std::span with_type = std::span(tally).subspan(tally_size<double>, types);
  int64_t& failed = std::span(tally).back();
  std::exception_ptr error;
  try {
    write_tally(as_operator(name, [&] { return unrounded_total(context, src, weights); }), tally);
    with_type[static_cast<std::size_t>(src.dtype())] = 1;
  } catch (const std::exception&) {
    error = std::current_exception();
    failed = 1;
  }
  ranks.allreduce_sum(tally);
  if (failed > 0) {
    ranks.collectively([&] {
      if (error) std::rethrow_exception(error);
    });
  }
  if (std::count(with_type.begin(), with_type.end(), 0) + 1 < std::ssize(with_type))
    reject(name, ": src must have the same element type on all ranks");
  const DefaultArithmetic arithmetic;
  return rounded_total(read_tally<double>(tally), src.dtype());
}

template <class Real>
void add_up_sums(Ranks& ranks, std::span<ExactSum<Real>> sums) {
  std::vector<int64_t> tallies(sums.size() * tally_size<Real>);
  for (std::size_t i = 0; i < sums.size(); ++i)
    write_tally(UnroundedAccess::of(sums[i]), &tallies[i * tally_size<Real>]);
  ranks.allreduce_sum(tallies);
  for (std::size_t i = 0; i < sums.size(); ++i)
    UnroundedAccess::of(sums[i]) = read_tally<Real>(&tallies[i * tally_size<Real>]);
}

}  // namespace

double total(Context& context, const Communicator& communicator, const ConstTensor& src) {
  return total_over_ranks("total", context, communicator.ranks(), src, nullptr);
}

double dot(Context& context, const Communicator& communicator, const ConstTensor& src,
           const ConstTensor& weights) {
  return total_over_ranks("dot", context, communicator.ranks(), src, &weights);
}

void all_reduce(const Communicator& communicator, std::span<ExactSum<float>> sums) {
  add_up_sums(communicator.ranks(), sums);
}

void all_reduce(const Communicator& communicator, std::span<ExactSum<double>> sums) {
  add_up_sums(communicator.ranks(), sums);
}

}  // namespace strew
