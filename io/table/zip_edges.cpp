#include "io/table/zip_edges.hpp"

#include <cstddef>
#include <cstring>
#include <limits>

namespace hubwire {
namespace {

/// Two columns of `Word`, which need not be aligned.
template <class Word>
struct EndpointColumns {
  Edge<Word> load_edge(std::size_t index) const {
    Edge<Word> edge{};
    std::memcpy(&edge.source, static_cast<const char*>(sources) + index * sizeof(Word),
                sizeof(Word));
    std::memcpy(&edge.target, static_cast<const char*>(targets) + index * sizeof(Word),
                sizeof(Word));
    return edge;
  }

  /// Returns the bitwise OR of all ids.
  template <class Id>
  Word copy_to(Array<Edge<Id>>& edges) const {
    const EndpointColumns columns = *this;
    edges = Array<Edge<Id>>(count);
    Edge<Id>* const output = edges.data();
    Word all_bits = 0;
    for (std::size_t index = 0; index < columns.count; ++index) {
      const Edge<Word> edge = columns.load_edge(index);
      output[index] = {static_cast<Id>(edge.source), static_cast<Id>(edge.target)};
      all_bits |= edge.source | edge.target;
    }
    return all_bits;
  }

  /// Nothing if an id has a bit of `rejected_bits`.
  std::optional<EdgeChunk> zip(Word rejected_bits) const {
    // A few rows predict the width, which saves a pass.
    std::uint64_t all_bits = 0;
    for (std::size_t index = 0; index < count; index += count / 8 + 1) {
      all_bits |= load_edge(index).source | load_edge(index).target;
    }
    if ((all_bits & rejected_bits) != 0) return std::nullopt;
    EdgeChunk chunk;
    if (all_bits >> 32 == 0) all_bits = copy_to(chunk.narrow);
    if (all_bits >> 32 != 0) {
      chunk.narrow = {};
      all_bits = copy_to(chunk.wide);
    }
    if ((all_bits & rejected_bits) != 0) return std::nullopt;
    return chunk;
  }

  const void* sources;
  const void* targets;
  std::size_t count;
};

bool is_plain_integer_column(const BatchColumn& column) {
  return column.array != nullptr && column.type.is_integer() && column.type.index_byte_width == 0 &&
         (column.array->null_count == 0 || column.array->buffers[0] == nullptr);
}

template <class Word>
std::optional<EdgeChunk> zip_arrow_arrays(const ArrowArray& sources, const ArrowArray& targets,
                                          const RowSelection& selection) {
  const auto get_first_value = [&](const ArrowArray& array) {
    return static_cast<const char*>(array.buffers[1]) +
           (array.offset + selection.get_first_row()) * sizeof(Word);
  };
  constexpr Word kTopBit = Word{1} << (std::numeric_limits<Word>::digits - 1);
  return EndpointColumns<Word>{get_first_value(sources), get_first_value(targets), selection.size()}
      .zip(kTopBit);
}

}  // namespace

EdgeChunk zip_edge_chunk(std::span<const std::uint64_t> sources,
                         std::span<const std::uint64_t> targets) {
  return *EndpointColumns<std::uint64_t>{sources.data(), targets.data(), sources.size()}.zip(0);
}

std::optional<EdgeChunk> try_zip_integer_columns(const BatchColumn& sources,
                                                 const BatchColumn& targets,
                                                 const RowSelection& selection) {
  const int byte_width = sources.type.byte_width;
  if (!selection.is_contiguous() || !is_plain_integer_column(sources) ||
      !is_plain_integer_column(targets) || targets.type.byte_width != byte_width ||
      byte_width < 4) {
    return std::nullopt;
  }
  return byte_width == 4
             ? zip_arrow_arrays<std::uint32_t>(*sources.array, *targets.array, selection)
             : zip_arrow_arrays<std::uint64_t>(*sources.array, *targets.array, selection);
}

}  // namespace hubwire
