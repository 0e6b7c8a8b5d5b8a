#include "config/partition_syntax.hpp"

#include <utility>

#include "config/grammar.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

using namespace grammar;

enum class Fault { no_colon, no_semicolon, no_comma, no_member, unended };
template <Fault fault>
struct Report : success {};
/// Reports a fault here, and skips the rest of the definition.
template <Fault fault>
using GiveUp = seq<Report<fault>, until<sor<one<';'>, eof>, sor<Comment, any>>>;

using WordCharacter = not_one<' ', '\t', '\v', '\f', '\n', '#', '=', ',', ':', ';'>;
struct Name : star<not_one<'\n', '#', '=', ',', ':', ';'>> {};
struct Word : plus<WordCharacter> {};
struct Value : star<WordCharacter> {};
using Term = seq<Word, opt<Mark<'='>, Value>>;

struct Title : seq<Name, opt<Mark<'='>, Value>> {};
struct Flag : Term {};
using Header = seq<Title, star<Gap, one<','>, Gap, opt<Flag>>, Gap, one<':'>>;

struct Mgid : star<sor<WordCharacter, one<':'>>> {};
struct GroupFlag : Term {};
using Group = seq<TAO_PEGTL_ISTRING("mgid"), Mark<'='>, Mgid, star<Mark<','>, opt<GroupFlag>>>;

struct Member : Term {};
using Entry = sor<Group, Member>;
using Separators = star<sor<space, one<','>, Comment>>;
/// A comma or the end of the line parts two entries.
using WholeEntry = seq<at<Entry, LineTail, one<',', ';', '\n'>>, Entry>;
using BodyEnd = sor<one<';'>, seq<eof, Report<Fault::unended>>,
                    seq<at<Title, Blanks, one<':'>>, GiveUp<Fault::no_semicolon>>,
                    seq<Entry, Blanks, GiveUp<Fault::no_comma>>, GiveUp<Fault::no_member>>;
using Body = seq<Separators, star<WholeEntry, Separators>, BodyEnd>;

struct Definition : sor<seq<Header, Body>, GiveUp<Fault::no_colon>> {};
using Between = star<sor<space, one<';'>, Comment>>;
using File = seq<Between, star<not_at<eof>, Definition, Between>>;

struct Collector {
  const SourceText& source;
  Diagnostics& diagnostics;
  std::vector<PartitionDefinition> definitions;
  PartitionDefinition open;
  PartitionDefinition::Term term;
  bool faulty = false;

  void take(On<Name> /*rule*/, std::string_view text) { term = {trimmed(text)}; }
  void take(On<Word> /*rule*/, std::string_view text) { term = {text}; }
  void take(On<Value> /*rule*/, std::string_view text) { term.value = text; }
  void take(On<Title> /*rule*/, std::string_view /*text*/) { open = {.title = term}; }
  void take(On<Flag> /*rule*/, std::string_view /*text*/) { open.flags.push_back(term); }
  void take(On<Member> /*rule*/, std::string_view /*text*/) { open.members.push_back(term); }
  void take(On<Mgid> /*rule*/, std::string_view text) { open.groups.push_back({text}); }
  void take(On<GroupFlag> /*rule*/, std::string_view /*text*/) {
    open.groups.back().flags.push_back(term);
  }
  void take(On<Definition> /*rule*/, std::string_view /*text*/) {
    if (!std::exchange(faulty, false)) definitions.push_back(std::move(open));
  }
  template <Fault fault>
  void take(On<Report<fault>> /*rule*/, std::string_view here) {
    report(fault, here);
  }

  void report(Fault fault, std::string_view here) {
    faulty = fault != Fault::unended;
    if (diagnostics.saturated()) return;
    const SourceLocation where = source.locate(here);
    const SourceLocation start = source.locate(open.title.word);
    switch (fault) {
      case Fault::no_colon:
        return diagnostics.error(where, "this is not the start of a partition",
                                 "write NAME=PKEY, FLAG, FLAG : MEMBER, MEMBER ;");
      case Fault::no_semicolon:
        return diagnostics.error(where, "a ':' cannot be in a list of members",
                                 fmt::format("end the partition of line {} with ';'", start.line));
      case Fault::no_comma:
        return diagnostics.error(where, "expected ',' or ';' or the end of the line",
                                 "members are GUID=full, GUID=limited, with commas between them");
      case Fault::no_member: return diagnostics.error(where, "expected a port GUID or a keyword");
      case Fault::unended:
        return diagnostics.warning(start, "the last partition does not end with ';'",
                                   "check that the file is complete");
    }
  }
};

}  // namespace

std::vector<PartitionDefinition> parse_partition_syntax(const SourceText& source,
                                                        Diagnostics& diagnostics) {
  Collector collector{source, diagnostics};
  collect<File>(source.text(), collector);
  return std::move(collector.definitions);
}

}  // namespace weft
