#include "control/answers/path_answer.hpp"

#include "core/base/text.hpp"
#include "core/inspect/names.hpp"
#include "core/inspect/vl_share.hpp"

namespace weft::control {
namespace {

/// A selector in the top two bits and a code below, as on the wire and in `saquery`.
std::optional<SelectedValue> selected_value(const Request& request, const char* field) {
  const auto byte = request.number(field, 0xff);
  if (!byte) return std::nullopt;
  return std::bit_cast<SelectedValue>(static_cast<std::uint8_t>(*byte));
}

PathDemands demands_of(const Request& request) {
  PathDemands demands{.mtu = selected_value(request, "mtu"),
                      .rate = selected_value(request, "rate"),
                      .packet_life = selected_value(request, "packet_life"),
                      .reversible = request.flag("reversible")};
  demands.traits.service_id = request.number("service_id", ~std::uint64_t{0});
  if (const auto number = request.number("qos_class", 0xfff)) demands.traits.qos_class = *number;
  if (const auto key = request.number("pkey", 0xffff))
    demands.traits.pkey = static_cast<PKey>(*key);
  if (const auto sl = request.number("sl", sl_count - 1)) demands.sl = static_cast<Sl>(*sl);
  if (!demands.is_valid()) {
    throw Refused("bad_request",
                  "\"mtu\" and \"rate\" are a selector and a code in one byte, such as 0x84 for "
                  "exactly 2048 bytes, and this code does not exist");
  }
  return demands;
}

Json end_json(const Topology& topology, PathEnd end) {
  Json json = port_json(topology, end.port);
  json["lid"] = raw(end.lid);
  return json;
}

Json hop_json(const SubnetView& view, PathHop hop, std::optional<Sl> sl) {
  const Topology& topology = view.topology();
  const PortIndex peer = view.subnet->usable_peer(hop.output);
  const PortParameters& parameters = view.subnet->parameters[hop.output];
  Json json{{"port", port_json(topology, hop.output)},
            {"peer", peer == no_port ? Json() : port_json(topology, peer)},
            {"gbps", megabits(link_rate(topology, hop.output)) / 1000.0},
            {"mtu", bytes_in(parameters.mtu)},
            {"vl", nullptr},
            {"share", nullptr}};
  if (!sl || !view.qos->enabled()) return json;
  const bool has_vls = view.qos->takes_sl2vl(hop.output);
  if (!has_vls && parameters.data_vls > 1) return json;
  const Vl vl = has_vls ? view.qos->sl2vl(hop.output, hop.input)[*sl] : Vl{};
  json["vl"] = raw(vl);
  if (const Arbitration* arbitration = view.qos->arbitration(hop.output)) {
    const VlShare share = vl_share(*arbitration, vl, parameters.mtu);
    json["share"] = share.share;
    json["high_weight"] = share.high_weight;
    json["low_weight"] = share.low_weight;
  } else if (parameters.data_vls == 1) {
    json["share"] = vl == drop_vl ? 0.0 : 1.0;
  }
  return json;
}

std::string named_at(std::string_view kind, std::string_view name, const SourceLocation& where) {
  return fmt::format("{}{}{}", kind, name.empty() ? "" : fmt::format(" \"{}\"", printable(name)),
                     where.file.empty() ? "" : fmt::format(" ({})", where.brief()));
}

std::string cause_phrase(PathCause cause, const PathDecision& path, std::string_view fallback) {
  switch (cause) {
    case PathCause::level:
      return named_at("QoS level", path.match.level->name, path.match.level->where);
    case PathCause::partition:
      return named_at("partition", path.partition->name, path.partition->where);
    case PathCause::query: return "the query";
    case PathCause::engine: return "the routing engine, which needs it against credit loops";
    case PathCause::loopback: return "a path from a port to itself";
    case PathCause::rate_code: return "the rate codes that the end ports know";
    default: return std::string(fallback);
  }
}

/// What set a value. The text names a link unless `fallback` says that all links are alike.
Json cause_json(const Topology& topology, const PathDecision& path, PathCause cause,
                std::string_view fallback, PortIndex port = no_port) {
  Json json{{"cause", to_string(cause)}, {"text", cause_phrase(cause, path, fallback)}};
  if (cause != PathCause::link) return json;
  const PortIndex peer = topology.port(port).peer;
  json["port"] = port_json(topology, port);
  json["peer"] = peer == no_port ? Json() : port_json(topology, peer);
  if (fallback.empty()) {
    json["text"] = peer == no_port ? topology.port_name(port)
                                   : fmt::format("the link from {} to {}", topology.port_name(port),
                                                 topology.port_name(peer));
  }
  return json;
}

void add_values(Json& answer, const Topology& topology, const PathDecision& path) {
  const auto limit = [&](PathCause cause, PortIndex port, const char* field, const Json& value) {
    const auto is_equal = [&](const Json& hop) { return hop[field] == value; };
    const Json& hops = answer["hops"];
    const bool all_alike = !hops.empty() && std::all_of(hops.begin(), hops.end(), is_equal);
    return cause_json(topology, path, cause, all_alike ? "every link of the route" : "", port);
  };
  answer["sl"] = raw(path.sl);
  answer["pkey"] = hex(path.pkey);
  answer["mtu"] = bytes_in(path.mtu);
  answer["gbps"] = megabits(path.rate) / 1000.0;
  answer["rate_code"] = raw(path.rate);
  answer["packet_life"] = path.packet_life;
  answer["reversible"] = path.reversible;
  Json why{
      {"sl", {{"cause", to_string(path.sl_cause)}, {"text", explain_sl(path)}}},
      {"pkey", cause_json(topology, path, path.pkey_cause, "the first P_Key that the ports share")},
      {"mtu", limit(path.mtu_cause, path.mtu_port, "mtu", bytes_in(path.mtu))},
      {"rate", limit(path.rate_cause, path.rate_port, "gbps", megabits(path.rate) / 1000.0)},
      {"packet_life", cause_json(topology, path, path.packet_life_cause, "subnet_timeout")}};
  answer["why"] = std::move(why);
}

Json declared_json(std::string_view name, const SourceLocation& where) {
  return {{"name", printable(name)}, {"where", location_json(where)}};
}

}  // namespace

std::string explain_sl(const PathDecision& path) {
  std::string text = cause_phrase(path.sl_cause, path, "the lowest SL that the route carries");
  if (path.sl_cause != PathCause::level) return text;
  const MatchRule* rule = path.match.rule;
  if (rule == nullptr) return text + ", since no rule matches";
  return rule->is_ulp ? text : text + ", by " + named_at("rule", rule->use, rule->where);
}

Json traits_json(const QueryTraits& traits) {
  Json json = Json::object();
  if (traits.service_id) json["service_id"] = fmt::format("{:#x}", *traits.service_id);
  if (traits.qos_class) json["qos_class"] = *traits.qos_class;
  if (traits.pkey) json["pkey"] = hex(*traits.pkey);
  return json;
}

Json explain_path(const PathResolver& resolver, const Request& request) {
  const SubnetView& view = resolver.view();
  const Topology& topology = view.topology();
  const auto end_of = [&](const char* field) {
    const Named named = find_named_end(*view.subnet, request.text(field));
    return PathEnd{named.port, named.lid};
  };
  const PathEnd source = end_of("source");
  const PathDecision path =
      resolver.resolve(resolver.prepare(demands_of(request)), source, end_of("destination"));

  Json answer = new_answer();
  answer["source"] = end_json(topology, path.source);
  answer["destination"] = end_json(topology, path.destination);
  answer["found"] = path.found();
  const bool has_sl = path.found() || path.refusal == PathRefusal::sl_dropped;
  Json hops = Json::array();
  for (const PathHop hop : resolver.hops(path.source.port, path.destination)) {
    if (hop.output != path.destination.port)
      hops.push_back(hop_json(view, hop, has_sl ? std::optional(path.sl) : std::nullopt));
  }
  answer["hops"] = std::move(hops);
  const auto& [rule, level] = path.match;
  answer["rule"] = rule == nullptr ? Json() : declared_json(rule->use, rule->where);
  answer["level"] = level == nullptr ? Json() : declared_json(level->name, level->where);
  answer["partition"] = path.partition == nullptr
                            ? Json()
                            : declared_json(path.partition->name, path.partition->where);
  if (path.found()) {
    add_values(answer, topology, path);
  } else {
    answer["refusal"] = to_string(path.refusal);
    answer["reason"] = explain_refusal(path, topology);
  }
  return answer;
}

}  // namespace weft::control
