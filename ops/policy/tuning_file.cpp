#include "ops/policy/tuning_file.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <optional>

#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

using Words = std::vector<std::string>;
constexpr std::string_view signature = "strew-tuning";

Words words_in(const std::string& line) {
  std::istringstream in(line);
  return {std::istream_iterator<std::string>(in), {}};
}

std::string joined(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) line.append(line.empty() ? "" : " ").append(word);
  return line;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name") || line.starts_with("CPU part"))
      return line.substr(line.find(':') + 1);
  }
  return "cpu";
}

std::string setting_word(Knob knob, int64_t value) {
  if (knob == Knob::strategy)
    return text(name_of(knob), '=', name_of(static_cast<Strategy>(value)));
  return text(name_of(knob), '=', value);
}

Settings settings_in(std::span<const std::string> words) {
  static const auto known = [] {
    std::map<std::string, std::pair<Knob, int64_t>> settings;
    for (std::size_t number = 0; number < names_of(Knob{}).size(); ++number) {
      const auto knob = static_cast<Knob>(number);
      for (int64_t value = values_of(knob).front(); value <= values_of(knob).back(); ++value)
        settings[setting_word(knob, value)] = {knob, value};
    }
    return settings;
  }();
  Settings settings;
  for (const std::string& word : words) {
    const auto setting = known.find(word);
    if (setting == known.end()) throw ArgumentError(text('\'', word, "' is not a valid setting"));
    if (!settings.insert(setting->second).second)
      throw ArgumentError(text(name_of(setting->second.first), " is set twice"));
  }
  return settings;
}

class Parser {
 public:
  void take(const Words& words) {
    if (words.empty() || words.front().starts_with('#')) return;
    if (!is_open_) return open(words);
    if (words == Words{"end"}) {
      is_open_ = false;
      records_ = nullptr;
    } else if (words.front() == "device") {
      records_ = &file_[joined(std::span(words).subspan(1))];
    } else {
      const auto colon = std::find(words.begin(), words.end(), ":");
      if (colon == words.end()) throw ArgumentError("a record is CLASS : SETTINGS");
      if (records_ == nullptr) throw ArgumentError("no device is named before this record");
      (*records_)[joined({words.begin(), colon})] = settings_in({colon + 1, words.end()});
    }
  }

  [[nodiscard]] TuningFile finish() const {
    if (is_open_) throw ArgumentError("it is cut short, as there is no line 'end'");
    if (!has_begun_) throw ArgumentError("it is empty");
    return file_;
  }

 private:
  void open(const Words& words) {
    // A byte order mark may come before the signature.
    if (words.size() != 2 || !words.front().ends_with(signature))
      throw ArgumentError("these are no tuning records");
    if (words.back() != text(tuning_format_version)) {
      throw ArgumentError(text("its format is ", words.back(), ", and this strew reads format ",
                               tuning_format_version));
    }
    is_open_ = has_begun_ = true;
  }

  TuningFile file_;
  Records* records_ = nullptr;
  bool is_open_ = false;
  bool has_begun_ = false;
};

}  // namespace

std::string device_key(const Runtime& runtime) {
  const DeviceProfile& device = runtime.device;
  const std::string key =
      !runtime.is_on_host()
          ? text(backend, ", ", device.name, ", multiprocessors=", device.multiprocessors)
          : text(backend, ", ", processor_name(), ", threads=", runtime.threads,
                 device.is_gpu ? text(", emulating ", device.name) : "");
  return joined(words_in(key));
}

TuningFile read_tuning_file(const std::filesystem::path& path) {
  std::ifstream in(path);
  return parse_tuning_file(in, path.string());
}

TuningFile parse_tuning_file(std::istream& in, const std::string& origin) {
  Parser parser;
  int64_t number = 0;
  try {
    for (std::string line; std::getline(in, line);) {
      ++number;
      parser.take(words_in(line));
    }
    if (!in.eof()) throw ArgumentError(std::generic_category().message(errno));
    return parser.finish();
  } catch (const ArgumentError& error) {
    throw ArgumentError(text(origin, number > 0 ? text(':', number) : "", ": ", error.what()));
  }
}

std::string record_line(const std::string& problem, const Settings& settings) {
  std::string line = problem + " :";
  for (const auto& [knob, value] : settings) line.append(" ").append(setting_word(knob, value));
  return line;
}

std::string text_of(const TuningFile& file) {
  std::string lines = text(signature, ' ', tuning_format_version, '\n');
  for (const auto& [device, records] : file) {
    lines += text("device ", device, '\n');
    for (const auto& [problem, settings] : records)
      lines += text("  ", record_line(problem, settings), '\n');
  }
  return lines + "end\n";
}

Tuning& set_tuning(Runtime& runtime, Records records) {
  runtime.tuning = std::make_shared<Tuning>(Tuning{std::move(records)});
  runtime.device.tuning = runtime.tuning.get();
  return *runtime.tuning;
}

}  // namespace strew::detail

namespace strew {

std::optional<std::string> Context::use_tuning(const std::string& path) {
  runtime_->device.tuning = nullptr;
  try {
    const detail::TuningFile file = detail::read_tuning_file(path);
    const std::string device = detail::device_key(*runtime_);
    if (!file.contains(device)) {
      throw ArgumentError(
          detail::text(path, " has no records for this device (", device, ")",
                       file.empty() ? "" : ", but has for another (" + file.begin()->first + ")"));
    }
    detail::set_tuning(*runtime_, file.at(device));
    return std::nullopt;
  } catch (const ArgumentError& error) {
    return detail::text(error.what(), "; the heuristic is used");
  }
}

}  // namespace strew
