#include "job/commands/describe_algorithms.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "algorithms/registry.hpp"

namespace hubwire {
namespace {

template <class Enum>
const char* get_enum_name(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<std::size_t>(value)];
}

nlohmann::ordered_json describe_option(const OptionSpec& option) {
  nlohmann::ordered_json default_value;
  if (!option.default_value.empty()) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (!std::is_same_v<T, std::monostate>) default_value = value;
        },
        option.parse(option.default_value));
  }
  return {{"name", option.name},
          {"type", get_enum_name(option.type, {"flag", "count", "real", "choice"})},
          {"help", option.help},
          {"default", default_value},
          {"excludes", option.excludes},
          {"required", option.is_required},
          {"choices", option.choices}};
}

}  // namespace

std::string describe_algorithms() {
  const auto get_use_name = [](Use use) {
    return get_enum_name(use, {"never", "if_given", "always", "if_named"});
  };
  auto list = nlohmann::ordered_json::array();
  for (const AlgorithmSpec& algorithm : get_algorithms()) {
    auto options = nlohmann::ordered_json::array();
    for (const OptionSpec& option : algorithm.options) options.push_back(describe_option(option));
    auto columns = nlohmann::ordered_json::array();
    for (const ColumnSpec& column : algorithm.columns) columns.push_back(column.name);
    list.push_back({{"name", algorithm.name},
                    {"summary", algorithm.summary},
                    {"sources", get_use_name(algorithm.sources)},
                    {"targets", get_use_name(algorithm.targets)},
                    {"pairs", get_use_name(algorithm.pairs)},
                    {"weights", get_use_name(algorithm.weights)},
                    {"options", options},
                    {"row_key", get_enum_name(algorithm.row_key,
                                              {"vertex", "edge", "pair", "step", "position"})},
                    {"single_pass", algorithm.is_single_pass},
                    {"columns", columns}});
  }
  return list.dump(2) + '\n';
}

}  // namespace hubwire
