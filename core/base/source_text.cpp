#include "core/base/source_text.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {

SourceText::SourceText(std::string name, std::string_view bytes) : name_(std::move(name)) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  text_.reserve(bytes.size() + 1);
  line_starts_.push_back(0);
  const auto end_line = [this] {
    text_ += '\n';
    line_starts_.push_back(text_.size());
  };
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::string_view rest = bytes.substr(i);
    if (rest.starts_with("\r\n") || rest.starts_with("\r\r\n")) continue;
    if (rest[0] == '\n' || rest[0] == '\r') {
      end_line();
    } else if (rest.starts_with("\xc2\xa0")) {
      text_ += ' ';
      ++i;
    } else {
      text_ += rest[0];
    }
  }
  if (line_starts_.back() != text_.size()) end_line();
}

std::vector<std::string_view> SourceText::lines() const {
  std::vector<std::string_view> found;
  found.reserve(line_starts_.size());
  for (std::size_t i = 0; i + 1 < line_starts_.size(); ++i) {
    found.push_back(text().substr(line_starts_[i], line_starts_[i + 1] - line_starts_[i] - 1));
  }
  return found;
}

SourceLocation SourceText::locate(std::string_view part) const {
  if (text_.empty()) return {.file = name_};
  constexpr std::size_t longest_excerpt = 4096;
  const auto offset = std::min<std::size_t>(part.data() - text_.data(), text_.size() - 1);
  const auto next = std::ranges::upper_bound(line_starts_, offset);
  const std::size_t start = *(next - 1);
  return {.file = name_,
          .line = static_cast<std::uint32_t>(next - line_starts_.begin()),
          .column = static_cast<std::uint32_t>(offset - start + 1),
          .excerpt = text_.substr(start, std::min(*next - start - 1, longest_excerpt))};
}

std::string_view without_comment(std::string_view line) {
  return trimmed(line.substr(0, line.find('#')));
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto first = text.find_first_not_of(separators); first != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, first);
    words.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return words;
}

}  // namespace weft
