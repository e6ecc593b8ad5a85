#include "framework/app/history.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <utility>

#include "framework/io/files/replace.hpp"
#include "framework/io/files/utf8.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

void check_name(const std::string& name) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (name.empty() || valid_utf8(name) != name || std::any_of(name.begin(), name.end(), is_control))
    reject("'", name, "' cannot name a column of the history: it must be printable UTF-8");
  if (name.find_first_of("=+-@") == 0)
    reject("'", name, "' cannot name a column of the history: spreadsheets take it for a formula");
  if (name == "loop" || name == "step") reject("the history has a column '", name, "' of its own");
}

/// The shortest text that round-trips. A NaN's sign is dropped, as it differs between processors.
std::string digits_of(double value) {
  char buffer[32];
  if (std::isnan(value)) return "nan";
  return {buffer, std::to_chars(std::begin(buffer), std::end(buffer), value).ptr};
}

/// Accepts the CRLF and byte order mark of spreadsheets. Returns false for a truncated last line.
bool read_line(std::istream& in, std::string& line) {
  if (!std::getline(in, line).good()) return false;
  if (line.ends_with('\r')) line.pop_back();
  if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  return true;
}

/// Adds or drops empty fields at the end of a line of numbers.
void fit_to_columns(std::string& line, std::size_t columns) {
  line.erase(line.find_last_not_of(',') + 1);
  const auto fields = static_cast<std::size_t>(std::count(line.begin(), line.end(), ',')) + 1;
  line.append(columns - std::min(fields, columns), ',');
}

}  // namespace

void History::record(const std::string& name, double value) {
  if (std::find(extent_.names.begin(), extent_.names.end(), name) == extent_.names.end())
    check_name(name);
  if (std::any_of(recorded_.begin(), recorded_.end(), [&](auto& one) { return one.first == name; }))
    reject("'", name, "' is recorded twice in one step");
  recorded_.emplace_back(name, value);
}

std::string History::heading() const {
  std::string line = "loop,step";
  for (const std::string& name : extent_.names) {
    const bool needs_quotes = name.find_first_of(",\"") != std::string::npos;
    line += ',' + (needs_quotes ? text(std::quoted(name, '"', '"')) : name);
  }
  return line;
}

void History::rewrite(const std::string& earlier_heading) {
  if (file_.empty()) file_ = path_();
  std::ifstream earlier(file_);
  std::string line;
  const bool is_same_file =
      read_line(earlier, line) && (line + ',').starts_with(earlier_heading + ',');
  // Keep an unrecognised file under another name: it may be this run's history, reformatted.
  if (std::error_code ignored; !is_same_file && file_size(file_, ignored) > 0) {
    std::filesystem::path aside = file_.string() + ".unrecognised";
    for (int n = 2; exists(aside, ignored); ++n) aside = text(file_.string(), ".unrecognised.", n);
    std::filesystem::rename(file_, aside, ignored);
  }
  std::int64_t kept = 0;
  replace_with_text(file_, [&](std::ostream& copy) {
    copy << heading() << '\n';
    for (; is_same_file && kept < extent_.lines && read_line(earlier, line); ++kept) {
      fit_to_columns(line, extent_.names.size() + 2);
      copy << line << '\n';
    }
  });
  extent_.lines = kept;
  out_ = std::ofstream(file_, std::ios::app);
}

std::int64_t History::end_step(std::int64_t loop, std::int64_t step, bool is_repeated) {
  const auto recorded = std::exchange(recorded_, {});
  if (recorded.empty() || is_repeated) return 0;
  std::vector<std::string>& names = extent_.names;
  std::vector<std::string> fields(names.size());
  std::optional<std::string> earlier_heading;
  std::string all;
  for (const auto& [name, value] : recorded) {
    const auto column = std::find(names.begin(), names.end(), name) - names.begin();
    if (column == std::ssize(names)) {
      if (!earlier_heading) earlier_heading = heading();
      names.push_back(name);
      fields.emplace_back();
    }
    all += name + (fields.data()[column] = digits_of(value));
  }
  if (path_) {
    if (earlier_heading) rewrite(*earlier_heading);
    std::string line = std::to_string(loop) + ',' + std::to_string(step);
    for (const std::string& field : fields) line += ',' + field;
    if (!(out_ << line + '\n' << std::flush))
      refuse_to_write(file_, {errno, std::generic_category()});
    ++extent_.lines;
  }
  return static_cast<std::int64_t>(std::hash<std::string>{}(all));
}

HistoryExtent History::sync() {
  if (file_.empty()) return extent_;
  // A file that the user has moved away must not make the checkpoint fail.
  const std::error_code error = flush_to_disk(file_);
  if (error && error != std::errc::no_such_file_or_directory) refuse_to_write(file_, error);
  return extent_;
}

bool History::cut_back(const HistoryExtent& kept) {
  extent_ = kept;
  if (!path_ || kept.names.empty()) return true;
  rewrite(heading());
  return extent_.lines == kept.lines;
}

}  // namespace strew::detail
