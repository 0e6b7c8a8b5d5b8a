#include "config/policy_syntax.hpp"

#include <algorithm>
#include <utility>

#include "config/grammar.hpp"
#include "config/vocabulary.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

using namespace grammar;

using Identifier = seq<alpha, star<sor<alnum, one<'-', '_'>>>>;
struct Keyword : Identifier {};
struct Criterion : Identifier {};

/// A list goes on behind a comma at the end of a line, unless a new statement follows.
using NewStatement = sor<eof, TAO_PEGTL_ISTRING("end-"), seq<Identifier, Blanks, one<':'>>>;
using Comma = seq<Mark<','>, opt<LineTail, Newline, Gap, not_at<NewStatement>>>;
using Quoted = seq<one<'"'>, star<not_one<'"', '\n'>>, one<'"'>, at<Blanks, one<',', '#', '\n'>>>;
struct Item : sor<Quoted, star<not_one<',', '#', '\n'>>> {};
struct Value : list<Item, Comma> {};
struct CriterionItem : star<not_one<',', ':', '#', '\n'>> {};

struct Field : seq<Keyword, opt<Mark<','>, Criterion, Blanks, list<CriterionItem, Comma>>,
                   Mark<':'>, Value> {};
struct Marker : seq<Keyword, at<LineTail, Newline>> {};
struct Malformed : plus<not_one<'\n'>> {};
using File = seq<Gap, star<sor<Field, Marker, Malformed>, Gap>>;

struct BlockKind {
  std::string_view name;
  std::string_view parent;
};

constexpr std::array<BlockKind, 12> block_kinds{{{"port-groups", ""},
                                                 {"port-group", "port-groups"},
                                                 {"qos-setup", ""},
                                                 {"vlarb-tables", "qos-setup"},
                                                 {"vlarb-scope", "vlarb-tables"},
                                                 {"sl2vl-tables", "qos-setup"},
                                                 {"sl2vl-scope", "sl2vl-tables"},
                                                 {"qos-levels", ""},
                                                 {"qos-level", "qos-levels"},
                                                 {"qos-match-rules", ""},
                                                 {"qos-match-rule", "qos-match-rules"},
                                                 {"qos-ulps", ""}}};

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool in_quotes = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
  return in_quotes ? text.substr(1, text.size() - 2) : text;
}

/// Drops the empty item that a comma at the end of a list leaves.
void drop_last_comma(std::vector<std::string_view>& items) {
  if (items.size() > 1 && items.back().empty()) items.pop_back();
}

/// Nests statements into blocks. After a fault in the nesting it reports nothing more, since all
/// that follows would seem to be out of place.
class Collector {
 public:
  Collector(const SourceText& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics) {}

  void take(On<Keyword> /*rule*/, std::string_view text) { line_ = {.keyword = text}; }
  void take(On<Criterion> /*rule*/, std::string_view text) { line_.criterion = text; }
  void take(On<CriterionItem> /*rule*/, std::string_view text) {
    line_.criterion_items.push_back(trimmed(text));
  }
  void take(On<Item> /*rule*/, std::string_view text) { line_.items.push_back(unquoted(text)); }
  void take(On<Value> /*rule*/, std::string_view text) { line_.value = trimmed(text); }
  void take(On<Field> /*rule*/, std::string_view /*text*/) {
    drop_last_comma(line_.items);
    drop_last_comma(line_.criterion_items);
    if (!lost_) open_.back().children.push_back(std::move(line_));
  }
  void take(On<Marker> /*rule*/, std::string_view word) {
    constexpr std::string_view end = "end-";
    if (lost_) return;
    if (equal_ignoring_case(word.substr(0, end.size()), end)) {
      close(word, word.substr(end.size()));
    } else {
      open(word);
    }
  }
  void take(On<Malformed> /*rule*/, std::string_view text) {
    if (lost_ || diagnostics_.saturated()) return;
    diagnostics_.error(source_.locate(text), "this line is not a keyword, nor 'keyword: value'",
                       is_open("qos-ulps") ? "write 'ULP : SL' or 'ULP, CRITERION VALUES : SL'"
                                           : "check for a missing ':'");
  }

  PolicyNode finish() {
    if (!lost_ && open_.size() > 1) {
      fail(open_.back().keyword, fmt::format("{} is never closed", open_.back().keyword),
           closing_hint());
    }
    return lost_ ? PolicyNode{} : std::move(open_.front());
  }

 private:
  bool is_open(std::string_view name) const {
    return equal_ignoring_case(open_.back().keyword, name);
  }

  std::string closing_hint() const {
    return fmt::format("close the block of line {} with end-{}",
                       source_.locate(open_.back().keyword).line, open_.back().keyword);
  }

  void fail(std::string_view at, std::string cause, std::string hint) {
    diagnostics_.error(source_.locate(at), std::move(cause), std::move(hint));
    lost_ = true;
  }

  void open(std::string_view word) {
    std::array<std::string_view, block_kinds.size()> names;
    std::ranges::transform(block_kinds, names.begin(), &BlockKind::name);
    const auto kind = find_word(word, names);
    if (!kind) {
      return fail(word, fmt::format("{} is not a block, and has no ':'", quoted_word(word)),
                  closest_word(word, names) ? suggest_word(word, names) : "write 'keyword: value'");
    }
    const std::string_view parent = block_kinds[*kind].parent;
    if (is_open(parent)) return open_.push_back({.keyword = word, .is_block = true});
    const bool parent_is_open = std::ranges::any_of(
        open_, [&](const PolicyNode& block) { return equal_ignoring_case(block.keyword, parent); });
    fail(word, fmt::format("{} cannot be here", word),
         parent_is_open ? closing_hint() : fmt::format("put it between {0} and end-{0}", parent));
  }

  void close(std::string_view word, std::string_view name) {
    if (open_.size() == 1)
      return fail(word, fmt::format("{} closes nothing", quoted_word(word)), {});
    if (!is_open(name)) {
      return fail(word,
                  fmt::format("{} does not close {}", quoted_word(word), open_.back().keyword),
                  closing_hint());
    }
    PolicyNode block = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(block));
  }

  const SourceText& source_;
  Diagnostics& diagnostics_;
  std::vector<PolicyNode> open_ = std::vector<PolicyNode>(1);
  PolicyNode line_;
  bool lost_ = false;
};

}  // namespace

PolicyNode parse_policy_syntax(const SourceText& source, Diagnostics& diagnostics) {
  Collector collector(source, diagnostics);
  collect<File>(source.text(), collector);
  return collector.finish();
}

}  // namespace weft
