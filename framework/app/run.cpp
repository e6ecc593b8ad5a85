#include "strew/app/run.hpp"

#include <climits>
#include <iomanip>

#include "framework/app/run_state.hpp"
#include "framework/io/tensors/staging.hpp"
#include "framework/program/output/golden.hpp"
#include "framework/program/process/sharding.hpp"
#include "framework/system/memory_limit.hpp"
#include "strew/distributed.hpp"

namespace strew::detail {
namespace {

std::optional<std::string> difference_from(RunState& run, const app::NamedArray& field,
                                           const DatasetSource& golden) {
  if (std::string problem = run.ranks.run_on_root([&] { return why_not_comparable(golden); });
      !problem.empty()) {
    return problem;
  }
  const FieldPart part(run.ranks, field);
  const ConstTensor mine = as_numbers(field.values);
  const Dataset expected(golden);
  if (auto found = shape_or_type_mismatch(meta_tensor(mine.dtype(), part.whole),
                                          meta_tensor(expected.dtype(), expected.shape()))) {
    return found;
  }
  Differences own;
  if (field.rows == app::Rows::share || run.ranks.is_first()) {
    const auto compare = [&](const Window& block, const ConstTensor& values) {
      const int64_t position = part.position() + block.offset;
      own.add(compare_values(values, expected.read({block.shape, block.strides, position}),
                             run.settings.tolerance.value_or(Tolerance{}), position));
    };
    for_each_staged_part(Runtime::of(run.context()), mine, compare);
  }
  Differences all;
  for (const Differences& theirs : run.ranks.allgather(own)) all.add(theirs);
  return all.description(part.whole);
}

void compare_with_golden(RunState& run, const app::NamedArray& field) {
  const DatasetSource golden{run.settings.golden, '/' + field.name};
  const auto found = difference_from(run, field, golden);
  StepReport& report = run.comparisons.emplace_back(StepReport{field.name, "expect"});
  report.has_expect = true;
  if (found) report.differs(text(golden.name(), ": ", *found));
  run.say(found ? text("FAILED  ", field.name, " differs from ", report.error)
                : text("ok      ", field.name, " meets ", golden.name()));
}

}  // namespace

void upload(Context& context, const Tensor& to, const ConstTensor& values) {
  if (values.dtype() != to.dtype() || values.shape() != to.shape() ||
      values.memory() == Memory::device)
    reject("a View must have the type and rank of the host values that it is made from");
  assign_from_host(context, to, values);
}

}  // namespace strew::detail

namespace strew::app {

Context& Run::context() const { return state_.context(); }
int Run::rank() const { return state_.ranks.rank(); }
int Run::ranks() const { return state_.ranks.size(); }

Communicator Run::communicator() const {
#ifndef STREW_WITHOUT_MPI
  if (ranks() > 1) return MPI_COMM_WORLD;
#endif
  return {};
}

RowRange Run::share_of(std::int64_t rows) const {
  return rows_for(state_.ranks, detail::Sharding::even, {rows});
}

void Run::timed(std::string_view part, const std::function<void()>& work) {
  if (!state_.is_in_loop()) return work();
  const auto start = detail::LoopTimes::Clock::now();
  work();
  context().fence();
  state_.loops.back().add(part, detail::LoopTimes::Clock::now() - start);
}

void Run::say(const std::string& line) { state_.say(line); }

void Run::report(const std::string& line) {
  if (!state_.is_in_loop()) return say(line);
  const detail::LoopTimes& loop = state_.loops.back();
  if (loop.next == loop.first || (loop.next + 1) % detail::max(loop.count / 10, 1) == 0)
    say(text(loop.unit, ' ', loop.next + 1, ": ", line));
}

void Run::check(bool holds, const std::string& claim, const std::string& evidence) {
  // All ranks report the evidence of the lowest rank on which the check fails.
  const std::vector<int> verdicts = state_.ranks.allgather<int>(holds ? 1 : 0);
  const auto failed = std::find(verdicts.begin(), verdicts.end(), 0);
  const int witness = failed == verdicts.end() ? 0 : static_cast<int>(failed - verdicts.begin());
  const detail::Check made{claim, failed == verdicts.end(),
                           state_.ranks.broadcast(evidence, witness)};
  auto& checks = state_.checks;
  const auto first =
      state_.is_in_loop() ? checks.begin() + state_.loops.back().earlier_checks : checks.end();
  const auto same =
      std::find_if(first, checks.end(), [&](auto& other) { return other.claim == claim; });
  if (same == checks.end()) {
    checks.push_back(made);
  } else if (same->holds && !made.holds) {
    *same = made;
  } else {
    return;
  }
  say(text(made.holds ? "ok      " : "FAILED  ", claim, made.evidence.empty() ? "" : ": ",
           made.evidence));
}

void Run::check_at_most(double error, double limit, const std::string& claim) {
  check(error <= limit, claim, text(std::setprecision(2), "off by ", error, ", limit ", limit));
}

void Run::record(const std::string& name, double value) {
  if (!state_.is_in_loop()) detail::reject("'", name, "' is recorded outside of any step");
  state_.history.record(name, value);
}

void Run::save(const std::string& name, const ConstTensor& values, Rows rows) {
  if (state_.is_in_loop())
    detail::reject("'", name, "' is saved in a step, which a resumed run may skip; use a snapshot");
  if (state_.results) state_.results->save(context(), {name, values, rows});
  if (!state_.settings.golden.empty()) detail::compare_with_golden(state_, {name, values, rows});
}

void Run::snapshot(double time, const std::vector<NamedArray>& fields) {
  // The checkpoint that is about to be restored lists every snapshot before it.
  if (!state_.results || state_.pending) return;
  timed("snapshots",
        [&] { state_.results->add_snapshot(context(), time, fields, state_.attributes()); });
}

void require_room(const std::string& label, std::int64_t rows, std::int64_t columns, int bytes) {
  const double needed = static_cast<double>(rows) * static_cast<double>(columns) * bytes;
  if (const auto limit = static_cast<double>(detail::host_memory_limit()); needed > limit) {
    throw ResourceError(text(label, " needs ", detail::size_text(needed), ", but there are only ",
                             detail::size_text(limit), " of memory"));
  }
  if (std::max(rows, columns) > INT_MAX || std::min(rows, columns) < 0) {
    throw ResourceError(text(label, " would be ", rows, " by ", columns,
                             ", but this program counts only from 0 to ", INT_MAX));
  }
}

}  // namespace strew::app
