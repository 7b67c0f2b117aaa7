#include "io/table/column_resolver.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/table/column_checks.hpp"
#include "io/table/column_names.hpp"
#include "io/table/column_profile.hpp"
#include "io/table/weight_column.hpp"

namespace hubwire {
namespace {

class ColumnResolver {
 public:
  ColumnResolver(const TableSample& table, const ReadOptions& options)
      : table_(table), options_(options) {
    for (const ColumnSample& column : table.columns) {
      profiles_.emplace_back(column);
      if (table.has_header) names_.emplace_back(column.name);
    }
  }

  ResolvedColumns resolve() && {
    if (profiles_.size() < 2) {
      throw ColumnError(
          fmt::format("an edge table needs 2 columns, but this has {}", profiles_.size()));
    }
    apply_selection();
    const bool has_explicit_endpoints = source_ && target_;
    if (!has_explicit_endpoints) select_endpoints();
    result_.source = *source_;
    result_.target = *target_;
    validate_ids();
    if (!has_explicit_endpoints && !options_.bipartite) reject_two_id_spaces();
    if (table_.has_header || profiles_.size() > 2) {
      result_.assumptions.push_back(fmt::format("edges from column {} to {}",
                                                format_label(*source_), format_label(*target_)));
    }
    find_direction_column();
    if (!result_.weight && options_.columns.size() != 2) select_weight();
    if (result_.weight) {
      result_.assumptions.push_back(options_.weights == WeightUse::ignore
                                        ? "weights ignored"
                                        : "weights in column " + format_label(*result_.weight));
    }
    return std::move(result_);
  }

 private:
  using Indices = std::vector<std::size_t>;

  std::string format_label(std::size_t index) const { return format_column_label(table_, index); }

  NameClass get_class(std::size_t index) const {
    return table_.has_header ? names_[index].name_class : NameClass::unknown;
  }

  bool is_selected(std::size_t index) const {
    return index == source_ || index == target_ || index == result_.weight;
  }

  template <class Predicate>
  Indices find_unselected(const Predicate& predicate) const {
    Indices indices;
    for (std::size_t index = 0; index < profiles_.size(); ++index) {
      if (!is_selected(index) && predicate(index)) indices.push_back(index);
    }
    return indices;
  }

  Indices find_unselected_of_class(NameClass name_class) const {
    return find_unselected([&](std::size_t index) { return get_class(index) == name_class; });
  }

  [[noreturn]] void throw_ambiguous(std::size_t left, std::size_t right, const char* role) const {
    throw ColumnError(fmt::format("columns {} and {} could both be the {}; {}", format_label(left),
                                  format_label(right), role, kColumnsRemedy));
  }

  [[noreturn]] static void throw_unknown_endpoints() {
    throw ColumnError(
        fmt::format("the header does not say which columns are the endpoints; {}", kColumnsRemedy));
  }

  void apply_selection() {
    const std::vector<std::string>& selectors = options_.columns;
    if (selectors.empty()) return;
    if (selectors.size() != 2 && selectors.size() != 3) {
      throw ColumnError("--columns takes SOURCE,TARGET or SOURCE,TARGET,WEIGHT");
    }
    std::vector<std::string> header;
    for (std::size_t index = 0; index < names_.size(); ++index) {
      header.push_back(table_.columns[index].name);
    }
    const std::array roles = {&source_, &target_, &result_.weight};
    for (std::size_t role = 0; role < selectors.size(); ++role) {
      if (selectors[role].empty()) continue;
      const std::size_t index = get_column_index(selectors[role], header, profiles_.size());
      if (is_selected(index)) {
        throw ColumnError("--columns names " + quote_text(selectors[role]) + " twice");
      }
      *roles[role] = index;
    }
  }

  // A row's index or time, which is neither an endpoint nor a weight.
  bool is_row_metadata(std::size_t index) const {
    const NameClass name_class = get_class(index);
    const ColumnProfile& profile = profiles_[index];
    // R calls the row names of a table that it has written and read again X.
    const bool is_r_row_name = table_.has_header && index == 0 && profiles_.size() > 2 &&
                               table_.columns[0].name == "X" && profile.is_sequence() &&
                               names_[1].key != "y";
    return table_.columns[index].is_auxiliary || name_class == NameClass::row_index ||
           name_class == NameClass::timestamp || is_r_row_name ||
           table_.columns[index].type == ColumnType::temporal ||
           (name_class == NameClass::time && (profile.is_unix_time || profile.is_date));
  }

  // The columns that may be endpoints by position, or else the weight.
  Indices find_candidates(bool includes_ids) const {
    return find_unselected([&](std::size_t index) {
      const NameClass name_class = get_class(index);
      const bool is_id = name_class == NameClass::row_id || name_class == NameClass::bare_id;
      return !is_row_metadata(index) && name_class != NameClass::weight &&
             name_class != NameClass::time && name_class != NameClass::category &&
             (!is_id || includes_ids);
    });
  }

  bool select_named_pair() {
    using Strength = EndpointPair::Strength;
    std::vector<EndpointPair> pairs = find_endpoint_pairs(names_);
    const Indices candidates = find_candidates(false);
    const auto is_leading = [&](const EndpointPair& pair) {
      return candidates.size() >= 2 && std::min(pair.source, pair.target) == candidates[0] &&
             std::max(pair.source, pair.target) == candidates[1];
    };
    std::erase_if(pairs, [&](const EndpointPair& pair) {
      // "valid from" and "valid to" are dates. V1 and V2 are only R's default names.
      const bool is_weak = pair.strength == Strength::generic &&
                           (!is_leading(pair) || has_default_names(candidates));
      return is_weak || is_selected(pair.source) || is_selected(pair.target) ||
             (profiles_[pair.source].is_date && profiles_.size() > 3);
    });
    if (pairs.empty()) return false;
    const auto is_from_to = [&](const EndpointPair& pair) {
      return names_[pair.source].key == "from" && names_[pair.target].key == "to";
    };
    // In "from,to,source", the last is the origin of the data.
    if (const auto pair = std::ranges::find_if(pairs, is_from_to); pair != pairs.end()) {
      std::erase_if(pairs, [&, target = pair->target](const EndpointPair& other) {
        return other.target == target && !is_from_to(other);
      });
    }
    const auto get_rank = [&](const EndpointPair& pair) {
      if (pair.strength == Strength::standard) return 0;
      if (is_leading(pair)) return 1;
      return names_[pair.source].key.ends_with("id") ? 2 : 3;
    };
    std::ranges::stable_sort(pairs, {}, get_rank);
    const EndpointPair& best = pairs.front();
    for (const EndpointPair& other : pairs) {
      if (get_rank(other) == get_rank(best) && other.source != best.source) {
        throw_ambiguous(best.source, other.source, "source");
      }
    }
    source_ = best.source;
    target_ = best.target;
    if (best.strength == Strength::standard && !is_from_to(best)) reject_competing_names();
    return true;
  }

  void reject_competing_names() const {
    if (const Indices others = find_unselected_of_class(NameClass::source); !others.empty()) {
      throw_ambiguous(*source_, others[0], "source");
    }
    if (const Indices others = find_unselected_of_class(NameClass::target); !others.empty()) {
      throw_ambiguous(*target_, others[0], "target");
    }
  }

  bool has_default_names(const Indices& candidates) const {
    return candidates.size() > 2 && !names_[candidates[2]].words.empty() &&
           is_word_in(names_[candidates[2]].words.back(), "3 c");
  }

  // A single standard name, as in "gene,target".
  void select_named_endpoint(std::optional<std::size_t>& endpoint, NameClass name_class) {
    const Indices indices = find_unselected_of_class(name_class);
    if (endpoint || indices.empty()) return;
    if (indices.size() > 1) throw_ambiguous(indices[0], indices[1], "same endpoint");
    const Indices candidates = find_candidates(false);
    // In "user,friend,source", the last may be the origin of the data.
    if (!source_ && !target_ && candidates.size() > 2 && indices[0] > candidates[1]) {
      throw_unknown_endpoints();
    }
    endpoint = indices[0];
  }

  // "id" is an endpoint in "id,parent" and "id,friend,km", but not in "id,buyer,vendor".
  Indices find_positional_candidates(std::size_t missing_count) const {
    Indices candidates = find_candidates(false);
    const auto is_measure = [&](std::size_t index) {
      return get_class(index) == NameClass::measure;
    };
    const std::size_t measure_count = std::ranges::count_if(candidates, is_measure);
    const Indices ids = find_unselected_of_class(NameClass::bare_id);
    const bool is_id_repeated = !ids.empty() && !profiles_[ids[0]].is_unique();
    if (is_id_repeated || candidates.size() - measure_count < missing_count) {
      candidates = find_candidates(true);
    } else if (!ids.empty() && ids[0] < candidates[0] && missing_count == 2) {
      throw_unknown_endpoints();
    }
    // "km,home,work" has its weight first.
    std::ranges::stable_partition(candidates,
                                  [&](std::size_t index) { return !is_measure(index); });
    // The second of only two columns may be called "label" or "type".
    if (candidates.size() < missing_count && profiles_.size() == 2) {
      return find_unselected([&](std::size_t index) { return !is_row_metadata(index); });
    }
    return candidates;
  }

  bool select_around_arrow() {
    if (table_.has_header || profiles_.size() < 3 || profiles_[1].distinct_values.size() != 1) {
      return false;
    }
    const std::string_view arrow = profiles_[1].distinct_values.front();
    if (!is_word_in(arrow, "-> --> => \u2192 -- <->")) return false;
    source_ = 0;
    target_ = 2;
    arrow_column_ = 1;
    result_.directed = arrow != "--" && arrow != "<->";
    return true;
  }

  void validate_candidates(const Indices& candidates, std::size_t missing_count) const {
    if (table_.has_header && missing_count == 2 &&
        names_two_id_spaces(names_[candidates[0]], names_[candidates[1]])) {
      return;
    }
    // The measures come last.
    if (candidates.size() == missing_count ||
        get_class(candidates[missing_count]) == NameClass::measure) {
      return;
    }
    const bool has_weight = result_.weight || !find_unselected_of_class(NameClass::weight).empty();
    if (table_.has_header && candidates.size() > missing_count + (has_weight ? 0 : 1)) {
      throw_unknown_endpoints();
    }
    if (missing_count == 2) validate_positional_endpoints(table_, profiles_, candidates);
  }

  void select_endpoints() {
    if (!source_ && !target_) {
      if (select_named_pair() || select_around_arrow()) return;
      if (!table_.has_fixed_endpoints) reject_dense_matrix(table_, profiles_);
    }
    select_named_endpoint(source_, NameClass::source);
    select_named_endpoint(target_, NameClass::target);
    const std::size_t missing_count = (source_ ? 0 : 1) + (target_ ? 0 : 1);
    if (missing_count == 0) return;
    const Indices candidates = find_positional_candidates(missing_count);
    if (candidates.size() < missing_count) throw_unknown_endpoints();
    if (!table_.has_fixed_endpoints) validate_candidates(candidates, missing_count);
    is_positional_ = true;
    if (!source_) source_ = candidates.front();
    if (!target_) target_ = candidates[missing_count - 1];
  }

  void validate_ids() {
    const std::array endpoints = {*source_, *target_};
    if (options_.ids == IdKind::name) return;
    if (options_.ids == IdKind::automatic) {
      reject_fractional_ids(table_, profiles_, result_,
                            is_positional_ && profiles_.size() > 2 && profiles_[2].is_integer);
    }
    for (std::size_t side = 0; side < 2; ++side) {
      // A column that has only markers is judged by the other one.
      const bool has_values = profiles_[endpoints[side]].value_count > 0;
      const ColumnProfile& profile = profiles_[endpoints[has_values ? side : 1 - side]];
      result_.is_numeric_column[side] =
          options_.ids == IdKind::integer || profile.is_integer || profile.is_uuid;
    }
    if (options_.drop_missing || !options_.where.empty()) return;
    for (std::size_t row = 0; row < table_.columns[*source_].values.size(); ++row) {
      for (std::size_t side = 0; side < 2; ++side) {
        const ColumnSample& column = table_.columns[endpoints[side]];
        // The reader reports nulls, and the text parser reports markers, at any row.
        if (column.type != ColumnType::string || row >= column.values.size()) continue;
        const std::string& id = column.values[row];
        if (id.empty() || !is_missing_id(id, result_.is_numeric_column[side])) continue;
        throw ColumnError(
            fmt::format("the id {} in column {} marks a missing value; skip such rows "
                        "with --drop-missing, or keep it with --ids name",
                        quote_text(id), format_label(endpoints[side])),
            row);
      }
    }
  }

  void reject_two_id_spaces() const {
    const ColumnProfile& source = profiles_[*source_];
    const ColumnProfile& target = profiles_[*target_];
    const bool may_collide =
        (source.is_integer && target.is_integer) || count_common_values(source, target) > 0;
    const bool has_two_spaces = table_.has_header
                                    ? names_two_id_spaces(names_[*source_], names_[*target_])
                                    : !table_.has_fixed_endpoints && is_rating_table(profiles_);
    if (!may_collide || !has_two_spaces) return;
    throw ColumnError(fmt::format(
        "columns {} and {} look like two id spaces, in which equal ids are different vertices; use "
        "--bipartite. If they are one id space, confirm the endpoints with --columns "
        "SOURCE,TARGET[,WEIGHT]",
        format_label(*source_), format_label(*target_)));
  }

  void find_direction_column() {
    const Indices columns = find_unselected([&](std::size_t index) {
      const auto is_direction = [](std::string_view value) {
        return absl::EqualsIgnoreCase(std::string(value), "directed") ||
               absl::EqualsIgnoreCase(std::string(value), "undirected");
      };
      return table_.has_header && names_[index].key == "type" && profiles_[index].value_count > 0 &&
             std::ranges::all_of(profiles_[index].distinct_values, is_direction);
    });
    if (columns.empty()) return;
    const std::vector<std::string_view>& values = profiles_[columns[0]].distinct_values;
    const std::size_t directed_count = std::ranges::count_if(
        values, [](std::string_view value) { return value[0] == 'd' || value[0] == 'D'; });
    result_.direction_column = columns[0];
    result_.directed = directed_count > 0;
    if (directed_count > 0 && directed_count < values.size() && !options_.directed &&
        !table_.supports_mixed_direction) {
      throw ColumnError(fmt::format(
          "column {} has both Directed and Undirected; read all rows as one kind with --directed "
          "or --undirected",
          format_label(columns[0])));
    }
  }

  void select_weight() {
    const Indices named = find_unselected_of_class(NameClass::weight);
    if (named.size() > 1 && options_.weights != WeightUse::ignore) {
      throw_ambiguous(named[0], named[1], "weight");
    }
    if (!named.empty()) {
      result_.weight = named[0];
    } else if (table_.has_header) {
      result_.weight = select_unnamed_weight(
          table_, profiles_, names_,
          find_unselected([&](std::size_t index) { return !is_row_metadata(index); }),
          options_.weights);
    } else {
      const Indices remaining = find_unselected([&](std::size_t i) { return i != arrow_column_; });
      if (!remaining.empty() &&
          is_positional_weight(profiles_, remaining[0], result_, options_.weights)) {
        result_.weight = remaining[0];
      }
    }
  }

  const TableSample& table_;
  const ReadOptions& options_;
  std::vector<ColumnProfile> profiles_;
  /// Empty if the table has no header.
  std::vector<ColumnName> names_;
  std::optional<std::size_t> source_;
  std::optional<std::size_t> target_;
  std::optional<std::size_t> arrow_column_;
  bool is_positional_ = false;
  ResolvedColumns result_;
};

}  // namespace

ResolvedColumns resolve_columns(const TableSample& table, const ReadOptions& options) {
  return ColumnResolver(table, options).resolve();
}

}  // namespace hubwire
