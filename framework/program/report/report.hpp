#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace strew::detail {

/// The member `format` of every report.
inline constexpr int report_format_version = 1;

enum class ExitCode : std::uint8_t {
  ok = 0,
  mismatch = 1,
  bad_deck = 2,
  bad_data = 3,
  no_resources = 4,
  stopped = 75
};

ExitCode exit_code_for(const std::exception& error);

enum class Status : std::uint8_t { ok, mismatch, error, skipped };

std::string_view status_name(Status status);

struct StepReport {
  std::string name;
  std::string op;
  Status status = Status::ok;
  ExitCode exit_code = ExitCode::ok;
  std::string error{};  ///< why the status is not ok
  bool has_expect = false;

  // Known once the operator has run.
  std::optional<double> seconds{};
  std::int64_t bytes_moved = 0;
  std::string shapes{};
  std::string strategy{};
  std::string policy{};
  std::string reason{};
  int ranks = 1;  ///< how many ranks ran the step
  bool is_resumed = false;

  /// Marks it as a mismatch, and adds to `error`.
  void differs(const std::string& how);
  void fail(const std::exception& cause);
};

/// The step and, if it ran, its shapes, strategy and reason.
std::string decision_line(const StepReport& step);

/// The line that `strew run` prints for a step.
std::string summary_line(const StepReport& step);

struct RunFacts {
  std::string device;
  std::int64_t threads;
  int ranks;
};

/// The report, as JSON.
std::string report_text(const RunFacts& facts, const std::vector<StepReport>& steps);

/// Writes directly, with no rename, so the path may be a device. The caller has checked that the
/// file may be replaced. Throws ResourceError.
void write_text(const std::filesystem::path& path, const std::string& content);

}  // namespace strew::detail
