#include "framework/batch/spatter/command.hpp"

#include <iomanip>
#include <numeric>
#include <span>

#include "framework/batch/operators/timing.hpp"
#include "framework/batch/spatter/plain_loop.hpp"
#include "framework/batch/spatter/replay.hpp"
#include "framework/system/memory_limit.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/runtime.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

std::span<double> elements_of(const Tensor& array) {
  return {static_cast<double*>(array.data()), static_cast<std::size_t>(array.size())};
}

/// A hash of the array, so that checking a result needs no second copy of it.
std::uint64_t fingerprint(const Tensor& array) {
  std::uint64_t hash = 0;
  for (const double value : elements_of(array))
    hash = std::rotl(hash ^ bits_as<std::uint64_t>(value), 23) * 0x9e3779b97f4a7c15;
  return hash;
}

/// Lowers the trace's count to fit --max-memory and --max-elements, and returns a note if it did.
std::string cap(Trace& trace, const SpatterRequest& request, int threads) {
  const int64_t bytes = request.max_bytes > 0 ? request.max_bytes : host_memory_limit() / 2;
  int64_t reach = 0;
  int64_t growth = 0;
  for (const auto* const side : {&trace.reads, &trace.writes}) {
    reach += *side ? (*side)->reach() : 0;
    growth += *side ? (*side)->delta : 0;
  }
  // The dense rows are held for each thread of the plain loop, and twice more for strew.
  const int64_t per_row = trace.length() * (threads + 2);
  const int64_t room = bytes / bytes_of<double> - reach + growth;
  int64_t fitting = room / (growth + per_row);
  if (fitting > trace.wrap)
    fitting = growth == 0 ? trace.count : (room - per_row * trace.wrap) / growth;
  if (fitting < 1)
    throw ResourceError(text("even one iteration needs more than ", bytes, " bytes of memory"));

  const int64_t asked = trace.count;
  trace.count = std::min({asked, fitting, max(request.max_elements / trace.length(), 1)});
  trace.wrap = min(trace.wrap, trace.count);
  if (trace.count == asked) return {};
  return text(", count capped from ", asked, " by --max-",
              trace.count == fitting ? "memory" : "elements");
}

struct Outcome {
  bool is_right = true;
  double strew = 0;  ///< GB/s
  double plain = 0;
  int64_t runs = 0;
};

class Bench {
 public:
  Bench(Context& context, const Trace& trace, int threads)
      : context_(context),
        runtime_(Runtime::of(context)),
        trace_(trace),
        threads_(threads),
        source_(array_for(trace.reads)),
        destination_(array_for(trace.writes)),
        dense_(static_cast<std::size_t>(trace.wrap * trace.length())),
        own_dense_(static_cast<std::size_t>(threads * dense_stride())) {
    // Give every source element a unique value, so that a wrong read is detected.
    std::iota(elements_of(source_).begin(), elements_of(source_).end(), 1.0);
    std::iota(dense_.begin(), dense_.end(), 1.0);
    std::ranges::copy(dense_, own_dense_.begin());
  }

  Outcome run(double seconds) {
    const auto clear = [&] { std::ranges::fill(elements_of(destination_), 0.0); };
    clear();
    if (trace_.writes) plain_loop(1);
    const std::uint64_t expected = fingerprint(destination_);
    clear();

    const Tensor written =
        on_gpu ? allocate_like("strew::sparse", destination_, kernel_memory) : destination_;
    if (on_gpu) runtime_.copy_span(written, destination_);
    const Replay replay(context_, trace_, runtime_.in_memory(source_, kernel_memory), written,
                        dense_);
    Outcome outcome;
    replay.run([&](int64_t first, const ConstTensor& rows) {
      context_.fence();
      outcome.is_right =
          outcome.is_right && are_right(first, runtime_.in_memory(rows, Memory::host));
    });
    context_.fence();
    if (on_gpu) runtime_.copy_span(destination_, written);
    outcome.is_right = outcome.is_right && fingerprint(destination_) == expected;

    // strew and the plain loop alternate, so that both get the same number of runs and the same
    // noise.
    const double gigabytes = 8e-9 * static_cast<double>(trace_.length() * trace_.count) *
                             (trace_.reads && trace_.writes ? 2 : 1);
    for (double spent = 0; outcome.runs < trace_.runs && spent <= seconds; ++outcome.runs) {
      const double ours = seconds_for(context_, [&] { replay.run(); });
      const double theirs = seconds_for(context_, [&] { plain_loop(threads_); });
      outcome.strew = std::max(outcome.strew, gigabytes / ours);
      outcome.plain = std::max(outcome.plain, gigabytes / theirs);
      spent += ours + theirs;
    }
    return outcome;
  }

 private:
  [[nodiscard]] Tensor array_for(const std::optional<Accesses>& side) const {
    return allocate("strew::sparse", DType::float64, {side ? side->extent(trace_.count) : 0});
  }

  [[nodiscard]] int64_t dense_stride() const { return private_stride<double>(std::ssize(dense_)); }

  void plain_loop(int threads) {
    run_plain_loop(trace_, elements_of(source_).data(), elements_of(destination_).data(),
                   own_dense_.data(), dense_stride(), threads);
  }

  [[nodiscard]] bool are_right(int64_t first, const ConstTensor& rows) const {
    const auto* value = static_cast<const double*>(rows.data());
    for (int64_t i = first; i < first + rows.shape()[0]; ++i) {
      for (const int64_t entry : trace_.reads->pattern) {
        if (*value++ != static_cast<double>(entry + trace_.reads->delta * i + 1)) return false;
      }
    }
    return true;
  }

  Context& context_;
  const Runtime& runtime_;
  const Trace& trace_;
  int threads_;
  Tensor source_;
  Tensor destination_;
  std::vector<double> dense_;
  std::vector<double> own_dense_;
};

template <class... Cells>
std::string columns(const Cells&... cells) {
  std::ostringstream line;
  ((line << std::setw(13) << std::fixed << std::setprecision(2) << cells), ...);
  return line.str();
}

}  // namespace

ExitCode replay_traces(Context& context, const std::vector<Trace>& traces,
                       const SpatterRequest& request, std::ostream& log, std::ostream& errors) {
  const int threads =
      backend == std::string_view("openmp") ? static_cast<int>(Runtime::of(context).threads) : 1;
  log << "strew on " << backend << ", beside a plain loop on " << threads
      << (threads == 1 ? " thread\n" : " OpenMP threads\n") << "entry"
      << columns("kernel", "length", "count", "runs", "strew GB/s", "loop GB/s") << std::endl;
  ExitCode code = ExitCode::ok;
  int number = 0;
  for (Trace trace : traces) {
    log << std::setw(5) << number++;
    if (!trace.fault.empty()) {
      log << "  error: this entry is not valid" << std::endl;
      errors << "strew: " << trace.fault << std::endl;
      code = std::max(code, ExitCode::bad_data);
      continue;
    }
    log << columns(trace.kernel, trace.length());
    try {
      const std::string note = cap(trace, request, threads);
      const Outcome outcome = Bench(context, trace, threads).run(request.seconds);
      log << columns(trace.count, outcome.runs, outcome.strew, outcome.plain)
          << (outcome.is_right ? "  checked" : "  WRONG") << note;
      if (!outcome.is_right) code = std::max(code, ExitCode::mismatch);
    } catch (const std::exception& error) {
      log << "  error: " << error.what();
      code = std::max(code, exit_code_for(error));
    }
    log << (trace.name.empty() ? "" : "  ") << trace.name << std::endl;
  }
  return code;
}

}  // namespace strew::detail
