#include <arrow/filesystem/filesystem.h>
#include <arrow/io/file.h>
#include <arrow/util/uri.h>
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "arrow_module/components.hpp"

namespace hubwire {
namespace {

constexpr std::string_view kS3Scheme = "s3://";

/// The AWS SDK is a library of its own, which local files do not need.
void load_s3_library() {
  Dl_info libarrow{};
  dladdr(reinterpret_cast<void*>(&arrow::system_memory_pool), &libarrow);
  const auto path =
      std::filesystem::path(libarrow.dli_fname).replace_filename(HUBWIRE_ARROW_S3_LIBRARY);
  check_status(arrow::fs::LoadFileSystemFactories(path.c_str()));
}

const char* get_environment_variable(const char* name, const char* alternative_name) {
  for (const char* value : {std::getenv(name), std::getenv(alternative_name)}) {
    if (value != nullptr && *value != '\0') return value;
  }
  return nullptr;
}

/// With an endpoint, Arrow does not ask AWS for the bucket's region.
std::string format_bucket_uri(const std::string& bucket) {
  std::string uri = std::string(kS3Scheme) + bucket;
  const char* endpoint = get_environment_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
  if (endpoint != nullptr) return uri + "?endpoint_override=" + arrow::util::UriEscape(endpoint);
  return uri;
}

/// One client for each bucket.
class S3Cache {
 public:
  static S3Cache& get_instance() {
    // Never destroyed, because clients must not be destroyed after the AWS SDK is finalized.
    static auto* const cache = new S3Cache;
    return *cache;
  }

  arrow::fs::FileSystem& get_file_system(const std::string& uri) {
    const std::string path = get_object_path(uri);
    const std::string bucket = path.substr(0, path.find('/'));
    if (bucket.empty() || bucket.find_first_of(":@?#") != std::string::npos) {
      throw std::runtime_error("expected s3://BUCKET/KEY");
    }
    const std::scoped_lock lock(mutex_);
    if (const auto found = file_systems_.find(bucket); found != file_systems_.end()) {
      return *found->second;
    }
    if (!std::exchange(is_library_loaded_, true)) load_s3_library();
    auto file_system = arrow::fs::FileSystemFromUri(format_bucket_uri(bucket));
    // Registered after the SDK's static objects exist, so that it runs before their destructors.
    std::atexit(arrow::fs::EnsureFinalized);
    return *file_systems_.emplace(bucket, get_value(std::move(file_system))).first->second;
  }

  static std::string get_object_path(const std::string& uri) {
    const std::string path = uri.substr(kS3Scheme.size());
    return path.substr(0, path.find_last_not_of('/') + 1);
  }

 private:
  std::mutex mutex_;
  bool is_library_loaded_ = false;
  std::map<std::string, std::shared_ptr<arrow::fs::FileSystem>> file_systems_;
};

class S3ObjectReader final : public ObjectReader {
 public:
  explicit S3ObjectReader(const std::string& uri)
      : error_prefix_("cannot read " + uri),
        file_(open_random_access_file(uri)),
        size_(get_value(file_->GetSize())) {}

  std::uint64_t get_size() const override { return size_; }

  void read_at(std::uint64_t offset, std::span<char> buffer) const override {
    translate_errors<InputError>(error_prefix_, [&] {
      const auto size = std::ssize(buffer);
      if (get_value(file_->ReadAt(offset, size, buffer.data())) != size) {
        throw std::runtime_error("the object changed while it was being read");
      }
    });
  }

 private:
  std::string error_prefix_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::uint64_t size_;
};

class S3ObjectWriter final : public ObjectWriter {
 public:
  explicit S3ObjectWriter(const std::string& uri)
      : error_prefix_("cannot write " + uri),
        stream_(get_value(S3Cache::get_instance().get_file_system(uri).OpenOutputStream(
            S3Cache::get_object_path(uri)))) {}

  ~S3ObjectWriter() override {
    // The stream's own destructor would complete the upload. If the abort fails, leak the stream.
    if (!stream_->closed() && !stream_->Abort().ok()) new (std::nothrow) auto(std::move(stream_));
  }

  void write(std::string_view bytes) override {
    constexpr std::size_t kMaxPendingBytes = std::size_t{256} << 20;
    translate_errors<RunError>(error_prefix_, [&] {
      check_status(stream_->Write(bytes));
      // Parts are uploaded in the background, without a limit on the queue.
      pending_bytes_ += bytes.size();
      if (pending_bytes_ < kMaxPendingBytes) return;
      check_status(stream_->Flush());
      pending_bytes_ = 0;
    });
  }

  void commit() override {
    translate_errors<RunError>(error_prefix_, [&] { check_status(stream_->Close()); });
  }

 private:
  std::string error_prefix_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::size_t pending_bytes_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> open_random_access_file(const std::string& path) {
  if (!is_object_uri(path))
    return get_value(arrow::io::ReadableFile::Open(path, get_memory_pool()));
  return get_value(
      S3Cache::get_instance().get_file_system(path).OpenInputFile(S3Cache::get_object_path(path)));
}

std::vector<std::string> list_s3_objects(const std::string& uri) {
  arrow::fs::FileSystem& file_system = S3Cache::get_instance().get_file_system(uri);
  arrow::fs::FileSelector selector;
  selector.base_dir = S3Cache::get_object_path(uri);
  selector.recursive = true;
  selector.allow_not_found = true;
  if (get_value(file_system.GetFileInfo(selector.base_dir)).IsFile()) return {uri};
  std::vector<std::string> uris;
  for (const arrow::fs::FileInfo& info : get_value(file_system.GetFileInfo(selector))) {
    if (info.IsFile()) uris.push_back(std::string(kS3Scheme) + info.path());
  }
  return uris;
}

std::unique_ptr<ObjectReader> open_s3_object(const std::string& uri) {
  return std::make_unique<S3ObjectReader>(uri);
}

std::unique_ptr<ObjectWriter> create_s3_object(const std::string& uri) {
  return std::make_unique<S3ObjectWriter>(uri);
}

}  // namespace hubwire
