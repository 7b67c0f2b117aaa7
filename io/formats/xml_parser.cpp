#include <absl/strings/ascii.h>
#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>
#include <vector>

#include "io/formats/xml_handler.hpp"
#include "io/printable.hpp"

namespace hubwire {
namespace {

std::string_view remove_namespace_prefix(std::string_view name) {
  return name.substr(name.rfind(':') + 1);
}

// expat fetches nothing unless it is given a handler for external entities, and it limits the
// expansion of internal ones.
class XmlGraphParser {
 public:
  explicit XmlGraphParser(bool is_utf8)
      : parser_(XML_ParserCreate(is_utf8 ? "UTF-8" : nullptr), XML_ParserFree) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          dispatch(self, [&](XmlGraphParser& parser) { parser.start_element(name, attributes); });
        },
        [](void* self, const char*) {
          dispatch(self, [](XmlGraphParser& parser) { parser.end_element(); });
        });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      dispatch(self, [&](XmlGraphParser& parser) {
        if (parser.skipped_depth_ == 0) parser.text_.append(text, size);
      });
    });
  }

  GraphDocument parse(ByteSource& source) && {
    // expat rescans an incomplete token on each call, so the chunks grow to keep that linear.
    constexpr int kMaxChunkBytes = 64 << 20;
    int chunk_bytes = 256 << 10;
    for (bool is_final = false; !is_final;
         chunk_bytes = std::min(2 * chunk_bytes, kMaxChunkBytes)) {
      auto* buffer = static_cast<char*>(XML_GetBuffer(parser_.get(), chunk_bytes));
      if (buffer == nullptr) throw_syntax_error();
      const auto size =
          static_cast<int>(source.read({buffer, static_cast<std::size_t>(chunk_bytes)}));
      is_final = size < chunk_bytes;
      if (XML_ParseBuffer(parser_.get(), size, is_final ? 1 : 0) != XML_STATUS_OK) {
        throw_syntax_error();
      }
    }
    return std::move(document_);
  }

 private:
  // An exception must not unwind through expat's C frames.
  template <class Callback>
  static void dispatch(void* self, const Callback& callback) noexcept {
    auto& parser = *static_cast<XmlGraphParser*>(self);
    if (parser.error_) return;
    try {
      callback(parser);
    } catch (...) {
      parser.error_ = std::current_exception();
      XML_StopParser(parser.parser_.get(), XML_FALSE);
    }
  }

  [[noreturn]] void throw_syntax_error() const {
    if (error_) std::rethrow_exception(error_);
    const XML_Error code = XML_GetErrorCode(parser_.get());
    const bool may_be_encoding = code == XML_ERROR_UNKNOWN_ENCODING ||
                                 code == XML_ERROR_INCORRECT_ENCODING ||
                                 code == XML_ERROR_INVALID_TOKEN;
    throw DocumentError(
        XML_GetCurrentLineNumber(parser_.get()),
        fmt::format("invalid XML: {}{}", XML_ErrorString(code),
                    may_be_encoding ? "; if the file is not UTF-8, set --encoding NAME" : ""));
  }

  void start_element(std::string_view name, const char** attributes) {
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
      return;
    }
    const XmlElement element{remove_namespace_prefix(name),
                             open_names_.empty() ? std::string_view() : open_names_.back(),
                             attributes, XML_GetCurrentLineNumber(parser_.get())};
    text_.clear();
    if (!handler_) {
      if (element.name != "graphml" && element.name != "gexf") {
        throw DocumentError(element.line_number, "the XML root element is " + quote_text(name) +
                                                     ", but only GraphML and GEXF are supported");
      }
      handler_ =
          element.name == "gexf" ? make_gexf_handler(document_) : make_graphml_handler(document_);
    } else if (!handler_->start_element(element)) {
      skipped_depth_ = 1;
      return;
    }
    open_names_.emplace_back(element.name);
  }

  void end_element() {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return;
    }
    absl::StripAsciiWhitespace(&text_);
    handler_->end_element(open_names_.back(), text_);
    open_names_.pop_back();
    text_.clear();
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_;
  GraphDocument document_;
  std::unique_ptr<XmlHandler> handler_;
  std::vector<std::string> open_names_;
  std::size_t skipped_depth_ = 0;
  std::string text_;
  std::exception_ptr error_;
};

}  // namespace

std::optional<std::string_view> XmlElement::find_attribute(std::string_view key) const {
  for (const char** attribute = attributes; *attribute != nullptr; attribute += 2) {
    if (key == attribute[0]) return attribute[1];
  }
  return std::nullopt;
}

std::string_view XmlElement::get_attribute(std::string_view key) const {
  if (const std::optional<std::string_view> value = find_attribute(key)) return *value;
  throw DocumentError(line_number, fmt::format("<{}> has no attribute '{}'", name, key));
}

GraphDocument parse_xml_graph(ByteSource& source, bool is_utf8) {
  return XmlGraphParser(is_utf8).parse(source);
}

}  // namespace hubwire
