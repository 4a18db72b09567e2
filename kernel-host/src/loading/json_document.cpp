#include "loading/json_document.hpp"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>
#include <optional>

#include "catalogue/table.hpp"

namespace hyperfold::detail {
namespace {

namespace json = boost::json;
using ErrorCode = boost::system::error_code;

constexpr std::size_t max_bytes = JsonDocument::max_bytes;
constexpr std::size_t max_depth = 32;

/// Notes each key's offset, and stops at the first duplicate, which the DOM parser would hide.
struct KeyFinder {
  static constexpr std::size_t max_object_size = max_bytes;
  static constexpr std::size_t max_array_size = max_bytes;
  static constexpr std::size_t max_key_size = max_bytes;
  static constexpr std::size_t max_string_size = max_bytes;

  explicit KeyFinder(std::string_view source) : text(source) {}

  std::string_view text;
  std::map<std::string, std::size_t> offsets;
  std::optional<std::string> duplicate;
  std::size_t offset = 0;

  // For each open object, the keys seen so far.
  std::vector<std::map<std::string, std::size_t>> objects;
  std::string key;
  std::string outer_key;

  bool on_key_part(json::string_view part, std::size_t, ErrorCode&) {
    // Keys without escapes arrive as views of the text. Others keep the previous key's offset.
    if (key.empty() && std::greater<>()(part.data(), text.data()) &&
        std::less<>()(part.data(), text.data() + text.size())) {
      offset = part.data() - text.data() - 1;
    }
    key.append(part.data(), part.size());
    return true;
  }

  bool on_key(json::string_view part, std::size_t size, ErrorCode& error) {
    on_key_part(part, size, error);
    if (!objects.back().emplace(key, offset).second) {
      duplicate = key;
      error = json::error::syntax;
      return false;
    }
    if (objects.size() == 1) {
      outer_key = "/" + key;
      offsets.emplace(outer_key, offset);
    } else if (objects.size() == 2 && outer_key.size() < 64) {
      offsets.emplace(concat(outer_key, "/", key), offset);
    }
    key.clear();
    return true;
  }

  bool on_object_begin(ErrorCode&) {
    objects.emplace_back();
    return true;
  }

  bool on_object_end(std::size_t, ErrorCode&) {
    objects.pop_back();
    return true;
  }

  static bool on_document_begin(ErrorCode&) { return true; }
  static bool on_document_end(ErrorCode&) { return true; }
  static bool on_array_begin(ErrorCode&) { return true; }
  static bool on_array_end(std::size_t, ErrorCode&) { return true; }
  static bool on_string_part(json::string_view, std::size_t, ErrorCode&) { return true; }
  static bool on_string(json::string_view, std::size_t, ErrorCode&) { return true; }
  static bool on_number_part(json::string_view, ErrorCode&) { return true; }
  static bool on_int64(std::int64_t, json::string_view, ErrorCode&) { return true; }
  static bool on_uint64(std::uint64_t, json::string_view, ErrorCode&) { return true; }
  static bool on_double(double, json::string_view, ErrorCode&) { return true; }
  static bool on_bool(bool, ErrorCode&) { return true; }
  static bool on_null(ErrorCode&) { return true; }
  static bool on_comment_part(json::string_view, ErrorCode&) { return true; }
  static bool on_comment(json::string_view, ErrorCode&) { return true; }
};

/// Whether a parser that takes any bytes in a string gets past `offset`.
bool is_encoding_fault(std::string_view text, json::parse_options options, std::size_t offset) {
  options.allow_invalid_utf8 = true;
  ErrorCode ignored;
  return json::basic_parser<KeyFinder>(options, text)
             .write_some(false, text.data(), text.size(), ignored) > offset;
}

/// The start of `text`, short enough for a message.
std::string excerpt(std::string_view text) {
  const auto is_printable = [](unsigned char byte) { return byte >= ' '; };
  std::size_t size = 0;
  // Never stop inside a character, which has at most three bytes after its first.
  while (size < text.size() && is_printable(text[size]) &&
         (size < 32 || (size < 35 && (text[size] & 0xC0) == 0x80))) {
    ++size;
  }
  const bool is_cut = size < text.size() && is_printable(text[size]);
  return size == 0 ? "a line break or control character"
                   : concat(text.substr(0, size), is_cut ? "..." : "");
}

}  // namespace

std::string quoted(const json::value& value) { return excerpt(json::serialize(value)); }

JsonDocument::JsonDocument(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  if (text_.size() > max_bytes) {
    reject(name_, ": the manifest is larger than 1 MiB");
  }
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    reject(name_, ": the manifest is UTF-16; save it as UTF-8");
  }
  if (text_.starts_with("\xEF\xBB\xBF")) {
    text_.erase(0, 3);
  }
  // A lone CR ends a line too, and with it a comment. No string may hold one.
  for (std::size_t at = text_.find('\r'); at != std::string::npos; at = text_.find('\r', at + 1)) {
    text_[at] = text_[at + 1] == '\n' ? '\r' : '\n';
  }

  json::parse_options options;
  options.max_depth = max_depth;
  options.allow_comments = true;
  options.allow_trailing_commas = true;

  json::basic_parser<KeyFinder> parser(options, text_);
  ErrorCode error;
  const std::size_t consumed = parser.write_some(false, text_.data(), text_.size(), error);
  KeyFinder& finder = parser.handler();
  if (finder.duplicate) {
    fail_at_offset(finder.offset, "duplicate key " + quoted(json::string_view(*finder.duplicate)));
  }
  if (error == json::error::too_deep) {
    fail_at_offset(consumed, concat("the manifest is more than ", max_depth, " levels deep"));
  }
  if (error && is_encoding_fault(text_, options, consumed)) {
    fail_at_offset(consumed, "invalid JSON: it is not UTF-8; save it as UTF-8");
  }
  if (error || consumed < text_.size()) {
    fail_at_offset(
        consumed, concat("invalid JSON: ", error ? error.message() : "text after the value", " at ",
                         consumed < text_.size() ? excerpt(std::string_view(text_).substr(consumed))
                                                 : "the end of the file"));
  }
  key_offsets_ = std::move(finder.offsets);
  root_ = json::parse(text_, {}, options);
}

void JsonDocument::fail_at(const std::string& key, const std::string& message) const {
  const auto found = key_offsets_.find(key);
  fail_at_offset(found == key_offsets_.end() ? 0 : found->second, message);
}

void JsonDocument::fail_at_offset(std::size_t offset, const std::string& message) const {
  const std::string_view before = std::string_view(text_).substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto characters =
      std::ranges::count_if(line, [](char byte) { return (byte & 0xC0) != 0x80; });
  reject(name_, ":", std::ranges::count(before, '\n') + 1, ":", characters + 1, ": ", message);
}

}  // namespace hyperfold::detail
