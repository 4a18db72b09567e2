#pragma once

#include <boost/json/value.hpp>
#include <map>
#include <string>

namespace hyperfold::detail {

/// A JSON file that remembers where its keys are. A byte order mark, comments and trailing commas
/// are accepted; duplicate keys are not.
class JsonDocument {
 public:
  static constexpr std::size_t max_bytes = 1 << 20;

  /// `name` begins every error message.
  JsonDocument(std::string name, std::string text);

  const boost::json::value& root() const { return root_; }

  /// Throws "name:line:column: message", at a key such as "/abi/major" or else at the start.
  [[noreturn]] void fail_at(const std::string& key, const std::string& message) const;

 private:
  [[noreturn]] void fail_at_offset(std::size_t offset, const std::string& message) const;

  std::string name_;
  std::string text_;
  boost::json::value root_;
  std::map<std::string, std::size_t> key_offsets_;
};

/// The value as JSON, cut short enough for a message.
std::string quoted(const boost::json::value& value);

}  // namespace hyperfold::detail
