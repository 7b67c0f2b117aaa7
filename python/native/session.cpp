#include "python/native/session.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/table/arrow_export.hpp"
#include "io/table/table_sample.hpp"
#include "job/session/deferred_report.hpp"
#include "job/session/session.hpp"
#include "platform/parallel_algorithms.hpp"
#include "python/native/arrays.hpp"
#include "python/native/in_process_rank.hpp"
#include "python/native/records.hpp"

namespace hubwire {
namespace {

using StreamHandle = ArrowHandle<ArrowArrayStream>;

constexpr const char* kStreamCapsuleName = "arrow_array_stream";

/// Sources and targets below the vertex count, any weights, the vertex count, and `directed`.
using IndexArrays = std::tuple<BorrowedArray<std::uint32_t>, BorrowedArray<std::uint32_t>,
                               std::optional<BorrowedArray<double>>, std::size_t, bool>;

/// Binds a move-only type. nanobind would instantiate the copy constructor that a standard
/// container in it declares.
template <class T>
struct Boxed {
  std::unique_ptr<T> value = std::make_unique<T>();
};

template <class T>
nb::object move_to_python(T& value) {
  return nb::cast(Boxed<T>{std::make_unique<T>(std::move(value))});
}

StreamHandle import_stream(nb::handle table) {
  const nb::object capsule = table.attr("__arrow_c_stream__")();
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), kStreamCapsuleName);
  if (stream == nullptr) throw nb::python_error();
  return StreamHandle(static_cast<ArrowArrayStream*>(stream));
}

nb::capsule export_stream(const Boxed<ResultTable>& table, nb::handle /*requested_schema*/) {
  auto stream = std::make_unique<ArrowArrayStream>();
  export_result_stream(*table.value, stream.get());
  return {stream.release(), kStreamCapsuleName, [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            const StreamHandle released(owned.get());
          }};
}

nb::object make_string_array(const StringTable& strings) {
  nb::list items;
  for (std::size_t i = 0; i < strings.size(); ++i) items.append(strings[i]);
  return nb::module_::import_("numpy").attr("array")(items, "O");
}

/// Every column by name, as a NumPy array or, if it must pass through Arrow, as None. Creating a
/// few Python strings is quicker than importing pyarrow.
nb::dict get_numpy_columns(const Boxed<ResultTable>& table) {
  constexpr std::size_t kMaxStringCount = 10'000;
  nb::dict columns;
  for (const ResultColumn& column : table.value->columns) {
    nb::object array = nb::none();
    if (column.validity.words.empty()) {
      if (column.type == ResultType::float64) array = share_with_numpy<double>(column.words);
      if (column.type == ResultType::int64) array = share_with_numpy<std::int64_t>(column.words);
      if (column.type == ResultType::uint64) array = share_with_numpy<std::uint64_t>(column.words);
      if (column.type == ResultType::string && column.size() > 0 &&
          column.size() <= kMaxStringCount) {
        array = make_string_array(column.strings);
      }
      if (column.can_be_infinite) {
        const nb::object is_infinite = array.attr("__eq__")(ResultColumn::kInfinite);
        array = nb::module_::import_("numpy").attr("where")(is_infinite, HUGE_VAL, array);
      }
    }
    columns[column.name.c_str()] = array;
  }
  return columns;
}

EdgeShard make_index_shard(const IndexArrays& arrays, ThreadPool& pool) {
  constexpr std::size_t kChunkRecordCount = std::size_t{1} << 16;
  const std::uint32_t* const sources = std::get<0>(arrays).data();
  const std::uint32_t* const targets = std::get<1>(arrays).data();
  const auto& weights = std::get<2>(arrays);
  const std::size_t record_count = std::get<0>(arrays).size();
  EdgeShard shard{
      .description = {.directed = std::get<4>(arrays), .weighted = weights.has_value()},
      .chunks = std::vector<EdgeChunk>((record_count + kChunkRecordCount - 1) / kChunkRecordCount),
      .declared = tabulate_array(pool, std::get<3>(arrays),
                                 [](std::size_t vertex) { return std::uint64_t{vertex}; })};
  pool.parallel_for_ranges(
      record_count, kChunkRecordCount, [&](std::size_t begin, std::size_t end, int) {
        EdgeChunk& chunk = shard.chunks[begin / kChunkRecordCount];
        chunk.narrow = Array<Edge<std::uint32_t>>(end - begin);
        for (std::size_t i = begin; i < end; ++i)
          chunk.narrow[i - begin] = {sources[i], targets[i]};
        if (weights) chunk.weights = Array<double>::copy_of({weights->data() + begin, end - begin});
      });
  return shard;
}

nb::tuple execute_in_process(Boxed<Session>& rank, std::string_view task, int thread_count,
                             nb::handle on_progress, nb::handle edges, nb::handle vertices) {
  Session& session = *rank.value;
  MemoryInput input;
  std::optional<IndexArrays> arrays;
  if (nb::isinstance<nb::tuple>(edges)) {
    arrays = nb::cast<IndexArrays>(edges);
  } else if (!edges.is_none()) {
    input.edge_stream = import_stream(edges);
  }
  if (!vertices.is_none()) input.vertex_stream = import_stream(vertices);
  TaskOutput output;
  run_in_process_rank(thread_count, on_progress, [&](RankContext& context) {
    session.begin_task();
    try {
      if (arrays) input.edge_shard = make_index_shard(*arrays, context.pool);
      output = session.execute_task(task, std::move(input), context);
    } catch (...) {
      context.pool.clear_cancellation();
      Communicator comm;
      RankContext recovery_context{context.pool, comm, context.progress};
      session.discard_partial_state(recovery_context);
      throw;
    }
  });
  nb::list tables;
  for (ResultTable& table : output.rows.tables) tables.append(move_to_python(table));
  std::optional<EdgeShard>& values = output.rows.program_values;
  return nb::make_tuple(output.reply, tables, values ? move_to_python(*values) : nb::none());
}

void bind_program_values(nb::module_& module) {
  nb::class_<Boxed<EdgeShard>>(module, "ProgramValues")
      .def("decode_columns",
           [](const Boxed<EdgeShard>& values) {
             const EdgeShard& shard = *values.value;
             const StringTable& records = shard.declared_fields;
             return decode_records(Schema::decode(shard.description.vertex_schema),
                                   {records.bytes.data(), records.bytes.size()});
           })
      .def("write_graphbuffer", [](const Boxed<EdgeShard>& values, const std::string& directory) {
        run_in_process_rank(0, nb::none(), [&](RankContext& context) {
          write_graphbuffer(*values.value, directory, context);
        });
      });
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<Boxed<Session>>(module, "InProcessRank")
      .def(nb::init<>())
      .def("execute_task", execute_in_process, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none())
      .def("release_graph", [](Boxed<Session>& rank, std::uint64_t graph_id) {
        rank.value->release_graph(graph_id);
      });
  nb::class_<Boxed<ResultTable>>(module, "ResultTable")
      .def("get_numpy_columns", get_numpy_columns)
      .def("__arrow_c_stream__", export_stream, nb::arg("requested_schema") = nb::none());
  bind_program_values(module);
  module.def("resolve_endpoint_columns", [](std::string_view task, nb::handle table) {
    return resolve_endpoint_columns(task, import_stream(table).get());
  });
  module.def("resolve_id_column", [](nb::handle table, bool has_integer_ids) {
    return resolve_id_column(*open_stream_source(import_stream(table).get(), "the vertex table"),
                             has_integer_ids);
  });
  module.def("render_report",
             [](std::string_view encoded, nb::handle table, const std::vector<int>& roles) {
               StreamHandle rows = import_stream(table);
               std::string html;
               run_in_process_rank(0, nb::none(), [&](RankContext& context) {
                 html = render_deferred_report(encoded, rows.get(), roles, context);
               });
               return html;
             });
}

}  // namespace hubwire
