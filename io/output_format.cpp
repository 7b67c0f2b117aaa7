#include "io/output_format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <new>
#include <vector>

#include "io/input_file.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

struct FormatExtension {
  std::string_view extension;
  FileFormat format;
};

/// The first extension of each format is the one that messages list.
constexpr auto kFormatExtensions = std::to_array<FormatExtension>({
    {".tsv", FileFormat::tsv},
    {".tab", FileFormat::tsv},
    {".csv", FileFormat::csv},
    {".jsonl", FileFormat::jsonl},
    {".ndjson", FileFormat::jsonl},
    {".parquet", FileFormat::parquet},
    {".parq", FileFormat::parquet},
    {".pq", FileFormat::parquet},
    {".arrow", FileFormat::arrow},
    {".feather", FileFormat::arrow},
    {".ipc", FileFormat::arrow},
    {".gb", FileFormat::graphbuffer},
    {".json", FileFormat::json},
    {".html", FileFormat::html},
    {".htm", FileFormat::html},
});

/// Extensions of formats that no command writes.
constexpr auto kUnwritableExtensions = std::to_array<std::string_view>(
    {".7z",     ".adj",     ".adjlist", ".arrows",  ".avro",    ".br",   ".bz2",   ".db",
     ".dimacs", ".doc",     ".docx",    ".dot",     ".duckdb",  ".gdf",  ".gexf",  ".gif",
     ".gml",    ".gr",      ".graph",   ".graphml", ".gv",      ".gz",   ".gzip",  ".h5",
     ".hdf5",   ".hw",      ".jpeg",    ".jpg",     ".lz",      ".lz4",  ".lzma",  ".mat",
     ".metis",  ".msgpack", ".mtx",     ".net",     ".npy",     ".npz",  ".ods",   ".orc",
     ".pajek",  ".pdf",     ".pickle",  ".pkl",     ".png",     ".rar",  ".rdata", ".rds",
     ".sif",    ".snappy",  ".sql",     ".sqlite",  ".sqlite3", ".svg",  ".tar",   ".tgf",
     ".tgz",    ".toml",    ".xls",     ".xlsb",    ".xlsm",    ".xlsx", ".xml",   ".xz",
     ".yaml",   ".yml",     ".zip",     ".zst",     ".zstd"});

std::string_view get_display_extension(FileFormat format) {
  if (format == FileFormat::edge_list) return ".txt";
  if (format == FileFormat::parquet_directory) return "DIR/";
  return std::ranges::find(kFormatExtensions, format, &FormatExtension::format)->extension;
}

std::string compress_gzip_block(std::string_view bytes) {
  constexpr int kGzipWrapper = 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string block(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = checked_cast<uInt>(bytes.size(), "bytes in a gzip block");
  stream.next_out = reinterpret_cast<Bytef*>(block.data());
  stream.avail_out = checked_cast<uInt>(block.size(), "bytes in a gzip block");
  const int status = deflate(&stream, Z_FINISH);
  block.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw RunError(fmt::format("deflate returned {}", status));
  return block;
}

std::string compress_zstd_block(std::string_view bytes) {
  constexpr int kLevel = 1;
  std::string block(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(block.data(), block.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw RunError(fmt::format("zstd: {}", ZSTD_getErrorName(size)));
  block.resize(size);
  return block;
}

}  // namespace

bool is_text_format(FileFormat format) {
  return format != FileFormat::parquet && format != FileFormat::arrow &&
         format != FileFormat::parquet_directory && format != FileFormat::graphbuffer;
}

Compression select_compression(const std::string& path) {
  const std::string extension = get_extension(path);
  if (extension == ".gz") return Compression::gzip;
  return extension == ".zst" ? Compression::zstd : Compression::none;
}

FileFormat select_output_format(std::string_view option_name, const std::string& path,
                                std::initializer_list<FileFormat> supported_formats) {
  const auto is_supported = [&](FileFormat format) {
    return std::ranges::find(supported_formats, format) != supported_formats.end();
  };
  const bool is_directory = path.ends_with('/');
  const bool is_compressed = select_compression(path) != Compression::none;
  std::filesystem::path name = path.substr(0, path.find_last_not_of('/') + 1);
  if (is_compressed) name.replace_extension();
  const std::string extension = get_extension(name);

  const auto* known = std::ranges::find(kFormatExtensions, extension, &FormatExtension::extension);
  const bool is_known = known != kFormatExtensions.end();
  FileFormat format = is_known ? known->format : *supported_formats.begin();
  if (is_directory && (!is_known || format == FileFormat::parquet)) {
    format = FileFormat::parquet_directory;
  }
  std::string rejected;
  if (std::ranges::find(kUnwritableExtensions, extension) != kUnwritableExtensions.end() ||
      (is_known && !is_supported(known->format))) {
    rejected = extension;
  } else if (!is_supported(format) || (is_directory && format != FileFormat::parquet_directory &&
                                       format != FileFormat::graphbuffer)) {
    rejected = is_known ? "a directory of " + extension : "a directory";
  } else if (is_compressed && !is_text_format(format)) {
    rejected = extension + get_extension(path);
  } else {
    return format;
  }
  std::vector<std::string_view> extensions(supported_formats.size());
  std::ranges::transform(supported_formats, extensions.begin(), get_display_extension);
  throw InputError(fmt::format("{} '{}': the format must be {} (text may add .gz or .zst), not {}",
                               option_name, path, fmt::join(extensions, ", "), rejected));
}

char get_separator(FileFormat format) {
  if (format == FileFormat::csv) return ',';
  return format == FileFormat::tsv ? '\t' : ' ';
}

std::string compress_block(std::string_view bytes, Compression compression) {
  return compression == Compression::gzip ? compress_gzip_block(bytes) : compress_zstd_block(bytes);
}

}  // namespace hubwire
