#include "io/table/arrow_export.hpp"

#include <array>
#include <bit>
#include <cassert>
#include <cerrno>
#include <cmath>
#include <memory>
#include <new>
#include <string>
#include <vector>

namespace hubwire {
namespace {

/// The private data of an exported struct. A consumer may move a child out, so each has its own.
template <class Struct>
struct ExportedNode {
  std::vector<ArrowHandle<Struct>> children;
  std::vector<Struct*> child_pointers;
  std::string name;
  std::string metadata;
  std::array<const void*, 3> buffers{};
  Array<std::uint64_t> words;
  Array<std::uint64_t> validity;
  Array<char> bytes;
};

template <class Struct>
ArrowHandle<Struct> finish_export(Struct exported, std::unique_ptr<ExportedNode<Struct>> node) {
  for (ArrowHandle<Struct>& child : node->children) node->child_pointers.push_back(child.get());
  exported.n_children = std::ssize(node->children);
  exported.children = node->child_pointers.data();
  exported.private_data = node.release();
  exported.release = [](Struct* self) {
    delete static_cast<ExportedNode<Struct>*>(self->private_data);
    self->release = nullptr;
  };
  return ArrowHandle<Struct>(&exported);
}

std::string encode_uuid_metadata() {
  std::string metadata;
  const auto append_length = [&](std::size_t length) {
    metadata.append(std::bit_cast<std::array<char, 4>>(static_cast<std::int32_t>(length)).data(),
                    4);
  };
  append_length(2);
  for (const std::string_view text :
       {"ARROW:extension:name", "arrow.uuid", "ARROW:extension:metadata", ""}) {
    append_length(text.size());
    metadata += text;
  }
  return metadata;
}

const char* get_arrow_format(const ResultColumn& column) {
  switch (column.can_be_infinite ? ResultType::float64 : column.type) {
    case ResultType::int64:
      return "l";
    case ResultType::uint64:
      return "L";
    case ResultType::string:
      return "U";
    case ResultType::uuid:
      return "w:16";
    case ResultType::boolean:
      return "b";
    case ResultType::float64:
      break;
  }
  return "g";
}

ArrowHandle<ArrowSchema> export_column_schema(const ResultColumn& column) {
  auto node = std::make_unique<ExportedNode<ArrowSchema>>();
  node->name = column.name;
  ArrowSchema schema{
      .format = get_arrow_format(column), .name = node->name.c_str(), .flags = ARROW_FLAG_NULLABLE};
  if (column.type == ResultType::uuid) {
    node->metadata = encode_uuid_metadata();
    schema.metadata = node->metadata.data();
  }
  return finish_export(schema, std::move(node));
}

void export_column_values(const ResultColumn& column, std::size_t begin, std::size_t end,
                          ExportedNode<ArrowArray>& node) {
  const std::size_t row_count = end - begin;
  if (column.type == ResultType::string || column.type == ResultType::uuid) {
    node.bytes = column.strings.bytes.share();
    const char* first_byte =
        node.bytes.empty() ? "" : node.bytes.data() + column.strings.start(begin);
    if (column.type == ResultType::string) {
      node.words = Array<std::uint64_t>(row_count + 1);
      for (std::size_t index = 0; index <= row_count; ++index) {
        node.words[index] = column.strings.start(begin + index) - column.strings.start(begin);
      }
      node.buffers = {nullptr, node.words.data(), first_byte};
      return;
    }
    constexpr std::size_t kUuidBytes = 16;
    if (column.strings.start(end) - column.strings.start(begin) != kUuidBytes * row_count) {
      // Null rows have no bytes.
      node.bytes = Array<char>(kUuidBytes * row_count, 0);
      for (std::size_t index = 0; index < row_count; ++index) {
        column.strings[begin + index].copy(&node.bytes[kUuidBytes * index], kUuidBytes);
      }
      first_byte = node.bytes.data();
    }
    node.buffers[1] = first_byte;
    return;
  }
  const auto words = column.words.span().subspan(begin, row_count);
  if (column.type == ResultType::boolean) {
    node.words = Array<std::uint64_t>(row_count / 64 + 1, 0);
    for (std::size_t index = 0; index < row_count; ++index)
      node.words[index / 64] |= words[index] << index % 64;
  } else if (column.can_be_infinite || row_count == 0) {
    node.words = Array<std::uint64_t>(row_count + 1);
    std::ranges::transform(words, node.words.begin(), [](std::uint64_t word) {
      return std::bit_cast<std::uint64_t>(
          word == ResultColumn::kInfinite ? HUGE_VAL : static_cast<double>(word));
    });
  } else {
    node.words = column.words.share();
    node.buffers[1] = words.data();
    return;
  }
  node.buffers[1] = node.words.data();
}

ArrowHandle<ArrowArray> export_column_rows(const ResultColumn& column, std::size_t begin,
                                           std::size_t end) {
  auto node = std::make_unique<ExportedNode<ArrowArray>>();
  export_column_values(column, begin, end, *node);
  ArrowArray array{.length = static_cast<std::int64_t>(end - begin),
                   .n_buffers = column.type == ResultType::string ? 3 : 2,
                   .buffers = node->buffers.data()};
  if (!column.validity.words.empty()) {
    node->validity = column.validity.words.share();
    node->buffers[0] = reinterpret_cast<const char*>(node->validity.data()) + begin / 8;
    for (std::size_t row = begin; row < end; ++row) array.null_count += column.is_null(row) ? 1 : 0;
  }
  return finish_export(array, std::move(node));
}

struct ExportedStream {
  /// Names and types without rows.
  ResultTable header;
  ArrowHandle<ArrowArray> batch;
};

}  // namespace

ArrowHandle<ArrowSchema> export_result_schema(const ResultTable& table) {
  auto node = std::make_unique<ExportedNode<ArrowSchema>>();
  for (const ResultColumn& column : table.columns)
    node->children.push_back(export_column_schema(column));
  return finish_export(ArrowSchema{.format = "+s", .name = ""}, std::move(node));
}

ArrowHandle<ArrowArray> export_result_rows(const ResultTable& table, std::size_t begin,
                                           std::size_t end) {
  assert(begin % 8 == 0);
  auto node = std::make_unique<ExportedNode<ArrowArray>>();
  for (const ResultColumn& column : table.columns) {
    node->children.push_back(export_column_rows(column, begin, end));
  }
  const ArrowArray array{.length = static_cast<std::int64_t>(end - begin),
                         .n_buffers = 1,
                         .buffers = node->buffers.data()};
  return finish_export(array, std::move(node));
}

void export_result_stream(const ResultTable& table, ArrowArrayStream* stream) {
  auto state = std::make_unique<ExportedStream>();
  for (const ResultColumn& column : table.columns) {
    state->header.columns.push_back(
        {.name = column.name, .type = column.type, .can_be_infinite = column.can_be_infinite});
  }
  state->batch = export_result_rows(table, 0, table.row_count());
  stream->private_data = state.release();
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) {
    try {
      auto exported =
          export_result_schema(static_cast<ExportedStream*>(self->private_data)->header);
      *schema = std::exchange(*exported.get(), {});
      return 0;
    } catch (const std::bad_alloc&) {
      return ENOMEM;
    }
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* array) {
    *array = std::exchange(*static_cast<ExportedStream*>(self->private_data)->batch.get(), {});
    return 0;
  };
  stream->get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  stream->release = [](ArrowArrayStream* self) {
    delete static_cast<ExportedStream*>(self->private_data);
    self->release = nullptr;
  };
}

}  // namespace hubwire
