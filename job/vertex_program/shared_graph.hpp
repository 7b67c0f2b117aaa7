#pragma once

#include <optional>

#include "graph/fragment.hpp"
#include "job/vertex_program/program_arcs.hpp"
#include "job/vertex_program/shared_memory.hpp"

namespace hubwire {

/// What runners see of a fragment: its ids and columns, in shared memory. It is reused across runs.
class SharedGraph {
 public:
  /// Collective.
  SharedGraph(const Fragment& fragment, RankContext& context);

  SharedFile& file() { return file_; }
  const SharedArrayRegistry& get_arrays() const { return arrays_; }
  /// Some vertex, on any rank, is missing from the vertex table.
  bool has_unlisted_vertices() const { return has_unlisted_vertices_; }
  /// Some id, on any rank, does not fit a signed 64-bit integer.
  bool has_large_ids() const { return has_large_ids_; }

  /// Collective. The arcs are cached until another `direction` is requested.
  ProgramArcs& get_or_build_arcs(const Fragment& fragment, MessageDirection direction,
                                 RankContext& context);

 private:
  SharedFile file_;
  SharedArrayRegistry arrays_{file_};
  bool has_unlisted_vertices_ = false;
  bool has_large_ids_ = false;
  std::optional<ProgramArcs> arcs_;
};

/// Adds `strings` as the arrays NAME.ends and NAME.bytes.
void copy_strings_to_shared_memory(SharedArrayRegistry& arrays, const std::string& name,
                                   const StringTable& strings);

/// Adds the concatenation of `get_items(chunk)` over all chunks of records.
template <class T, class GetItems>
void copy_chunks_to_shared_memory(SharedArrayRegistry& arrays, const std::string& name,
                                  const Fragment& fragment, const GetItems& get_items) {
  std::size_t count = 0;
  for (const EdgeChunk& chunk : fragment.records) count += get_items(chunk).size();
  T* next = arrays.add<T>(name, count).data();
  for (const EdgeChunk& chunk : fragment.records)
    next = std::ranges::copy(get_items(chunk), next).out;
}

}  // namespace hubwire
