#include "io/table/column_names.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

namespace hubwire {
namespace {

using Strength = EndpointPair::Strength;

constexpr std::string_view kSourceWords = "source src from";
constexpr std::string_view kTargetWords = "target dst to dest destination tgt";
constexpr std::string_view kIdSuffixWords = "id ids node vertex idx index key no";
constexpr std::string_view kMeasureWords =
    "weight weights w wt value amount cost distance dist length len km miles meters metres minutes "
    "min mins seconds hours duration count freq frequency score rating capacity flow probability "
    "prob similarity strength price volume confidence latency delay";
constexpr std::string_view kPersonWords =
    "user customer person author actor member reviewer student patient client visitor employee "
    "player viewer reader listener developer director investor shopper voter";
constexpr std::string_view kItemWords =
    "item product movie film book isbn asin song track album artist tag business venue poi "
    "course game app anime recipe video article paper post comment forum group club team project "
    "repo company organisation organization category genre hashtag keyword document doc word term "
    "drug disease gene merchant store shop restaurant hotel event order place location device ad "
    "sku question skill playlist";
// Roles of a vertex of the same type as the other endpoint.
constexpr std::string_view kRoleWords =
    "parent child friend follower followee followed following follows cited citing cites reference "
    "referenced ref related similar other next previous prev manager boss supervisor mentor "
    "advisor neighbor neighbour contact peer partner spouse buddy sender receiver recipient "
    "referrer referred inviter invitee reply replied mention mentioned retweet retweeted trusted "
    "trustee blocked coauthor collaborator colleague connection linked duplicate match matched "
    "prerequisite dependency opponent winner loser source target src dst from to node vertex "
    "father mother sibling successor predecessor leader owner original";
constexpr std::string_view kVertexWords =
    "id node vertex protein gene user person account acct address addr ip host airport station "
    "stop page url domain interactor entity character subreddit wallet package";

struct RolePair {
  std::string_view source_words;
  std::string_view target_words;
  Strength strength;
  /// False if conventions differ on the direction, so the column order decides.
  bool is_ordered = true;
};

constexpr std::array kRolePairs = {
    RolePair{"source src from", "target dst to dest destination tgt", Strength::specific},
    RolePair{"origin orig", "dest destination", Strength::specific},
    RolePair{"sender", "receiver recipient", Strength::specific},
    RolePair{"payer originator", "payee beneficiary", Strength::specific},
    RolePair{"caller", "callee", Strength::specific},
    RolePair{"follower", "followee followed", Strength::specific},
    RolePair{"citing", "cited", Strength::specific},
    RolePair{"subject", "object", Strength::specific},
    RolePair{"regulator tf", "target", Strength::specific},
    RolePair{"parent", "child", Strength::specific, false},
    RolePair{"head", "tail", Strength::specific, false},
    RolePair{"u", "v", Strength::specific},
    RolePair{"i", "j", Strength::specific},
    RolePair{"start init", "end term", Strength::generic},
    RolePair{"row", "col column", Strength::generic},
    RolePair{"left l", "right r", Strength::generic, false},
    RolePair{"1", "2", Strength::generic, false},
    RolePair{"a", "b", Strength::generic, false},
};

bool is_name_word_byte(char c) { return absl::ascii_isalnum(c) || (c & 0x80) != 0; }

std::vector<std::string> split_name_words(std::string_view text) {
  std::vector<std::string> words;
  char previous = ' ';
  for (const char c : text) {
    if (is_name_word_byte(c)) {
      if (!is_name_word_byte(previous) || absl::ascii_isdigit(c) != absl::ascii_isdigit(previous) ||
          (absl::ascii_isupper(c) && absl::ascii_islower(previous))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    previous = c;
  }
  return words;
}

std::string_view remove_id_suffixes(std::string_view key) {
  for (const std::string_view suffix : {"id", "node", "vertex"}) {
    if (key.ends_with(suffix)) key.remove_suffix(suffix.size());
  }
  return key;
}

NameClass classify_name(std::string_view text, const ColumnName& name) {
  if (name.words.empty()) return NameClass::row_index;
  const std::string_view key = name.key;
  const std::string_view first = name.words.front();
  const std::string_view last = name.words.back();
  const std::string_view stem = remove_id_suffixes(key);
  // "start" and "end" alone are as often times. APOC writes "_start".
  const bool is_qualified = stem != key || text.starts_with('_');
  if (is_word_in(stem, kSourceWords) || (is_qualified && stem == "start")) return NameClass::source;
  if (is_word_in(stem, kTargetWords) || (is_qualified && stem == "end")) return NameClass::target;
  if (is_word_in(key, "weight weights value edgeweight")) return NameClass::weight;
  if (first == "unnamed" || key.starts_with("indexlevel") || text.starts_with("...") ||
      is_word_in(key, "index idx level0 rowid rownum rownumber rowname rownames rowindex")) {
    return NameClass::row_index;
  }
  if (is_word_in(key, "id key uuid guid no nr")) return NameClass::bare_id;
  if (key == "eid" ||
      (key.ends_with("id") &&
       is_word_in(stem,
                  "edge link rel relation relationship arc tx txn trans transaction transfer "
                  "payment record interaction trip ride call"))) {
    return NameClass::row_id;
  }
  if (is_word_in(last,
                 "timestamp ts date datetime day month year week epoch unixtime at created "
                 "updated modified since") ||
      is_word_in(first, "timestamp date datetime") || is_word_in(key, "unixts createdutc")) {
    return NameClass::timestamp;
  }
  if (last == "time" || is_word_in(key, "t timestep step snapshot")) {
    return is_word_in(first, "travel transit trip flight drive driving walk walking run free air")
               ? NameClass::measure
               : NameClass::time;
  }
  if (is_word_in(last, "type label relation relationship predicate interaction kind class layer")) {
    return NameClass::category;
  }
  return is_word_in(last, kMeasureWords) ? NameClass::measure : NameClass::unknown;
}

// The other words of a name that contains one of `role_words`, each followed by a space.
std::optional<std::string> remove_role_word(const ColumnName& name, std::string_view role_words) {
  const auto role = std::ranges::find_if(
      name.words, [&](const std::string& word) { return is_word_in(word, role_words); });
  if (role == name.words.end()) return std::nullopt;
  std::string stem;
  for (auto word = name.words.begin(); word != name.words.end(); ++word) {
    if (word != role) stem.append(*word).append(" ");
  }
  return stem;
}

Strength get_pair_strength(const RolePair& roles, std::string_view stem) {
  const std::vector<std::string> words = split_name_words(stem);
  if (words.empty()) return roles.strength;
  const bool names_vertex = is_word_in(words.back(), kVertexWords) ||
                            (words.back() == "name" && roles.strength == Strength::specific);
  return names_vertex ? Strength::specific : Strength::generic;
}

void append_role_pairs(std::span<const ColumnName> names, const RolePair& roles,
                       std::vector<EndpointPair>& pairs) {
  std::map<std::string, std::size_t> target_by_stem;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (auto stem = remove_role_word(names[index], roles.target_words)) {
      target_by_stem.emplace(std::move(*stem), index);
    }
  }
  for (std::size_t source = 0; source < names.size() && !target_by_stem.empty(); ++source) {
    const std::optional<std::string> stem = remove_role_word(names[source], roles.source_words);
    const auto match = stem ? target_by_stem.find(*stem) : target_by_stem.end();
    if (match == target_by_stem.end() || match->second == source) continue;
    EndpointPair pair{source, match->second, get_pair_strength(roles, *stem)};
    if (!roles.is_ordered && pair.source > pair.target) std::swap(pair.source, pair.target);
    if (names[source].name_class == NameClass::source &&
        names[match->second].name_class == NameClass::target) {
      pair.strength = Strength::standard;
    }
    pairs.push_back(pair);
  }
}

// The entity type in "movieId", "user_id", "userid" or "item".
std::string_view get_entity_word(const ColumnName& name) {
  for (std::size_t index = name.words.size(); index-- > 0;) {
    std::string_view word = name.words[index];
    if (is_word_in(word, kIdSuffixWords) || absl::ascii_isdigit(word[0])) continue;
    if (word.size() > 4 && word.ends_with("id")) word.remove_suffix(2);
    return word;
  }
  return {};
}

}  // namespace

bool is_word_in(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (std::size_t begin = words.find(word); begin != std::string_view::npos;
       begin = words.find(word, begin + 1)) {
    const std::size_t end = begin + word.size();
    if ((begin == 0 || words[begin - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
      return true;
    }
  }
  return false;
}

ColumnName::ColumnName(std::string_view text) {
  // Neo4j and Neptune append an id space or a data type: ":START_ID(Person)", "weight:double".
  if (const std::size_t open = text.find("_ID("); open != std::string_view::npos) {
    id_space = text.substr(open + 4);
    text = text.substr(0, open + 3);
  } else if (text.ends_with(".id") && absl::ascii_isupper(text.front())) {
    id_space = text.substr(0, text.find_first_of(".0123456789"));
  }
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const std::string suffix = absl::AsciiStrToLower(std::string(text.substr(colon + 1)));
    if (is_word_in(suffix, "start_id end_id type")) {
      text = text.substr(colon);
    } else if (is_word_in(suffix, "int long short byte float double string boolean bool")) {
      text = text.substr(0, colon);
    }
  }
  words = split_name_words(text);
  for (const std::string& word : words) key += word;
  name_class = classify_name(text, *this);
  // "Source.id" names a role, not an entity type.
  if (text.ends_with(".id") && !words.empty() && is_word_in(words[0], kRoleWords)) id_space.clear();
}

std::vector<EndpointPair> find_endpoint_pairs(std::span<const ColumnName> names) {
  std::vector<EndpointPair> pairs;
  for (const RolePair& roles : kRolePairs) append_role_pairs(names, roles, pairs);
  // Standard names pair up even if their suffixes differ, as in "source" and "target_id".
  const auto find_class = [&](NameClass name_class) -> std::size_t {
    return std::ranges::find(names, name_class, &ColumnName::name_class) - names.begin();
  };
  const EndpointPair standard{find_class(NameClass::source), find_class(NameClass::target),
                              Strength::standard};
  if (standard.source < names.size() && standard.target < names.size() &&
      std::ranges::count(pairs, Strength::standard, &EndpointPair::strength) == 0) {
    pairs.push_back(standard);
  }
  std::ranges::stable_sort(pairs, {}, &EndpointPair::source);
  return pairs;
}

bool names_two_id_spaces(const ColumnName& source, const ColumnName& target) {
  if (!source.id_space.empty() && !target.id_space.empty()) {
    return source.id_space != target.id_space;
  }
  const std::string_view left = get_entity_word(source);
  const std::string_view right = get_entity_word(target);
  const auto has_role_word = [](const ColumnName& name) {
    return std::ranges::any_of(name.words, [](auto& word) { return is_word_in(word, kRoleWords); });
  };
  if (left.empty() || right.empty() || left == right) return false;
  const int person_count = (is_word_in(left, kPersonWords) ? 1 : 0) +  //
                           (is_word_in(right, kPersonWords) ? 1 : 0);
  const int item_count = (is_word_in(left, kItemWords) ? 1 : 0) +  //
                         (is_word_in(right, kItemWords) ? 1 : 0);
  if (person_count + item_count == 2) return item_count > 0;
  return person_count + item_count == 1 && source.key.ends_with("id") &&
         target.key.ends_with("id") && !has_role_word(source) && !has_role_word(target);
}

bool has_standard_endpoint_names(std::span<const std::string> fields) {
  const auto has_class = [&](NameClass name_class) {
    return std::ranges::any_of(fields, [&](const std::string& field) {
      return ColumnName(field).name_class == name_class;
    });
  };
  return has_class(NameClass::source) && has_class(NameClass::target);
}

bool has_known_endpoint_names(std::span<const std::string> fields) {
  const std::vector<ColumnName> names(fields.begin(), fields.end());
  return std::ranges::any_of(find_endpoint_pairs(names), [](const EndpointPair& pair) {
    return pair.strength != Strength::generic;
  });
}

bool is_vertex_column_name(const ColumnName& name) {
  return is_word_in(name.key,
                    "id ids vertex vertices vertexid node nodes nodeid name source sources");
}

}  // namespace hubwire
