#include "framework/app/parameters.hpp"

#include <charconv>
#include <cmath>
#include <iomanip>
#include <regex>

#include "framework/io/files/utf8.hpp"
#include "framework/program/settings/flags.hpp"
#include "framework/program/settings/toml_parsing.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

/// The shortest text that reads back as the same number.
std::string shortest(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

std::string toml_string(const std::string& content) {
  const toml::value<std::string> value(valid_utf8(content));
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

void check_limits(const std::string& flag, double value, const app::Limits& limits) {
  const auto refuse = [&](const char* relation, double limit) {
    throw CLI::ValidationError(flag,
                               text(std::setprecision(17), "it must be ", relation, ' ', limit));
  };
  if (!std::isfinite(value)) throw CLI::ValidationError(flag, "it must be finite");
  if (value <= limits.above) refuse("above", limits.above);
  if (value < limits.least) refuse("at least", limits.least);
  if (value > limits.most) refuse("at most", limits.most);
}

/// An integer as plain digits, if it is written like 007 or 1e3.
std::string as_digits(const std::string& given) {
  const char* const end = given.c_str() + given.size();
  double number = 0;
  const auto [stop, error] = std::from_chars(given.c_str(), end, number);
  const auto whole = error == std::errc{} && stop == end ? as_integer(number) : std::nullopt;
  return whole ? text(*whole) : given;
}

template <class Number>
void declare_number(CLI::App& flags, const Parameter& parameter, Number& value) {
  const std::string flag = "--" + parameter.name;
  // CLI11 would round a float twice, and silently clamp an integer that is too large.
  const auto set = [&value, flag, limits = parameter.limits](const std::string& given) {
    const char* const end = given.c_str() + given.size();
    const char* const start = given.c_str() + (given.starts_with('+') ? 1 : 0);
    const auto [stop, error] = std::from_chars(start, end, value);
    if (error == std::errc::result_out_of_range)
      throw CLI::ValidationError(flag, text(given, " is out of range"));
    if (error != std::errc{} || stop != end) {
      throw CLI::ValidationError(
          flag, text("'", given, "' is no ", std::is_integral_v<Number> ? "integer" : "number"));
    }
    check_limits(flag, static_cast<double>(value), limits);
  };
  flags.add_option_function<std::string>(flag, set, parameter.help)
      ->type_name(std::is_integral_v<Number> ? "N" : "X")
      ->transform([](const std::string& given) {
        return std::is_integral_v<Number> ? as_digits(given) : given;
      })
      ->check(refuse_empty)
      ->default_str(text(value));
}

void declare_order(CLI::App& flags, const Parameter& parameter, Order& value) {
  std::map<std::string, Order> orders;
  for (const std::string_view name : names_of(value))
    orders.emplace(name, static_cast<Order>(orders.size()));
  flags
      .add_option_function<std::string>(
          "--" + parameter.name,
          [&value, orders](const std::string& name) { value = orders.at(name); }, parameter.help)
      ->transform(CLI::IsMember(orders, CLI::ignore_case))
      ->default_str(std::string(name_of(value)));
}

/// The value of a key, as it would follow its flag.
std::string as_flag_value(const Field& field, const Parameter& parameter,
                          const std::filesystem::path& folder) {
  const auto& value = parameter.value;
  if (std::holds_alternative<bool*>(value)) return field.boolean() ? "true" : "false";
  if (std::holds_alternative<double*>(value)) return shortest(field.real());
  if (std::holds_alternative<std::string*>(value) || std::holds_alternative<Order*>(value))
    return field.string();
  if (!std::holds_alternative<app::Input*>(value)) return text(field.integer(INT64_MIN, INT64_MAX));
  DatasetSource source = DatasetSource::parse(field.string());
  if (source.dataset.empty()) return field.string();
  source.file = input_path(folder, source.file);
  return source.name();
}

std::string with_hyphens(std::string_view key) {
  std::string name(key);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

}  // namespace

void Parameters::declare_input(CLI::App& flags, const Parameter& parameter, app::Input& input) {
  input.flag_ = "--" + parameter.name;
  const auto set = [&input, flag = input.flag_](const std::string& place) {
    if (DatasetSource::parse(place).dataset.empty())
      throw CLI::ValidationError(flag, text("'", place, "' is not of the form FILE:/DATASET"));
    input.place_ = place;
  };
  flags.add_option_function<std::string>("--" + parameter.name, set, parameter.help)
      ->type_name("FILE:/DATASET");
}

void Parameters::declare_flags(CLI::App& flags) {
  defaults_ = values();
  for (const Parameter& parameter : all_) {
    const std::string flag = "--" + parameter.name;
    if (!std::regex_match(parameter.name, std::regex(R"([A-Za-z][\w-]*)")) ||
        flag.starts_with("--kokkos-") || flags.get_option_no_throw(flag) != nullptr) {
      throw DeckError(text("the program cannot have a parameter '", parameter.name,
                           "': the name is taken, or is not of letters, digits, - and _"));
    }
    const auto declare = [&]<class T>(T* value) {
      if constexpr (std::is_same_v<T, bool>) {
        flags.add_flag(flag, *value, parameter.help + (*value ? "; on, unless =false" : ""));
      } else if constexpr (std::is_same_v<T, std::string>) {
        flags.add_option(flag, *value, parameter.help)->default_str(*value);
      } else if constexpr (std::is_same_v<T, Order>) {
        declare_order(flags, parameter, *value);
      } else if constexpr (std::is_same_v<T, app::Input>) {
        declare_input(flags, parameter, *value);
      } else {
        declare_number(flags, parameter, *value);
      }
    };
    std::visit(declare, parameter.value);
  }
  for (const std::string& name : changeable_) {
    if (std::none_of(all_.begin(), all_.end(), [&](auto& known) { return known.name == name; }))
      throw DeckError(text("the program lacks the parameter '", name, "', which it lets change"));
  }
  for (const Rule& rule : rules_) {
    CLI::Option* const option = flags.get_option_no_throw("--" + rule.name);
    if (option == nullptr || flags.get_option_no_throw("--" + rule.other) == nullptr)
      throw DeckError(
          text("the program lacks the parameter '", rule.name, "' or '", rule.other, "'"));
    option->description(text(option->get_description(),
                             rule.is_needed ? "; needs --" : "; not with --", rule.other));
  }
}

void Parameters::read_file(CLI::App& flags, const std::filesystem::path& file) const {
  const toml::table table = read_toml(file);
  Names names;
  for (const Parameter& parameter : all_) names.push_back(parameter.name);
  std::set<std::string> seen;
  for (const auto& entry : table) {
    const Field field{entry.second, entry.first.str()};
    const auto parameter = std::find_if(all_.begin(), all_.end(), [&](const Parameter& known) {
      return with_hyphens(known.name) == with_hyphens(field.key);
    });
    if (field.node.is_table())
      fail(field.node, "a parameter file has no sections, such as [", field.key, "]");
    if (parameter == all_.end()) {
      const bool is_flag = flags.get_option_no_throw("--" + with_hyphens(field.key)) != nullptr;
      fail_at(entry.first.source(),
              is_flag ? text("'", field.key, "' is no parameter; give it as a flag")
                      : text("unknown parameter '", field.key, "'", suggestion(field.key, names)));
    }
    if (!seen.insert(parameter->name).second)
      fail(field.node, "'", parameter->name, "' is set twice");
    const std::string value = as_flag_value(field, *parameter, file.parent_path());
    CLI::Option* const option = flags.get_option("--" + parameter->name);
    if (option->count() > 0) continue;
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::Error& error) {
      const std::string_view why = error.what();
      fail(field.node, why.substr(why.starts_with("--") ? 2 : 0));
    }
  }
}

void Parameters::complete(CLI::App& flags, const std::filesystem::path& file) {
  if (!file.empty()) read_file(flags, file);
  for (const Rule& rule : rules_) {
    const bool has_other = flags.count("--" + rule.other) > 0;
    if (flags.count("--" + rule.name) == 0) {
      excluded_.insert(rule.name);
    } else if (has_other != rule.is_needed) {
      throw DeckError(
          text("--", rule.name, rule.is_needed ? " requires --" : " excludes --", rule.other));
    } else if (!rule.is_needed) {
      excluded_.insert(rule.other);
    }
  }
}

std::map<std::string, std::string> Parameters::values() const {
  std::map<std::string, std::string> values;
  for (const Parameter& parameter : all_) {
    const auto add = [&]<class T>(const T* value) {
      if constexpr (std::is_same_v<T, std::string>) {
        values[parameter.name] = toml_string(*value);
      } else if constexpr (std::is_same_v<T, Order>) {
        values[parameter.name] = toml_string(std::string(name_of(*value)));
      } else if constexpr (std::is_same_v<T, double>) {
        std::string& digits = values[parameter.name] = shortest(*value);
        if (digits.find_first_of(".en") == std::string::npos) digits += ".0";
      } else if constexpr (!std::is_same_v<T, app::Input>) {
        values[parameter.name] = text(std::boolalpha, *value);
      }
    };
    std::visit(add, parameter.value);
  }
  return values;
}

std::map<std::string, DatasetSource> Parameters::inputs() const {
  std::map<std::string, DatasetSource> inputs;
  for (const Parameter& parameter : all_) {
    if (const auto* const input = std::get_if<app::Input*>(&parameter.value); input && **input)
      inputs[parameter.name] = DatasetSource::parse((*input)->place());
  }
  return inputs;
}

std::string Parameters::as_file() const {
  auto entries = values();
  for (const auto& [name, source] : inputs())
    entries[name] = toml_string(text(escaped_path(absolute(source.file)), ':', source.dataset));
  std::string lines;
  for (const auto& [name, value] : entries)
    lines += text(excluded_.contains(name) ? "# " : "", name, " = ", value, '\n');
  return lines;
}

}  // namespace strew::detail
