#include "core/stages/partitions/tenant_edit.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/fabric/topology/subnet.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/partitions/tenant_file.hpp"

namespace weft {
namespace {

using EditAction = TenantEdit::Action;

/// UFM gives these names, and its clients expect them.
constexpr std::string_view unnamed_prefix = "api_pkey_";

struct EditRefused : std::runtime_error {
  explicit EditRefused(const std::string& text, std::string_view its_code = "refused")
      : runtime_error(text), code(its_code) {}
  std::string_view code;
};

class EditPlanner {
 public:
  EditPlanner(const Tenants& tenants, const TenantEdit& edit, const TenantTerms& terms)
      : tenants_(tenants),
        others_(tenants.records()),
        edit_(edit),
        topology_(*terms.subnet.topology),
        terms_(terms) {
    std::erase_if(others_, [](const auto& tenant) { return tenant->is_deleted; });
    for (const TenantMember& member : edit.members) named_[member.guid] = member;
  }

  TenantChange plan() {
    const PKey key = choose_key();
    std::erase_if(others_, [key](const auto& tenant) { return tenant->pkey == key; });
    const Tenant* const held = tenants_.find(key);
    refuse_key_of_file(key, held);
    const Tenant gone{.pkey = key, .is_deleted = true};
    Tenant before = held != nullptr ? *held : gone;
    Tenant after = starting_point(before);
    change_.name = after.name;
    if (!after.is_deleted) apply(after);
    const bool is_emptied = edit_.action == EditAction::remove && edit_.follows_members &&
                            after.members.empty() && !before.members.empty();
    if (edit_.action == EditAction::erase || is_emptied) after = gone;
    before.stamp = after.stamp = terms_.stamp;
    compare(before, after);
    change_.records.push_back(std::make_shared<const Tenant>(after));
    if (!after.is_deleted && edit_.action != EditAction::remove) check(after);
    return std::move(change_);
  }

 private:
  const PartitionConfig& config() const { return terms_.pkeys.config(); }

  const Partition* in_file(PKey key) const {
    const Partition* const partition = terms_.pkeys.partition(key);
    return partition != nullptr && !partition->is_run_time ? partition : nullptr;
  }

  static EditRefused belongs_to_file(const Partition& partition) {
    const std::string where = partition.where.line == 0 ? "" : partition.where.brief() + ": ";
    return EditRefused(
        fmt::format("{}partition {} ({}) belongs to the partition file; change it "
                    "there, or choose another P_Key and name",
                    where, printable(partition.name), partition.pkey));
  }

  /// A run-time partition whose key the file has taken can only be deleted.
  void refuse_key_of_file(PKey key, const Tenant* held) const {
    const Partition* const partition = in_file(key);
    if (partition != nullptr && (held == nullptr || edit_.action != EditAction::erase))
      throw belongs_to_file(*partition);
  }

  const Tenant* find_by_name(std::string_view name) const {
    for (const auto& tenant : others_) {
      if (tenant->name == name) return tenant.get();
    }
    for (const Partition& partition : config().partitions) {
      if (!partition.is_run_time && partition.name == name) throw belongs_to_file(partition);
    }
    return nullptr;
  }

  /// The file gives out keys from the bottom, and so do most clouds.
  PKey choose_key() const {
    if (edit_.pkey != PKey{}) return base_of(edit_.pkey);
    if (const Tenant* const tenant = find_by_name(edit_.name)) return tenant->pkey;
    if (edit_.action != EditAction::create) throw unknown(printable(edit_.name));
    // A host that has not answered since may still hold the key of a deleted partition.
    for (const bool reuses : {false, true}) {
      for (auto key = raw(default_pkey); key > 0; --key) {
        if (in_file(PKey{key}) == nullptr && tenants_.find(PKey{key}) == nullptr &&
            (reuses || tenants_.stamp_of(PKey{key}) == 0))
          return PKey{key};
      }
    }
    throw EditRefused("all P_Keys are in use");
  }

  static EditRefused unknown(std::string_view name) {
    return EditRefused(fmt::format("there is no run-time partition {:.80}", name), "bad_name");
  }

  Tenant starting_point(const Tenant& before) const {
    const EditAction action = edit_.action;
    if (!before.is_deleted && action == EditAction::create)
      throw EditRefused(fmt::format("partition {} ({}) exists already", before.name, before.pkey));
    if (!before.is_deleted) return before;
    if (action == EditAction::set || (action != EditAction::create && !edit_.follows_members))
      throw unknown(fmt::format("{}", before.pkey));
    if (action == EditAction::remove || action == EditAction::erase) return before;
    return {.pkey = before.pkey, .name = choose_name(before.pkey)};
  }

  std::string choose_name(PKey key) const {
    std::string usual = fmt::format("{}{:#x}", unnamed_prefix, raw(key));
    if (edit_.name.empty() || edit_.name == usual) return usual;
    if (!is_tenant_name(edit_.name) || edit_.name.starts_with(unnamed_prefix)) {
      throw EditRefused(fmt::format("a name has up to 64 letters, digits, '_', '.' and '-', begins "
                                    "with a letter, and does not begin with {}",
                                    unnamed_prefix),
                        "bad_request");
    }
    if (const Tenant* const other = find_by_name(edit_.name))
      throw EditRefused(fmt::format("partition {} has the name {}", other->pkey, other->name));
    return edit_.name;
  }

  void apply(Tenant& tenant) const {
    if (!terms_.qos && edit_.sl.value_or(Sl{}) != Sl{})
      throw EditRefused("QoS is off, so every partition has SL 0; set 'qos TRUE' or pass -Q");
    if (named_.contains(Guid{})) throw EditRefused("no port has the GUID 0", "bad_request");
    tenant.ipoib = edit_.ipoib.value_or(tenant.ipoib);
    tenant.mtu = edit_.mtu.value_or(tenant.mtu);
    tenant.rate = edit_.rate.value_or(tenant.rate);
    tenant.sl = edit_.sl.value_or(tenant.sl);
    std::erase_if(tenant.members, [this](const TenantMember& member) {
      return edit_.action == EditAction::replace || named_.contains(member.guid);
    });
    if (edit_.action == EditAction::remove) return;
    for (const auto& [guid, member] : named_) tenant.members.push_back(member);
    std::ranges::sort(tenant.members);
  }

  void compare(const Tenant& before, const Tenant& after) {
    change_.differs = before != after;
    change_.creates = before.is_deleted && !after.is_deleted;
    for (const TenantMember& member : after.members) {
      if (!std::ranges::binary_search(before.members, member)) change_.added.push_back(member.guid);
    }
    for (const TenantMember& member : before.members) {
      if (std::ranges::binary_search(after.members, member.guid, {}, &TenantMember::guid)) continue;
      change_.removed.push_back(member.guid);
      if (!named_.contains(member.guid)) change_.concerned.push_back(member.guid);
    }
    for (const auto& [guid, member] : named_) change_.concerned.push_back(guid);
    std::ranges::sort(change_.concerned);
  }

  void check(const Tenant& tenant) {
    std::unordered_map<Guid, std::size_t> keys_elsewhere;
    std::size_t members = tenant.members.size();
    for (const auto& other : others_) {
      members += other->members.size();
      survey(*other, keys_elsewhere);
    }
    if (members > most_tenant_members && !change_.added.empty()) {
      throw EditRefused(
          fmt::format("run-time partitions have at most {} members together", most_tenant_members),
          "too_large");
    }
    refuse_index0_of_file();
    for (const Guid guid : change_.added) check_port(guid, keys_elsewhere[guid]);
    warn_of_links(tenant);
    warn_of_default(tenant);
  }

  /// Counts the keys that the named ports have there, and takes index 0 from those that claim it.
  void survey(const Tenant& other, std::unordered_map<Guid, std::size_t>& keys) {
    std::shared_ptr<Tenant> changed;
    for (std::size_t index = 0; index < other.members.size(); ++index) {
      const auto named = named_.find(other.members[index].guid);
      if (named == named_.end()) continue;
      ++keys[named->first];
      if (!named->second.index0 || !other.members[index].index0) continue;
      if (!changed) changed = std::make_shared<Tenant>(other);
      changed->members[index].index0 = false;
    }
    if (!changed) return;
    changed->stamp = terms_.stamp;
    change_.differs = true;
    change_.records.push_back(std::move(changed));
  }

  /// The first of the named ports that claims index 0, and that an entry of the file stands for.
  std::optional<Guid> claimant_in(const PartitionMember& entry) const {
    const auto claims = [&](Guid guid) { return named_.contains(guid) && named_.at(guid).index0; };
    if (entry.selector == PortSelector::guid)
      return claims(entry.guid) ? std::optional(entry.guid) : std::nullopt;
    for (const auto& [guid, member] : named_) {
      const PortIndex port = topology_.find_end_port(guid);
      if (member.index0 && port != no_port && selects(entry.selector, topology_, port)) return guid;
    }
    return std::nullopt;
  }

  void refuse_index0_of_file() const {
    for (const Partition& partition : config().partitions) {
      if (partition.is_run_time || partition.pkey == default_pkey) continue;
      for (const PartitionMember& entry : partition.members) {
        const auto guid = entry.indx0 ? claimant_in(entry) : std::nullopt;
        if (!guid) continue;
        throw EditRefused(fmt::format("{}: the partition file gives index 0 of port {} to {}",
                                      config().locate(entry).brief(), *guid, partition.pkey));
      }
    }
  }

  void check_port(Guid guid, std::size_t keys_elsewhere) {
    const PortIndex port = topology_.find_end_port(guid);
    if (port == no_port) {
      if (const NodeIndex node = topology_.find_node(guid); node != no_node) {
        warn(fmt::format("{} is the node GUID of {}, and gets no key: give its port GUID", guid,
                         topology_.name(node)));
      }
      return;
    }
    const PKeyTables& pkeys = terms_.pkeys;
    const PortIndex guard = topology_.port(port).peer;
    for (const PortIndex table : {port, guard}) {
      if (table == no_port || pkeys.capacity(table) == 0 ||
          (table == guard && topology_.is_end_port(guard)))
        continue;
      const std::size_t of_file = std::ranges::count_if(
          pkeys.wanted(table), [this](PKey key) { return in_file(key) != nullptr; });
      if (of_file + keys_elsewhere < pkeys.capacity(table)) continue;
      throw EditRefused(fmt::format("the table of {} is full, with {}; take {} out of a partition",
                                    topology_.port_name(table),
                                    counted(pkeys.capacity(table), "P_Key"), guid));
    }
  }

  void warn_of_links(const Tenant& tenant) {
    if (!tenant.ipoib) return;
    for (const TenantMember& member : tenant.members) {
      const PortIndex port = topology_.find_end_port(member.guid);
      if (port == no_port || terms_.subnet.usable_peer(port) == no_port) continue;
      const Mtu mtu = terms_.subnet.parameters[port].mtu;
      const Rate rate = link_rate(topology_, port);
      if (mtu >= tenant.mtu && megabits(rate) >= megabits(tenant.rate)) continue;
      warn(
          fmt::format("{} cannot use IPoIB here: its link has {} and an MTU of {}, and the "
                      "partition needs {} and {}",
                      topology_.port_name(port), to_string(rate), bytes_in(mtu),
                      to_string(tenant.rate), bytes_in(tenant.mtu)));
    }
  }

  void warn_of_default(const Tenant& tenant) {
    const auto is_open = [this](const TenantMember& member) {
      const PortIndex port = topology_.find_end_port(member.guid);
      return port != no_port && port != topology_.sm_port() &&
             terms_.pkeys.key_in(port, default_pkey) == full_member_of(default_pkey);
    };
    const auto open = std::ranges::find_if(tenant.members, is_open);
    if (open == tenant.members.end()) return;
    warn(
        fmt::format("port {} is a full member of the default partition, and so reaches every "
                    "host; in the partition file, write: Default=0x7fff : ALL=limited, SELF=full;",
                    open->guid));
  }

  void warn(std::string text) {
    constexpr std::size_t most_warnings = 16;
    if (change_.warnings.size() < most_warnings) change_.warnings.push_back(std::move(text));
  }

  const Tenants& tenants_;
  /// Those that are not deleted, and once the key is chosen without the one that is edited.
  TenantRecords others_;
  const TenantEdit& edit_;
  const Topology& topology_;
  const TenantTerms& terms_;
  std::map<Guid, TenantMember> named_;
  TenantChange change_;
};

}  // namespace

std::string_view to_string(TenantEdit::Action action) {
  constexpr std::array<std::string_view, 6> names{"create", "add", "replace",
                                                  "remove", "set", "delete"};
  return names[raw(action)];
}

TenantChange plan_edit(const Tenants& tenants, const TenantEdit& edit, const TenantTerms& terms) {
  try {
    return EditPlanner(tenants, edit, terms).plan();
  } catch (const EditRefused& refusal) {
    return {refusal.what(), refusal.code};
  }
}

std::vector<PortIndex> owed_ports(std::span<const Guid> ports, const Topology& topology,
                                  const PKeyTables& pkeys) {
  std::vector<PortIndex> owed;
  for (const Guid guid : ports) {
    const PortIndex port = topology.find_end_port(guid);
    if (port == no_port) continue;
    for (const PortIndex each : {port, topology.port(port).peer}) {
      if (each != no_port && pkeys.capacity(each) != 0 && !pkeys.held(each).is_current)
        owed.push_back(each);
    }
  }
  return owed;
}

}  // namespace weft
