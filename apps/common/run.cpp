#include "apps/common/run.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "apps/common/results.hpp"
#include "framework/core/element.hpp"
#include "framework/system/memory_limit.hpp"

namespace strew::app {

Run::Run(Context& context, Results& results) : context_(context), results_(results) {
  progress_.start("working");
}

void Run::steps(const std::string& unit, int most, const std::function<bool(int)>& step) {
  loop_ = {unit, most};
  is_in_loop_ = true;
  progress_.start(unit);
  context_.fence();
  const auto start = Clock::now();
  for (bool goes_on = true; goes_on && loop_.steps < most; ++loop_.steps) {
    progress_.doing(std::to_string(loop_.steps + 1) + " of " + std::to_string(most));
    goes_on = step(loop_.steps);
  }
  context_.fence();
  loop_.time = Clock::now() - start;
  is_in_loop_ = false;
  progress_.start("working");
}

void Run::timed(std::string_view part, const std::function<void()>& work) {
  if (!is_in_loop_) return work();
  const auto start = Clock::now();
  work();
  context_.fence();
  auto& parts = loop_.parts;
  auto known = std::find_if(parts.begin(), parts.end(), [&](auto& p) { return p.first == part; });
  if (known == parts.end()) known = parts.emplace(known, part, Clock::duration{});
  known->second += Clock::now() - start;
}

void Run::say(const std::string& line) {
  progress_.finish();
  std::cout << line << std::endl;
  progress_.start(is_in_loop_ ? loop_.unit : "working");
}

void Run::report(int step, const std::string& line) {
  if (step == 0 || (step + 1) % std::max(loop_.most / 10, 1) == 0)
    say(text(loop_.unit, ' ', step + 1, ": ", line));
}

void Run::check(bool holds, const std::string& claim, const std::string& evidence) {
  has_failed_ = has_failed_ || !holds;
  say(text(holds ? "ok      " : "FAILED  ", claim, ": ", evidence));
}

void Run::check_at_most(double error, double limit, const std::string& claim) {
  check(error <= limit, claim, text(std::setprecision(2), "off by ", error, ", limit ", limit));
}

void Run::check_start(std::span<const double> values, std::span<const double> reference,
                      double limit, const std::string& claim) {
  double error = 0;
  for (std::size_t i = 0; i < std::min(values.size(), reference.size()); ++i)
    error += std::abs(values[i] / reference[i] - 1);
  check_at_most(error, limit, claim);
}

void Run::save(const std::string& name, const ConstTensor& values) {
  results_.save(context_, name, values);
}

void Run::save_companion(const std::function<std::string(const std::string&)>& content) {
  results_.save_companion(content(results_.file_name()));
}

void Run::print_times() {
  using Seconds = std::chrono::duration<double>;
  progress_.finish();
  std::cout << text("\ntime: ", std::fixed, std::setprecision(2),
                    Seconds(Clock::now() - start_).count(), " s in all, with ",
                    Seconds(loop_.time).count(), " s for ", loop_.steps, ' ', loop_.unit, "s\n");
  if (loop_.steps == 0) return;
  loop_.parts.emplace_back("one " + loop_.unit, loop_.time);
  for (const auto& [part, time] : loop_.parts) {
    std::cout << text("  ", std::left, std::setw(22), part, std::right, std::fixed,
                      std::setprecision(3), std::setw(10),
                      Seconds(time).count() * 1e3 / loop_.steps, " ms", std::setw(5),
                      std::lround(100 * (Seconds(time) / loop_.time)), "%\n");
  }
}

void require_room(const std::string& label, std::int64_t rows, std::int64_t columns, int bytes) {
  const double needed = static_cast<double>(rows) * static_cast<double>(columns) * bytes;
  if (const auto limit = static_cast<double>(detail::host_memory_limit()); needed > limit) {
    throw ResourceError(text(label, " needs ", detail::size_text(needed), ", but there are only ",
                             detail::size_text(limit), " of memory"));
  }
  if (std::max(rows, columns) > INT_MAX) {
    throw ResourceError(text(label, " would be ", rows, " by ", columns,
                             ", but this program counts only to ", INT_MAX));
  }
}

void copy(Context& context, const Tensor& to, const ConstTensor& from) {
  detail::Runtime::of(context).copy(to.data(), to.memory(), from.data(), from.memory(),
                                    from.size() * detail::size_of(from.dtype()));
}

}  // namespace strew::app
