#include "core/services/sa/administrator.hpp"

#include "core/services/queries/fabric_queries.hpp"
#include "core/services/sa/group_queries.hpp"
#include "core/services/sa/route_queries.hpp"

namespace weft {
namespace {

/// One slice: this many requests with a small budget each, and one large budget for a table.
constexpr std::size_t requests_per_slice = 128;
constexpr std::size_t quick_budget = 64;
constexpr std::size_t table_budget = 4'096;
constexpr std::size_t group_batch = 512;
/// The senders of large tables that one slice looks at.
constexpr std::size_t table_turns_per_slice = 16;

/// Whether two ports have the same keys, or meet in a partition other than the default one.
bool are_one_tenant(const PKeyTables& pkeys, PortIndex a, PortIndex b) {
  return std::ranges::equal(pkeys.keys(a), pkeys.keys(b)) ||
         pkeys.first_shared(a, b, [](PKey key) { return base_of(key) != default_pkey; });
}

/// The status for a method and an attribute that the SA does not serve together.
SaStatus support_for(const SaRequest& request) {
  const MadHeader& header = request.header.mad;
  if (header.base_version != 1 || header.class_version != SaHeader::class_version)
    return SaStatus::bad_version;
  const auto one_of = [&](std::initializer_list<SaAttribute> attributes) {
    return std::ranges::count(attributes, request.attribute()) > 0;
  };
  using enum SaAttribute;
  const bool registered = one_of({mc_member, service, guid_info});
  const bool is_record =
      registered ||
      one_of({node, port_info, sl2vl, switch_info, linear_forwarding, link, path,
              multicast_forwarding, sm_info, pkey_table, vl_arbitration, inform_info_record});
  bool supported = false;
  switch (request.method()) {
    case Method::get: supported = is_record || one_of({class_port_info}); break;
    case Method::get_table: supported = is_record; break;
    case Method::set: supported = registered || one_of({inform_info}); break;
    case Method::remove: supported = registered; break;
    case Method::get_multi: supported = one_of({multipath}); break;
    default: return SaStatus::unsupported_method;
  }
  return supported ? SaStatus::ok : SaStatus::unsupported_attribute;
}

bool shows_a_table(SaAttribute attribute) {
  using enum SaAttribute;
  constexpr std::array tables{linear_forwarding, multicast_forwarding, pkey_table, sl2vl,
                              vl_arbitration};
  return std::ranges::count(tables, attribute) > 0;
}

}  // namespace

void Administrator::restore(const SaState& state, Instant now) {
  registry_ = GroupRegistry(state.groups, state.imported);
  for (const Service& service : state.services) services_.add(service, now);
  for (const Subscription& subscription : state.subscriptions) subscriptions_.add(subscription);
  for (const Alias& alias : state.aliases) aliases_.add(alias);
}

GroupReview Administrator::prepare(std::shared_ptr<const SubnetView> view,
                                   const SaSettings& settings) {
  GroupReview review = registry_.set_view(std::move(view), settings);
  take_group_changes();
  return review;
}

void Administrator::publish(std::shared_ptr<const SubnetView> view, const SaSettings& settings,
                            Instant now) {
  const auto before = std::exchange(view_, std::move(view));
  settings_ = settings;
  resolver_ = std::make_shared<const PathResolver>(*view_, settings_, resolver_.get());
  aliases_.keep_only(view_->topology());
  services_.keep_only_members(*view_);
  if (settings_.drop_event_subscriptions) {
    services_.keep_only(view_->topology());
    subscriptions_.keep_only(view_->topology());
  }
  if (before && !subscriptions_.all().empty()) {
    for (OutgoingNotice& change : service_changes(*before, *view_))
      reporter_.announce(std::move(change));
  }
  release_early(now);
}

void Administrator::release_early(Instant now) {
  holding_until_.reset();
  std::vector<SaRequest> early;
  while (auto request = early_.pop()) early.push_back(std::move(*request));
  for (SaRequest& request : early) {
    if (!is_stale(request, now)) sort_in(std::move(request), false);
  }
}

void Administrator::admit(const MadPacket& packet, Instant arrival) {
  auto request = SaRequest::parse(packet, arrival);
  if (request && is_unicast(request->from.lid)) sort_in(std::move(*request), true);
}

void Administrator::sort_in(SaRequest request, bool is_new) {
  const PortIndex port = view_ ? view_->subnet->lids.owner(request.from.lid) : no_port;
  if (port == no_port) {
    // A host asks as soon as its link is Active, which is before the sweep publishes its view.
    request.requester = Guid{raw(request.from.lid)};
    if (early_.has_room_for(request.requester)) early_.push(std::move(request));
    return;
  }
  request.requester = view_->topology().port(port).guid;
  if (request.method() == Method::report_response) reporter_.acknowledge(request);
  if (is_response(request.method())) return;

  const std::uint64_t key = request.header.sm_key;
  request.trusted = key != 0 && key == settings_.sa_key;
  if (drops(request, port, is_new)) return;
  if (const SaStatus status = support_for(request); status != SaStatus::ok) {
    send(request, refused(request, status, "the SA does not serve this"));
  } else if (view_->tables_are_unread && shows_a_table(request.attribute())) {
    send(request, refused(request, SaStatus::busy, "this master is still reading the tables"));
  } else if (request.attribute() == SaAttribute::multicast_forwarding) {
    enqueue(for_mfts_, std::move(request));
  } else if (request.attribute() == SaAttribute::mc_member && !request.is_query()) {
    enqueue(for_groups_, std::move(request));
  } else {
    enqueue(quick_, std::move(request));
  }
}

bool Administrator::drops(const SaRequest& request, PortIndex port, bool is_new) {
  const RequestOrigin origin(request, *view_->subnet, port, aliases_);
  const std::uint64_t most = settings_.sa_rate_threshold;
  const bool is_counted = most != 0 && is_new && !request.trusted;
  const std::uint64_t count = is_counted ? rates_.count(origin.guid(), request.arrival) : 0;
  if (count > most + 1) return true;
  std::string_view reason = origin.objection(settings_);
  // The specification has such a request go unanswered.
  if (request.header.sm_key != 0 && !request.trusted)
    reason =
        "its SA_Key is wrong, so it is not answered; give the client the value of sa_key, or no "
        "key";
  if (count > most) reason = "the port asks more often than sa_rate_threshold allows";
  if (reason.empty()) return false;
  tell(request, refused(request, SaStatus::denied, std::string(reason), Severity::warning));
  return true;
}

void Administrator::enqueue(RequestQueue& queue, SaRequest request) {
  if (queue.has_room_for(request.requester)) {
    queue.push(std::move(request));
  } else {
    ++output_.busy;
    output_.last_busy = request.requester;
  }
}

bool Administrator::is_stale(const SaRequest& request, Instant now) const {
  const auto limit = settings_.max_msg_fifo_timeout;
  return limit.count() > 0 && now - request.arrival > limit;
}

bool Administrator::is_wanted(const SaRequest& request, Instant now) {
  if (!is_stale(request, now)) return view_->topology().find_end_port(request.requester) != no_port;
  ++output_.stale;
  return false;
}

std::optional<SaRequest> Administrator::next_of(RequestQueue& queue, Instant now) {
  while (auto request = queue.pop()) {
    if (is_wanted(*request, now)) return request;
  }
  return std::nullopt;
}

void Administrator::forward(const Notice& notice) {
  if (!view_ || subscriptions_.all().empty()) return;
  if (auto outgoing = OutgoingNotice::of_trap(notice, *view_))
    reporter_.announce(std::move(*outgoing));
}

void Administrator::work(Instant now) {
  services_.expire(now);
  if (holding_until_ && *holding_until_ <= now) release_early(now);
  if (!view_) return;
  slice_.clear();
  while (slice_.size() < requests_per_slice) {
    auto request = next_of(quick_, now);
    if (!request) break;
    slice_.push_back(std::move(*request));
  }
  warm_for_paths(slice_, *resolver_);
  for (SaRequest& request : slice_) {
    SaOutcome outcome = dispatch(request, now);
    auto* scan = std::get_if<Scan>(&outcome);
    auto answer = scan != nullptr ? scan->advance(request, quick_budget)
                                  : std::move(std::get<SaAnswer>(outcome));
    if (answer) {
      send_or_hold(request, std::move(*answer));
    } else {
      // It starts again in its turn, so that a query that waits holds no records and no view.
      enqueue(tables_, std::move(request));
    }
  }
  advance_scans(now);
  reporter_.send(subscriptions_, *view_, now, output_.reports);
  for (const Guid port : reporter_.take_silent()) output_.silent_subscribers.push_back(port);
}

bool Administrator::may_scan(Guid sender) const {
  const Topology& topology = view_->topology();
  const PortIndex port = topology.find_end_port(sender);
  std::size_t of_tenant = 0;
  for (const RunningScan& running : scans_) {
    if (running.request.requester == sender) return false;
    const PortIndex other = topology.find_end_port(running.request.requester);
    if (port != no_port && other != no_port && are_one_tenant(*view_->pkeys, port, other))
      ++of_tenant;
  }
  return of_tenant < most_scans_per_tenant;
}

void Administrator::begin_scans(Instant now) {
  for (std::size_t turn = 0;
       turn < table_turns_per_slice && scans_.size() < most_scans && !tables_.empty(); ++turn) {
    if (!may_scan(tables_.next_sender())) {
      tables_.skip_turn();
      continue;
    }
    auto request = tables_.pop();
    if (!is_wanted(*request, now)) continue;
    SaOutcome outcome = dispatch(*request, now);
    if (auto* scan = std::get_if<Scan>(&outcome)) {
      scans_.push_back({std::move(*request), std::move(*scan)});
    } else {
      send(*request, std::get<SaAnswer>(std::move(outcome)));
    }
  }
}

void Administrator::advance_scans(Instant now) {
  begin_scans(now);
  if (scans_.empty()) return;
  auto& [request, scan] = scans_.front();
  if (is_stale(request, now)) {
    ++output_.stale;
  } else if (auto answer = scan.advance(request, table_budget)) {
    send(request, std::move(*answer));
  } else {
    scans_.splice(scans_.end(), scans_, scans_.begin());
    return;
  }
  scans_.pop_front();
}

SaOutcome Administrator::dispatch(const SaRequest& request, Instant now) {
  const Requester requester{view_, view_->topology().find_end_port(request.requester)};
  if (request.is_query()) return query(request, requester, now);
  const bool is_set = request.method() == Method::set;
  switch (request.attribute()) {
    case SaAttribute::service:
      if (!is_set) return services_.remove(request, {requester, aliases_}, now);
      return services_.set(request, {requester, aliases_},
                           settings_.quota(request.trusted, settings_.sa_etm_max_num_srvcs,
                                           ServiceRegistry::most_per_port),
                           now);
    case SaAttribute::guid_info:
      return is_set ? aliases_.set(request, requester, settings_.sm_assigned_guid)
                    : aliases_.remove(request, requester);
    case SaAttribute::inform_info:
      return subscriptions_.set(
          request, requester,
          settings_.quota(request.trusted, settings_.sa_etm_max_num_event_subs,
                          Subscriptions::most_per_port));
    default: return query_multipath(request, requester, {resolver_, aliases_, groups_});
  }
}

SaOutcome Administrator::query(const SaRequest& request, const Requester& requester, Instant now) {
  if (!settings_.sa_pr_full_world_queries_allowed && asks_for_all_paths(request)) {
    return refused(request, SaStatus::denied,
                   "it names neither end, and sa_pr_full_world_queries_allowed is FALSE");
  }
  switch (request.attribute()) {
    case SaAttribute::path: return query_paths(request, requester, {resolver_, aliases_, groups_});
    case SaAttribute::node: return query_nodes(request, requester);
    case SaAttribute::port_info: return query_port_infos(request, requester);
    case SaAttribute::switch_info: return query_switch_infos(request, requester);
    case SaAttribute::link: return query_links(request, requester);
    case SaAttribute::linear_forwarding: return query_forwarding_tables(request, requester);
    case SaAttribute::sl2vl: return query_sl2vl_maps(request, requester);
    case SaAttribute::vl_arbitration: return query_arbitration_tables(request, requester);
    case SaAttribute::pkey_table: return query_pkey_tables(request, requester);
    case SaAttribute::sm_info: return query_managers(request, requester, managers_);
    case SaAttribute::guid_info: return aliases_.query(request, requester);
    case SaAttribute::service: return services_.query(request, {requester, aliases_}, now);
    case SaAttribute::inform_info_record: return subscriptions_.query(request, requester);
    case SaAttribute::mc_member: return query_groups(request, requester, groups_);
    default: return query_class_port_info(request, requester);
  }
}

void Administrator::tell(const SaRequest& request, const SaAnswer& answer) {
  if (answer.reason.empty()) return;
  output_.refusals.push_back({request.requester, request.method(), request.attribute(),
                              answer.reply.header().status, answer.reason, answer.severity});
}

void Administrator::send(const SaRequest& request, SaAnswer answer) {
  tell(request, answer);
  output_.replies.push_back(std::move(answer.reply));
}

void Administrator::send_or_hold(SaRequest& request, SaAnswer answer) {
  const bool needs_partition =
      request.attribute() == SaAttribute::path ||
      (request.method() == Method::set && (request.attribute() == SaAttribute::mc_member ||
                                           request.attribute() == SaAttribute::service));
  const Guid sender{raw(request.from.lid)};
  if (!holding_until_ || !needs_partition || answer.reply.header().status == mad_status::ok ||
      !early_.has_room_for(sender))
    return send(request, std::move(answer));
  request.requester = sender;
  early_.push(std::move(request));
}

SaOutput Administrator::take_output() {
  if (view_ && view_->routes->hooks->shapes_path_sl()) {
    for (auto* packets : {&output_.replies, &output_.reports}) {
      for (MadPacket& packet : *packets) {
        MadAddress& to = packet.address;
        to.sl = view_->routes->hooks->path_sl(view_->topology().sm_port(), to.lid, to.sl);
      }
    }
  }
  return std::exchange(output_, {});
}

std::optional<Instant> Administrator::next_due(Instant now) const {
  if (backlog() > 0 || !tables_.empty() || !scans_.empty() || aliases_.has_dropped()) return now;
  std::optional<Instant> first;
  for (const auto due : {reporter_.next_due(now), services_.next_expiry(), holding_until_}) {
    if (due && (!first || *due < *first)) first = due;
  }
  return first;
}

void Administrator::serve_groups(Instant now) {
  registry_.drop_aliases(aliases_.take_dropped());
  for (std::size_t served = 0; served < group_batch; ++served) {
    auto request = next_of(for_groups_, now);
    if (!request) break;
    const PortIndex port =
        aliases_.find_port(*view_->subnet, request->record<McMemberRecord>().port_gid.value());
    const Guid owner = port == no_port ? Guid{} : view_->topology().port(port).guid;
    if (auto answer = registry_.serve(*request, owner)) send_or_hold(*request, std::move(*answer));
  }
  take_group_changes();
}

void Administrator::take_group_changes() {
  for (auto& [mgid, group] : registry_.take_changes()) {
    auto& held = groups_[mgid];
    const bool goes_on = held && group && held->serial == group->serial;
    if (held && !goes_on) announce(TrapNumber::group_deleted, *held);
    if (group && !goes_on) announce(TrapNumber::group_created, *group);
    group_edits_.push_back({held, group});
    held = std::move(group);
    if (!held) groups_.erase(mgid);
    ++group_revision_;
  }
}

void Administrator::announce(TrapNumber number, const Group& group) {
  if (view_ && !subscriptions_.all().empty())
    reporter_.announce(OutgoingNotice::of_group(number, *view_, group.mgid, group.parameters.pkey));
}

SaState Administrator::state(Instant now) const {
  SaState state{.groups = groups_, .services = services_.all(now), .aliases = aliases_.all()};
  for (const auto& [key, subscription] : subscriptions_.all())
    state.subscriptions.push_back(subscription);
  return state;
}

SaEdits Administrator::take_edits() {
  return {std::exchange(group_edits_, {}), services_.take_edits(), subscriptions_.take_edits(),
          aliases_.take_edits()};
}

std::uint64_t Administrator::revision() const {
  return group_revision_ + services_.revision() + subscriptions_.revision() + aliases_.revision();
}

}  // namespace weft
