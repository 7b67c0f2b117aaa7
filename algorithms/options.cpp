#include "algorithms/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

template <class Number>
Number parse_number(const OptionSpec& option, std::string_view text, std::string_view type_name) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  const auto value = static_cast<double>(number);
  if (parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(value) &&
      (option.is_min_exclusive ? value > option.min : value >= option.min) && value <= option.max) {
    return number;
  }
  std::string range = fmt::format(
      option.is_min_exclusive ? fmt::runtime(" above {}") : fmt::runtime(" of at least {}"),
      option.min);
  if (std::isfinite(option.max)) range += fmt::format(" and at most {}", option.max);
  throw InputError(
      fmt::format("--{} must be {}{}, but is {}", option.name, type_name, range, quote_text(text)));
}

}  // namespace

OptionValue OptionSpec::parse(std::string_view text) const {
  if (type == OptionType::count) return parse_number<std::uint64_t>(*this, text, "a whole number");
  if (type == OptionType::real) return parse_number<double>(*this, text, "a finite number");
  const auto allowed =
      type == OptionType::flag ? std::vector<std::string_view>{"true", "false"} : choices;
  if (std::ranges::find(allowed, text) == allowed.end()) {
    throw InputError(fmt::format("--{} must be one of {}, but is {}", name,
                                 fmt::join(allowed, ", "), quote_text(text)));
  }
  if (type == OptionType::flag) return text == "true";
  return std::string(text);
}

OptionSpec make_iterations_option(std::string_view default_value) {
  return {.name = "iterations",
          .type = OptionType::count,
          .help = "Run exactly this many iterations",
          .default_value = default_value,
          .max = 1e9};
}

OptionSpec make_top_option(std::string_view default_value) {
  return {.name = "top",
          .type = OptionType::count,
          .help = "Keep the rows with the largest values, for each source if rows are pairs",
          .default_value = default_value,
          .min = 1};
}

OptionSpec make_seed_option() {
  return {.name = "seed",
          .type = OptionType::count,
          .help = "Seed of the random choices",
          .default_value = "0"};
}

std::string format_option_value(const OptionValue& value) {
  return std::visit(
      []<class T>(const T& alternative) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return {};
        } else {
          return fmt::to_string(alternative);
        }
      },
      value);
}

}  // namespace hubwire
