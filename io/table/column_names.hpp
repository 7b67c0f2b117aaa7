#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What the column names of common tools and datasets mean.

namespace hubwire {

enum class NameClass : std::uint8_t {
  unknown,
  /// source, src, from; optionally followed by id, node or vertex.
  source,
  target,
  weight,
  /// A quantity that is a plausible weight: km, amount, score.
  measure,
  /// A frame's row index.
  row_index,
  /// edge_id, txn_id: identifies the row.
  row_id,
  /// Just "id": identifies the row, or is an endpoint as in "id,parent".
  bare_id,
  timestamp,
  /// Just "time": a timestamp or a duration.
  time,
  /// type, label, relation.
  category,
};

/// A column name, split into lower-case words at punctuation, digits and camel-case boundaries.
struct ColumnName {
  explicit ColumnName(std::string_view text);

  std::vector<std::string> words;
  /// The words concatenated.
  std::string key;
  /// The entity type that Neo4j's ":START_ID(Person)" or LDBC's "Person.id" declares.
  std::string id_space;
  NameClass name_class = NameClass::unknown;
};

/// Two columns whose names mark them as an edge's endpoints.
struct EndpointPair {
  enum class Strength : std::uint8_t {
    /// source and target, from and to, :START_ID and :END_ID.
    standard,
    /// payer and payee, node1 and node2, from_account and to_account.
    specific,
    /// start and end, x1 and x2: endpoints only if they are the leading columns.
    generic,
  };

  std::size_t source;
  std::size_t target;
  Strength strength;
};

/// In order of the source column.
std::vector<EndpointPair> find_endpoint_pairs(std::span<const ColumnName> names);

/// Whether the names denote different entity types, as user_id and item_id do.
bool names_two_id_spaces(const ColumnName& source, const ColumnName& target);

/// Whether `fields` has the standard names of both endpoints, and so cannot be an edge.
bool has_standard_endpoint_names(std::span<const std::string> fields);

/// Whether `fields` has the names of an endpoint pair of any strength but `generic`.
bool has_known_endpoint_names(std::span<const std::string> fields);

/// id, vertex, node, name and their variants.
bool is_vertex_column_name(const ColumnName& name);

/// Whether `word` is one of the space-separated `words`.
bool is_word_in(std::string_view word, std::string_view words);

}  // namespace hubwire
