#include "framework/batch/resume/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

std::string journal_line(const FinishedStep& step) {
  nlohmann::json results = nlohmann::json::object();
  for (const auto& [name, result] : step.results) {
    results[name] = {{"file", result.file.filename().string()},
                     {"offset", result.offset},
                     {"dtype", name_of(result.dtype)},
                     {"shape", std::vector<int64_t>(result.shape.begin(), result.shape.end())},
                     {"checksum", result.checksum}};
  }
  nlohmann::json inputs = nlohmann::json::array();
  for (const InputStamp& input : step.inputs.value_or(std::vector<InputStamp>{})) {
    inputs.push_back({{"name", input.name},
                      {"sizes", input.sizes},
                      {"modified", input.modification_times},
                      {"changed", input.change_times}});
  }
  const StepReport& report = step.report;
  const nlohmann::json line{{"format", journal_format_version},
                            {"step", report.name},
                            {"fingerprint", step.fingerprint},
                            {"results", results},
                            {"inputs", inputs},
                            {"stops", step.stops},
                            {"op", report.op},
                            {"mismatch", report.error},
                            {"has_expect", report.has_expect},
                            {"seconds", report.seconds.value_or(0)},
                            {"bytes_moved", report.bytes_moved},
                            {"shapes", report.shapes},
                            {"strategy", report.strategy},
                            {"policy", report.policy},
                            {"reason", report.reason},
                            {"ranks", report.ranks}};
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

RawResult result_in(const nlohmann::json& entry, const std::filesystem::path& folder) {
  const auto type = type_named(entry.at("dtype").get<std::string>());
  RawResult result{folder / std::filesystem::path(entry.at("file").get<std::string>()).filename(),
                   entry.at("offset"),
                   type.value_or(DType::boolean),
                   {},
                   entry.at("checksum")};
  for (const int64_t extent : entry.at("shape")) result.shape.push_back(extent);
  if (!type || result.offset < 0 || result.offset > INT64_MAX - result.bytes())
    throw DataError("no such result");
  return result;
}

FinishedStep step_in(const nlohmann::json& line, const std::filesystem::path& folder) {
  FinishedStep step{line.at("fingerprint"), {line.at("step"), line.at("op")}};
  StepReport& report = step.report;
  report.error = line.at("mismatch");
  report.status = report.error.empty() ? Status::ok : Status::mismatch;
  report.exit_code = report.error.empty() ? ExitCode::ok : ExitCode::mismatch;
  report.has_expect = line.at("has_expect");
  report.seconds = line.at("seconds").get<double>();
  report.bytes_moved = line.at("bytes_moved");
  report.shapes = line.at("shapes");
  report.strategy = line.at("strategy");
  report.policy = line.at("policy");
  report.reason = line.at("reason");
  report.ranks = line.at("ranks");
  for (const auto& entry : line.at("results").items())
    step.results[entry.key()] = result_in(entry.value(), folder);
  step.format = line.at("format");
  if (line.contains("stops")) step.stops = line.at("stops").get<decltype(step.stops)>();
  if (!line.contains("inputs")) return step;
  auto& inputs = step.inputs.emplace();
  for (const auto& input : line.at("inputs"))
    inputs.push_back(
        {input.at("name"), input.at("sizes"), input.at("modified"), input.at("changed")});
  return step;
}

}  // namespace

FinishedSteps parse_journal(const std::string& lines, const std::filesystem::path& folder) {
  FinishedSteps steps;
  std::istringstream in(lines);
  for (std::string line; std::getline(in, line);) {
    if (line.empty()) continue;
    try {
      const auto entry = nlohmann::json::parse(line);
      if (entry.at("format") == 1 || entry.at("format") == journal_format_version)
        steps[entry.at("step")] = step_in(entry, folder);
    } catch (const nlohmann::json::exception&) {  // its step is computed again
    } catch (const Error&) {
    }
  }
  return steps;
}

Journal::Journal(const std::filesystem::path& folder, const std::filesystem::path& output)
    : path_(folder / "journal") {
  constexpr int most_tries = 10;
  for (int tries = 1; !try_to_open(output); ++tries) {
    if (tries == most_tries) fail();
  }
}

/// A run that is just ending may remove the folder or the file at any moment.
bool Journal::try_to_open(const std::filesystem::path& output) {
  if (mkdir(path_.parent_path().c_str(), 0777) != 0 && errno != EEXIST) return false;
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) return false;
  // Some file systems have no locks. Two runs may then damage each other's resume state, but never
  // an output file.
  is_locked_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  const bool is_taken = !is_locked_ && errno == EWOULDBLOCK;
  struct stat opened {};
  struct stat named {};
  if (!is_taken && fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino) {
    return true;
  }
  close(descriptor_);
  if (is_taken)
    throw DeckError(text("cannot write ", output.string(), ": another run is writing it"));
  return false;
}

Journal::~Journal() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string Journal::lines() const { return text(std::ifstream(path_).rdbuf()); }

void Journal::add(const FinishedStep& step) const {
  const std::string line = text('\n', journal_line(step), '\n');  // the last line may be cut off
  for (std::size_t done = 0; done < line.size();) {
    const ssize_t written = write(descriptor_, line.data() + done, line.size() - done);
    if (written < 0) fail();
    done += static_cast<std::size_t>(written);
  }
}

void Journal::clear() const {
  if (ftruncate(descriptor_, 0) != 0) fail();
}

/// NFS keeps a file that is unlinked while open, under another name. But closing it ends the lock,
/// so it first moves to where no other run looks for it.
void Journal::remove() {
  const std::string ended = path_.string() + ".ended";
  rename(path_.c_str(), ended.c_str());
  close(std::exchange(descriptor_, -1));
  unlink(ended.c_str());
  rmdir(path_.parent_path().c_str());
}

void Journal::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw ResourceError(text("cannot write ", path_.string(), ": ", cause));
}

}  // namespace strew::detail
