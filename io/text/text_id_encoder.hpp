#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/name_dictionary.hpp"
#include "io/read_graph.hpp"
#include "io/vertex_ids.hpp"

namespace hubwire {

/// How a block stores its ids, from the most specific form to the most general.
enum class IdEncoding : std::uint8_t {
  /// The integer itself, in two's complement.
  word,
  /// An index into IdDictionaries::uuids.
  uuid,
  /// An index into IdDictionaries::strings.
  string,
};

/// What a list of ids in one block holds. `has_negative` and `has_large` are never both set.
struct IdListType {
  IdEncoding encoding = IdEncoding::word;
  bool has_negative = false;
  /// A word of at least 2^63.
  bool has_large = false;
};

/// Shared by a rank's threads. Each block is parsed in the most specific encoding that no block
/// has ruled out yet, and unify_ids() converts those that were too specific.
struct IdDictionaries {
  IdDictionaries(int thread_count, IdKind ids)
      : uuids(thread_count),
        strings(thread_count),
        encoding(ids == IdKind::name ? IdEncoding::string : IdEncoding::word) {}

  NameDictionary uuids;
  NameDictionary strings;
  std::atomic<IdEncoding> encoding;
  /// The id that first ruled out words; written only by the thread that found it.
  std::string first_name;
};

/// IdDictionaries::encoding has changed, and the block must be parsed again.
struct IdEncodingChanged {};

/// Converts the ids of one block to 64-bit values, in order. Each thread has its own.
class TextIdEncoder {
 public:
  TextIdEncoder(IdDictionaries& dictionaries, const ReadOptions& options)
      : dictionaries_(dictionaries), ids_(options.ids), is_bipartite_(options.bipartite) {}

  /// Starts a block with capacity for `capacity` ids.
  void reset(IdEncoding encoding, std::size_t capacity);

  const IdListType& get_type() const { return type_; }

  /// `id` must stay valid until flush(). Throws IdEncodingChanged, or ParseError without a
  /// position.
  void add_id(std::string_view id, Side side);
  /// The same for an integer that the text spells in another notation.
  void add_integer(std::int64_t id, Side side);
  /// Requires IdEncoding::word.
  void add_word(std::uint64_t word) {
    if (size_ == values_.size()) reserve(1);
    values_[size_++] = word;
  }
  /// Requires another encoding. `id` is valid UTF-8.
  void add_name(std::string_view id, Side side) {
    if (type_.encoding != IdEncoding::string || is_bipartite_) return add_copied_key(id, side);
    batch_.push_back(id);
    if (batch_.size() == NameDictionary::kBatch) flush();
  }

  const std::uint64_t* get_values() const { return values_.data(); }
  /// For loops that write words directly, within the capacity given to reset().
  std::uint64_t* get_tail() { return values_.data() + size_; }
  void set_tail(const std::uint64_t* tail) { size_ = tail - values_.data(); }

  /// Looks up the pending names, and returns all values of the block so far.
  std::span<const std::uint64_t> flush();
  /// The type of the ids, after flush(). `may_have_large` is false if all are known to fit 32 bits.
  IdListType finish(bool may_have_large);

 private:
  void reserve(std::size_t count);
  void add_signed_word(std::uint64_t word, bool is_negative, std::string_view id);
  void add_copied_key(std::string_view id, Side side);
  bool has_large_word() const;
  [[noreturn]] void change_encoding(std::string_view id);

  IdDictionaries& dictionaries_;
  IdKind ids_;
  bool is_bipartite_;
  IdListType type_;
  Array<std::uint64_t> values_;
  std::size_t size_ = 0;
  /// The pending names: views of the text, or else copies in `key_bytes_`.
  std::vector<std::string_view> batch_;
  std::string key_bytes_;
  std::vector<std::size_t> key_ends_;
  /// Holds the text of add_integer() until flush().
  std::deque<std::string> formatted_ids_;
};

}  // namespace hubwire
