#pragma once

// Replaces a site's names in a bug report.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "control/answers/json.hpp"
#include "core/base/source_text.hpp"

namespace weft::control {

/// Collects the names that a site has chosen. A name keeps the kind that it was first given.
class SiteNames {
 public:
  /// `kind`, such as `user`, begins the pseudonym. Numbers, single letters and keywords of Weft's
  /// files, such as `Default`, are passed over: they tell nothing, and a replay needs them.
  void add(std::string_view kind, std::string_view name);
  /// Takes only the site's part of a node description, so that `node12 mlx5_0` stays an adapter of
  /// a server, and `MF0;leaf-4:MQM9701/U1` a managed switch.
  void add_description(std::string_view kind, std::string_view description);

  /// Nodes, also those that have left the fabric, users, cluster members and IPv4 addresses.
  void add_from_log(std::string_view text);
  /// Whatever an answer or an event of the daemon names.
  void add_from_answer(const Json& answer);
  void add_from_partitions(const SourceText& file);
  void add_from_policy(const SourceText& file);
  void add_from_name_map(const SourceText& file);
  /// The cluster's members, the log's prefix, and who may use the control socket.
  void add_from_options(const SourceText& file);

  /// From each name to its kind.
  const std::map<std::string, std::string>& all() const { return kinds_; }

 private:
  std::map<std::string, std::string> kinds_;
};

/// Gives each name one pseudonym, such as `server-7`. The numbers keep the order of the names.
class Pseudonyms {
 public:
  explicit Pseudonyms(const SiteNames& names);

  /// Replaces each name that stands as a whole word, in either letter case, raw or `printable`.
  std::string applied_to(std::string_view text) const;
  /// The same in every string of an answer. The names of its members stay.
  void apply_within(Json& answer) const;

 private:
  void add(std::string_view spelling, const std::string& pseudonym);

  /// By the name in lower case.
  std::unordered_map<std::string, std::string> pseudonyms_;
  /// These two spare most words of a long log the search.
  std::unordered_set<std::string> first_words_;
  std::set<std::size_t, std::greater<>> lengths_;
};

}  // namespace weft::control
