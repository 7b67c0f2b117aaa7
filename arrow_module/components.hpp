#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>

#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/table/arrow_module.hpp"
#include "platform/error.hpp"

namespace hubwire {

inline void check_status(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T get_value(arrow::Result<T> result) {
  check_status(result.status());
  return std::move(result).ValueUnsafe();
}

/// Rethrows any failure of `operation` as an `Error` that starts with `prefix`.
template <class Error, class Operation>
auto translate_errors(const std::string& prefix, const Operation& operation) {
  try {
    return operation();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(prefix + ": " + error.what());
  }
}

/// Arrow's default pool would keep freed memory from the engine.
inline arrow::MemoryPool* get_memory_pool() { return arrow::system_memory_pool(); }

/// `path` is local or an s3:// URI.
std::shared_ptr<arrow::io::RandomAccessFile> open_random_access_file(const std::string& path);
std::vector<std::string> list_s3_objects(const std::string& uri);
std::unique_ptr<ObjectReader> open_s3_object(const std::string& uri);
std::unique_ptr<ObjectWriter> create_s3_object(const std::string& uri);

std::unique_ptr<TableFile> open_parquet_or_ipc_file(const std::string& path);

std::unique_ptr<TableEncoder> make_parquet_encoder(ArrowSchema* schema);
std::unique_ptr<TableEncoder> make_ipc_encoder(ArrowSchema* schema);

}  // namespace hubwire
