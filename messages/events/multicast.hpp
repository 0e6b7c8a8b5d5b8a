#pragma once

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

/// A group has been created, or its members have changed.
struct GroupChanged {
  static constexpr EventKind kind{Topic::multicast, "group_changed", Severity::verbose};
  Gid mgid;
  Lid mlid = no_lid;
  std::uint64_t members = 0;

  std::string text() const {
    return fmt::format("group {} with MLID {:#x} has {}", to_string(mgid), raw(mlid),
                       counted(members, "member"));
  }
  std::vector<Field> fields() const {
    return {{"mgid", to_string(mgid)}, {"mlid", std::uint64_t{raw(mlid)}}, {"members", members}};
  }
};

/// The partition file has given a group another MTU, rate, SL, Q_Key or the like.
struct GroupRedefined {
  static constexpr EventKind kind{Topic::multicast, "group_redefined", Severity::info};
  Gid mgid;

  std::string text() const {
    return fmt::format("group {} has new parameters, so hosts are told to register again",
                       to_string(mgid));
  }
  std::vector<Field> fields() const { return {{"mgid", to_string(mgid)}}; }
};

struct GroupDeleted {
  static constexpr EventKind kind{Topic::multicast, "group_deleted", Severity::verbose};
  Gid mgid;

  std::string text() const { return fmt::format("group {} is deleted", to_string(mgid)); }
  std::vector<Field> fields() const { return {{"mgid", to_string(mgid)}}; }
};

struct MulticastTablesWritten {
  static constexpr EventKind kind{Topic::multicast, "tables_written", Severity::verbose};
  std::uint64_t blocks = 0;

  std::string text() const { return "wrote " + counted(blocks, "multicast forwarding block"); }
  std::vector<Field> fields() const { return {{"blocks", blocks}}; }
};

/// For writes between sweeps. A sweep reports its own failures.
struct MulticastTableNotWritten {
  static constexpr EventKind kind{Topic::multicast, "table_not_written", Severity::warning};
  Place node;
  std::string cause;

  std::string text() const {
    return fmt::format("the multicast table of {} is out of date: {}; the next sweep tries again",
                       node.to_string(), cause);
  }
  std::vector<Field> fields() const { return {{"node", node}, {"cause", cause}}; }
};

struct MulticastTreeIncomplete {
  static constexpr EventKind kind{Topic::multicast, "tree_incomplete", Severity::error};
  Sl sl{};
  std::uint64_t unreached = 0;
  Place first;

  std::string text() const {
    return fmt::format(
        "multicast on SL {} does not reach {}, such as {}: no tree was found that joins them "
        "without a credit loop; check their links, or choose another routing_engine or SL",
        sl, counted(unreached, "switch", "switches"), first.to_string());
  }
  std::vector<Field> fields() const {
    return {{"sl", std::uint64_t{raw(sl)}}, {"unreached", unreached}, {"first", first}};
  }
};

struct MulticastTreeUnproven {
  static constexpr EventKind kind{Topic::multicast, "tree_unproven", Severity::warning};
  Sl sl{};

  std::string text() const {
    return fmt::format(
        "multicast on SL {} can close a credit loop, which allow_credit_loops permits", sl);
  }
  std::vector<Field> fields() const { return {{"sl", std::uint64_t{raw(sl)}}}; }
};

}  // namespace weft
