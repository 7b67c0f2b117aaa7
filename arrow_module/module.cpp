#include "arrow_module/components.hpp"

namespace hubwire {
namespace {

class LinkedArrowModule final : public ArrowModule {
 public:
  std::unique_ptr<TableFile> open_table_file(const std::string& path) const override {
    return translate_errors<InputError>("cannot read " + path,
                                        [&] { return open_parquet_or_ipc_file(path); });
  }

  std::unique_ptr<TableEncoder> create_parquet_encoder(
      ArrowHandle<ArrowSchema> schema) const override {
    return make_parquet_encoder(schema.get());
  }

  std::unique_ptr<TableEncoder> create_ipc_encoder(ArrowHandle<ArrowSchema> schema) const override {
    return make_ipc_encoder(schema.get());
  }

  std::vector<std::string> list_objects(const std::string& uri) const override {
    return translate_errors<InputError>("cannot read " + uri, [&] { return list_s3_objects(uri); });
  }

  std::unique_ptr<ObjectReader> open_object(const std::string& uri) const override {
    return translate_errors<InputError>("cannot read " + uri, [&] { return open_s3_object(uri); });
  }

  std::unique_ptr<ObjectWriter> create_object(const std::string& uri) const override {
    return translate_errors<InputError>("cannot write " + uri,
                                        [&] { return create_s3_object(uri); });
  }
};

}  // namespace
}  // namespace hubwire

extern "C" const hubwire::ArrowModule* hubwire_get_arrow_module() {
  static const hubwire::LinkedArrowModule module;
  return &module;
}
