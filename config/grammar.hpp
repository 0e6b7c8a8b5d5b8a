#pragma once

#include <string_view>
#include <tao/pegtl.hpp>
#include <type_traits>

/// The rules that the partition file and the QoS policy share. Both read a `SourceText`, in which
/// every line ends in `\n`.
namespace weft::grammar {

using namespace tao::pegtl;

using Newline = one<'\n'>;
using Blanks = star<one<' ', '\t', '\v', '\f'>>;
using Comment = seq<one<'#'>, star<not_one<'\n'>>>;
/// What may be left of a line, without its end.
using LineTail = seq<Blanks, opt<Comment>>;
/// White space and comments, over any number of lines.
using Gap = star<sor<space, Comment>>;
/// A character with the blanks around it.
template <char character>
using Mark = seq<Blanks, one<character>, Blanks>;

/// The first parameter of a collector's `take`.
template <class Rule>
using On = std::type_identity<Rule>;

/// Hands the text of each matched rule to the collector, if that has a `take` for the rule.
template <class Collector>
struct Collecting {
  template <class Rule>
  struct Action : nothing<Rule> {};

  template <class Rule>
  requires requires(Collector collector) { collector.take(On<Rule>{}, std::string_view{}); }
  struct Action<Rule> {
    template <class Match>
    static void apply(const Match& match, Collector& collector) {
      collector.take(On<Rule>{}, match.string_view());
    }
  };
};

/// Runs a grammar that matches any text, because it has rules for faults too.
template <class Grammar, class Collector>
void collect(std::string_view text, Collector& collector) {
  memory_input<tracking_mode::lazy> input(text.data(), text.size(), "");
  parse<Grammar, Collecting<Collector>::template Action>(input, collector);
}

}  // namespace weft::grammar
