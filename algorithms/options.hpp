#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hubwire {

/// The alternatives after the first are parallel to OptionType.
using OptionValue = std::variant<std::monostate, bool, std::uint64_t, double, std::string>;

enum class OptionType : std::uint8_t { flag, count, real, choice };

/// Declares `--name` on the command line, and the Python keyword with underscores for hyphens.
struct OptionSpec {
  std::string_view name;
  OptionType type = OptionType::flag;
  std::string_view help;
  /// In command-line syntax. If it is empty, the option stays unset unless the user gives it.
  std::string_view default_value;
  double min = 0;
  double max = std::numeric_limits<double>::infinity();
  bool is_min_exclusive = false;
  bool is_required = false;
  std::vector<std::string_view> choices;
  /// An option that must not be given together with this one.
  std::string_view excludes;

  /// Throws InputError if `text` is not of this option's type or is out of its range.
  OptionValue parse(std::string_view text) const;
};

/// `--iterations`.
OptionSpec make_iterations_option(std::string_view default_value = {});
/// `--top`, for an algorithm that returns only the candidates for each source's best rows.
OptionSpec make_top_option(std::string_view default_value = {});
/// `--seed`, for randomised algorithms.
OptionSpec make_seed_option();

/// The options of a run.
struct Parameters {
  /// External ids.
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  /// The external ids of each pair's source and target, alternating.
  std::vector<std::string> pairs;
  bool weighted = false;
  /// The options that the user gave, by name and in command-line syntax. A set flag is "true".
  std::map<std::string, std::string, std::less<>> options;
  /// Filled by bind_parameters(): the parsed `options`, and the defaults of the others.
  std::map<std::string, OptionValue, std::less<>> values;

  bool has_value(std::string_view name) const { return values.contains(name); }
  bool get_flag(std::string_view name) const { return has_value(name) && get<bool>(name); }
  std::uint64_t get_count(std::string_view name) const { return get<std::uint64_t>(name); }
  std::optional<std::uint64_t> find_count(std::string_view name) const {
    return has_value(name) ? std::optional(get_count(name)) : std::nullopt;
  }
  double get_real(std::string_view name) const { return get<double>(name); }
  const std::string& get_choice(std::string_view name) const { return get<std::string>(name); }

 private:
  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(values.at(std::string(name)));
  }
};

/// `value` in command-line syntax, in one canonical spelling.
std::string format_option_value(const OptionValue& value);

}  // namespace hubwire
