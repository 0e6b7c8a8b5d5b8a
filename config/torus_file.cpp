#include "config/torus_file.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {
namespace {

using torus::all_dimensions;
using torus::all_directions;
using torus::dimension_name;
using torus::Direction;

/// Every switch needs a LID.
constexpr unsigned most_switches = raw(last_unicast_lid);
constexpr unsigned last_port = 254;

/// The links by `Direction`, then the datelines by dimension, then the rest.
constexpr std::array<std::string_view, 15> keywords{
    "xp_link", "xm_link",    "yp_link",    "ym_link",     "zp_link",
    "zm_link", "x_dateline", "y_dateline", "z_dateline",  "torus",
    "mesh",    "next_seed",  "port_order", "max_changes", "portgroup_max_ports"};
constexpr std::size_t first_dateline = all_directions.size();

/// A fault at one word, which ends the reading of its line.
struct BadWord {
  std::string_view word;
  std::string cause;
  std::string hint;
};

/// The words of one line, of which the first is the keyword.
class Words {
 public:
  explicit Words(std::string_view line) : words_(split(line, " \t\v\f")) {}

  std::string_view keyword() const { return words_.front(); }
  bool empty() const { return next_ == words_.size(); }
  std::string_view peek() const { return words_[next_]; }

  std::string_view take(std::string_view what) {
    if (empty()) throw BadWord{words_.back(), fmt::format("{} must follow", what)};
    return words_[next_++];
  }

 private:
  std::vector<std::string_view> words_;
  std::size_t next_ = 1;
};

unsigned number_in(std::string_view word, std::string_view what, unsigned least, unsigned most) {
  const auto number = parse_number(word);
  if (number && *number >= least && *number <= most) return *number;
  throw BadWord{
      word, fmt::format("{} must be a number from {} to {}, not \"{}\"", what, least, most, word)};
}

Guid guid_in(std::string_view word) {
  // OpenSM reads digits after a bare 0 as octal, which nobody means by a GUID.
  const bool is_bare_hex = word.size() == 16 && word[0] == '0' && word[1] != 'x' && word[1] != 'X';
  const auto number = parse_number(word);
  if (number && *number != 0 && !is_bare_hex) return Guid{*number};
  throw BadWord{word, fmt::format("\"{}\" is not a GUID", word),
                "write the switch's node GUID in hexadecimal after 0x, as in 0x0002c90200412740"};
}

class Parser {
 public:
  Parser(const SourceText& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics) {}

  std::optional<TorusConfig> run() && {
    for (const std::string_view line : source_.lines()) {
      if (without_comment(line).empty()) continue;
      attempt([&] { read_line(Words(without_comment(line))); });
      // Without a shape, every later line would be an error too.
      if ((failed_ && shape_word_.empty()) || diagnostics_.saturated()) return std::nullopt;
    }
    attempt([&] { end_seed(); });
    if (!failed_ && config_.seeds.empty()) {
      diagnostics_.error(
          {.file = source_.name()},
          shape_word_.empty() ? "the file has no torus or mesh line" : "the file has no seed links",
          "`weft torus-config FABRIC` writes this file from the cabling");
    }
    if (failed_ || config_.seeds.empty()) return std::nullopt;
    return std::move(config_);
  }

 private:
  /// The seed being read, and the words that gave its parts.
  struct Draft {
    TorusSeed seed;
    std::string_view first_word;
    std::array<std::string_view, all_directions.size()> link_words;
    std::array<std::string_view, torus::dimension_count> dateline_words;
  };

  void attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (BadWord& bad) {
      diagnostics_.error(source_.locate(bad.word), std::move(bad.cause), std::move(bad.hint));
      failed_ = true;
    }
  }

  static std::size_t find_keyword(std::string_view word) {
    const auto* found = std::ranges::find_if(
        keywords, [&](std::string_view known) { return equal_ignoring_case(known, word); });
    if (found != keywords.end()) return found - keywords.begin();
    const auto close = closest_word(word, keywords);
    throw BadWord{word, fmt::format("unknown keyword \"{}\"", word),
                  close ? fmt::format("did you mean {}?", *close)
                        : fmt::format("the keywords are {}", fmt::join(keywords, ", "))};
  }

  void read_line(Words words) {
    const std::size_t index = find_keyword(words.keyword());
    const std::string_view keyword = keywords[index];
    if (keyword == "torus" || keyword == "mesh") {
      read_shape(words, keyword == "torus");
    } else if (shape_word_.empty() && index < first_dateline + torus::dimension_count) {
      throw BadWord{words.keyword(), "torus or mesh must come before the seeds",
                    "give the three radices first, as in: torus 8 8 1"};
    } else if (index < first_dateline) {
      read_link(words, all_directions[index]);
    } else if (index < first_dateline + torus::dimension_count) {
      read_dateline(words, index - first_dateline);
    } else if (keyword == "next_seed") {
      end_seed();
    } else if (keyword == "port_order") {
      read_port_order(words);
    } else if (keyword == "max_changes") {
      config_.max_changes = number_in(words.take("a count"), keyword, 0, UINT32_MAX);
    } else {
      config_.portgroup_max_ports = number_in(words.take("a count"), keyword, 1, UINT32_MAX);
    }
    if (!words.empty()) {
      diagnostics_.warning(source_.locate(words.peek()), "the rest of this line is ignored",
                           "put # before a comment, and each keyword on a line of its own");
    }
  }

  void read_shape(Words& words, bool closed) {
    if (!shape_word_.empty()) throw given_twice(words.keyword(), "the shape", shape_word_);
    torus::Grid& grid = config_.grid;
    for (const unsigned dimension : all_dimensions) {
      const std::string what = fmt::format("the {} radix", dimension_name(dimension));
      std::string_view word = words.take(what + " (1 if it is unused)");
      const bool says_mesh = word.ends_with('m') || word.ends_with('M');
      const bool says_torus = word.ends_with('t') || word.ends_with('T');
      if (word.size() > 1 && (says_mesh || says_torus)) word.remove_suffix(1);
      grid.radix[dimension] = number_in(word, what, 1, most_switches);
      grid.closed[dimension] = says_torus || (closed && !says_mesh) || grid.radix[dimension] == 1;
    }
    if (grid.size() < 2 || grid.size() > most_switches) {
      throw BadWord{words.keyword(),
                    fmt::format("this shape has {}; it must have 2 to {}",
                                counted(grid.size(), "switch", "switches"), most_switches)};
    }
    shape_word_ = words.keyword();
  }

  BadWord given_twice(std::string_view word, std::string_view what, std::string_view first) const {
    return {word, fmt::format("{} was given on line {} already", what, source_.locate(first).line),
            first.data() == shape_word_.data() ? "keep one"
                                               : "keep one, or begin another seed with next_seed"};
  }

  /// Two links of a seed name the same switch exactly if they are the two of a ring of 2.
  void check_one_place(std::string_view word, Guid neighbour, Direction direction) const {
    for (const Direction other : all_directions) {
      const auto& named = draft_.seed.neighbours[index_of(other)];
      const bool is_one_place =
          other == opposite(direction) && config_.grid.radix[dimension_of(other)] == 2;
      if (other == direction || !named || (named == neighbour) == is_one_place) continue;
      throw BadWord{word, is_one_place ? "with radix 2, both directions lead to the same switch"
                                       : "this switch has another place in the seed already"};
    }
  }

  void read_link(Words& words, Direction direction) {
    const std::string_view from = words.take("two switch GUIDs");
    const std::string_view to = words.take("a second switch GUID");
    const Guid common = guid_in(from);
    const Guid neighbour = guid_in(to);
    if (config_.grid.radix[dimension_of(direction)] == 1) {
      diagnostics_.warning(source_.locate(words.keyword()),
                           fmt::format("the {} radix is 1, so this link is ignored",
                                       dimension_name(dimension_of(direction))),
                           "remove the line, or correct the order of the radices");
      return;
    }
    auto& known = draft_.seed.neighbours[index_of(direction)];
    if (known && known != neighbour) {
      throw given_twice(words.keyword(), "this link", draft_.link_words[index_of(direction)]);
    }
    if (draft_.seed.common != Guid{} && draft_.seed.common != common) {
      throw BadWord{
          from,
          fmt::format("all links of a seed must leave one switch, here {}", draft_.seed.common),
          "put that switch first, or begin another seed with next_seed"};
    }
    if (neighbour == common) throw BadWord{to, "a link must join two different switches"};
    check_one_place(to, neighbour, direction);
    known = neighbour;
    draft_.seed.common = common;
    draft_.link_words[index_of(direction)] = words.keyword();
    if (draft_.first_word.empty()) draft_.first_word = words.keyword();
  }

  void read_dateline(Words& words, unsigned dimension) {
    const std::string_view word = words.take("a position");
    const unsigned radix = config_.grid.radix[dimension];
    const bool is_negative = word.starts_with('-');
    const auto distance = parse_number(word.substr(is_negative || word.starts_with('+') ? 1 : 0));
    if (!distance || *distance >= radix) {
      throw BadWord{word, fmt::format("the position must be a number from {} to {}, not \"{}\"",
                                      1 - static_cast<int>(radix), radix - 1, word)};
    }
    const unsigned position = is_negative ? *distance : (radix - *distance) % radix;
    std::string_view& earlier = draft_.dateline_words[dimension];
    if (!earlier.empty() && draft_.seed.position[dimension] != position) {
      throw given_twice(words.keyword(), "this dateline", earlier);
    }
    draft_.seed.position[dimension] = position;
    earlier = words.keyword();
    if (draft_.first_word.empty()) draft_.first_word = words.keyword();
  }

  void read_port_order(Words& words) {
    std::vector<PortNumber>& order = config_.port_order;
    order.clear();
    do {
      const PortNumber port = number_in(words.take("port numbers"), "a port", 0, last_port);
      if (std::ranges::count(order, port) == 0) order.push_back(port);
    } while (!words.empty() && std::isdigit(static_cast<unsigned char>(words.peek()[0])) != 0);
  }

  void check_dimension(const Draft& draft, unsigned dimension) const {
    const char name = dimension_name(dimension);
    unsigned links = 0;
    for (const Direction direction : {torus::plus(dimension), torus::minus(dimension)}) {
      if (!draft.seed.neighbours[index_of(direction)]) continue;
      ++links;
      if (seed_neighbour(config_.grid, draft.seed, direction) != torus::no_cell) continue;
      throw BadWord{
          draft.link_words[index_of(direction)],
          fmt::format("this link leads off the end of the open dimension {}", name),
          fmt::format("if the seed is N switches from the start, add: {}_dateline -N", name)};
    }
    if (links < 2 && needs_both_links(config_.grid, dimension)) {
      throw BadWord{draft.first_word,
                    fmt::format("this seed needs both {0}p_link and {0}m_link, because {0} is a "
                                "ring of 4",
                                name)};
    }
    if (links == 0 && config_.grid.radix[dimension] > 1) {
      throw BadWord{draft.first_word, fmt::format("this seed needs {0}p_link or {0}m_link", name)};
    }
  }

  void end_seed() {
    const Draft draft = std::exchange(draft_, {});
    // After an error, a link that seems to be lacking may be the one that was refused.
    if (draft.first_word.empty() || failed_) return;
    for (const unsigned dimension : all_dimensions) check_dimension(draft, dimension);
    config_.seeds.push_back(draft.seed);
  }

  const SourceText& source_;
  Diagnostics& diagnostics_;
  TorusConfig config_;
  Draft draft_;
  /// Empty until the shape is read.
  std::string_view shape_word_;
  bool failed_ = false;
};

std::string format_seed(const TorusSeed& seed, const std::function<std::string(Guid)>& describe) {
  std::string text;
  for (const Direction direction : all_directions) {
    const auto& neighbour = seed.neighbours[index_of(direction)];
    if (!neighbour) continue;
    text += fmt::format("{} {} {}", keywords[index_of(direction)], seed.common, *neighbour);
    if (describe) text += fmt::format("  # {} -> {}", describe(seed.common), describe(*neighbour));
    text += '\n';
  }
  for (const unsigned dimension : all_dimensions) {
    if (seed.position[dimension] == 0) continue;
    text += fmt::format("{} -{}\n", keywords[first_dateline + dimension], seed.position[dimension]);
  }
  return text;
}

}  // namespace

std::optional<TorusConfig> parse_torus_file(const SourceText& source, Diagnostics& diagnostics) {
  return Parser(source, diagnostics).run();
}

std::string format_torus_file(const TorusConfig& config,
                              const std::function<std::string(Guid)>& describe) {
  const TorusConfig defaults;
  std::string text = to_string(config.grid) + '\n';
  if (config.portgroup_max_ports != defaults.portgroup_max_ports) {
    text += fmt::format("portgroup_max_ports {}\n", config.portgroup_max_ports);
  }
  if (config.max_changes != defaults.max_changes) {
    text += fmt::format("max_changes {}\n", config.max_changes);
  }
  if (!config.port_order.empty()) {
    text += fmt::format("port_order {}\n", fmt::join(config.port_order, " "));
  }
  for (const TorusSeed& seed : config.seeds) {
    text += &seed == config.seeds.data() ? "\n" : "\nnext_seed\n";
    text += format_seed(seed, describe);
  }
  return text;
}

}  // namespace weft
