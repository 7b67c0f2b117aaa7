#include "io/glob.hpp"

#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>

#include "io/table/arrow_module.hpp"

namespace hubwire {

std::vector<std::string> expand_braces(const std::string& pattern) {
  const std::size_t close = pattern.find('}');
  const std::size_t open = close == std::string::npos ? close : pattern.rfind('{', close);
  if (open == std::string::npos) return {pattern};
  const std::vector<std::string> choices =
      absl::StrSplit(pattern.substr(open + 1, close - open - 1), ',');
  std::vector<std::string> patterns;
  for (const std::string& choice : choices) {
    for (std::string& expanded :
         expand_braces(std::string(pattern).replace(open, close + 1 - open, choice))) {
      patterns.push_back(std::move(expanded));
    }
  }
  return patterns;
}

bool includes_object(const std::string& address, const std::string& uri) {
  const auto matches = [&](const std::string& pattern) {
    for (std::string prefix = uri; is_object_uri(prefix); prefix.resize(prefix.rfind('/'))) {
      if (prefix == pattern) return true;
      const char first_letter = prefix[prefix.rfind('/') + 1];
      if (first_letter == '.' || first_letter == '_') return false;
      if (fnmatch(pattern.c_str(), prefix.c_str(), FNM_PATHNAME) == 0) return true;
    }
    return false;
  };
  return std::ranges::any_of(expand_braces(address.substr(0, address.find_last_not_of('/') + 1)),
                             matches);
}

std::vector<std::string> list_included_objects(const std::string& address) {
  const std::size_t wildcard = address.find_first_of("*?[{");
  const std::string prefix = address.substr(
      0, wildcard == std::string::npos ? wildcard : address.rfind('/', wildcard) + 1);
  std::vector<std::string> uris = load_arrow_module().list_objects(prefix);
  std::erase_if(uris, [&](const std::string& uri) { return !includes_object(address, uri); });
  return uris;
}

}  // namespace hubwire
