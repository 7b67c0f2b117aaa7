#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace hubwire {

enum class FileFormat : std::uint8_t {
  /// Space-separated, without a header row.
  edge_list,
  tsv,
  csv,
  jsonl,
  parquet,
  arrow,
  /// A directory with one Parquet file from each rank.
  parquet_directory,
  graphbuffer,
  json,
  html,
};

enum class Compression : std::uint8_t { none, gzip, zstd };

/// The format that the name of `path` selects, ignoring a final .gz or .zst. A name that implies no
/// format, such as "out" or "out.txt", selects the first of `supported_formats`. A name that
/// implies another format is an InputError that names `option_name`.
FileFormat select_output_format(std::string_view option_name, const std::string& path,
                                std::initializer_list<FileFormat> supported_formats);

Compression select_compression(const std::string& path);

bool is_text_format(FileFormat format);

/// The field separator of edge_list, tsv or csv.
char get_separator(FileFormat format);

/// `bytes` as one gzip member or zstd frame. Concatenated blocks are a valid file, so threads and
/// ranks compress independently. `compression` must not be none.
std::string compress_block(std::string_view bytes, Compression compression);

}  // namespace hubwire
