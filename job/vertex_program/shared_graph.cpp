#include "job/vertex_program/shared_graph.hpp"

namespace hubwire {

void copy_strings_to_shared_memory(SharedArrayRegistry& arrays, const std::string& name,
                                   const StringTable& strings) {
  arrays.add_copy(name + ".ends", strings.ends.span());
  arrays.add_copy(name + ".bytes", strings.bytes.span());
}

SharedGraph::SharedGraph(const Fragment& fragment, RankContext& context) {
  const Dictionary& dictionary = fragment.dictionary;
  const VertexIds keys = dictionary.gather_keys(fragment.global_ids.span(), context);
  if (const auto* names = std::get_if<StringTable>(&keys)) {
    copy_strings_to_shared_memory(arrays_, "names", *names);
    arrays_.add_copy("ids", fragment.global_ids.span());
  } else {
    const auto ids = std::get<Array<std::uint64_t>>(keys).span();
    arrays_.add_copy("ids", ids);
    has_large_ids_ =
        all_max(context.comm, std::ranges::any_of(ids, [](auto id) { return id >> 63; }));
  }
  if (!fragment.description.vertex_schema.empty()) {
    const StringTable fields =
        gather_strings(dictionary.distribution, fragment.owned_ids(), dictionary.fields, context);
    copy_strings_to_shared_memory(arrays_, "vertex_fields", fields);
    for (std::size_t i = 0; i < fields.size(); ++i)
      has_unlisted_vertices_ = has_unlisted_vertices_ || fields[i].empty();
    has_unlisted_vertices_ = all_max(context.comm, has_unlisted_vertices_);
  }
  copy_chunks_to_shared_memory<double>(arrays_, "weights", fragment,
                                       [](const EdgeChunk& chunk) { return chunk.weights.span(); });
  copy_chunks_to_shared_memory<char>(arrays_, "edge_fields", fragment, [](const EdgeChunk& chunk) {
    return chunk.fields.bytes.span().first(chunk.fields.start(chunk.fields.size()));
  });
}

ProgramArcs& SharedGraph::get_or_build_arcs(const Fragment& fragment, MessageDirection direction,
                                            RankContext& context) {
  if (!fragment.description.directed) direction = MessageDirection::out;
  if (!arcs_ || arcs_->get_direction() != direction) {
    arcs_.emplace(fragment, direction, file_, context);
  }
  return *arcs_;
}

}  // namespace hubwire
