#pragma once

#include "control/answers/json.hpp"

namespace weft::control {

/// One request of the control protocol. Whatever is wrong with it is thrown as `Refused`.
class Request {
 public:
  /// The most bytes in a request's line, and in that of one without a job's pairs.
  static constexpr std::size_t size_limit = 2 << 20;
  static constexpr std::size_t usual_size_limit = 64 << 10;

  /// Checks the syntax and the version.
  explicit Request(std::string_view line);

  const std::string& command() const { return command_; }
  /// Refuses any other field than these, `version` and `command`.
  void allow_only(std::span<const std::string_view> fields) const;

  bool has(const char* field) const { return body_.contains(field); }
  bool flag(const char* field) const;
  std::string text(const char* field) const;
  /// A list of strings, or one string. Empty if the field is absent.
  std::vector<std::string> texts(const char* field) const;
  /// A number, or a string that spells one, such as `0x8010`.
  std::optional<std::uint64_t> number(const char* field, std::uint64_t most) const;

 private:
  Json body_;
  std::string command_;
};

/// The refusal of a word that is not among the known ones. It names the closest, or all of them.
Refused unknown_word(std::string code, std::string_view kind, std::string_view word,
                     std::span<const std::string_view> known);

}  // namespace weft::control
