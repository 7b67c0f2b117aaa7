#include "job/session/row_sink.hpp"

#include <fmt/format.h>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/table_writer.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {

void RowSink::add_table(ResultTable table) {
  const std::uint64_t batch_index = batch_count_++;
  row_count_ += table.row_count();
  for (const ResultColumn& column : table.columns) roles_[column.name] = column.role;
  const int rank = context_.comm.rank();
  // The first part gives the schema even of an empty result.
  if (table.row_count() == 0 && (batch_index > 0 || rank > 0)) return;
  if (directory_.empty()) return rows_.tables.push_back(std::move(table));
  Communicator single_rank_comm;
  RankContext part_context{context_.pool, single_rank_comm, context_.progress};
  TableWriter writer(fmt::format("{}/{:012}-{:05}.arrow", directory_, batch_index, rank),
                     FileFormat::arrow, part_context);
  writer.write(table);
  writer.commit();
}

void RowSink::set_program_values(EdgeShard values) {
  if (directory_.empty()) {
    rows_.program_values = std::move(values);
  } else {
    write_graphbuffer(values, directory_ + "/values.gb", context_);
  }
}

TaskJson RowSink::describe_rows() const {
  return {{"row_count", all_reduce(context_.comm, row_count_)}, {"roles", roles_}};
}

}  // namespace hubwire
