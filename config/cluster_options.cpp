#include "config/cluster_options.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

/// Nothing if the list has been refused.
std::optional<std::vector<Endpoint>> read_endpoints(const Assignment& given, std::size_t most) {
  std::vector<Endpoint> endpoints;
  if (equal_ignoring_case(given.text, unset_value)) return endpoints;
  for (const std::string_view word : split(given.text, ", \t")) {
    const auto endpoint = Endpoint::parse(word);
    if (!endpoint) {
      given.refuse(word, fmt::format("'{:.60}' is not HOST:PORT", printable(word)),
                   "write it as sm1:7471, 192.0.2.1:7471 or [2001:db8::1]:7471");
      return std::nullopt;
    }
    if (std::ranges::count(endpoints, *endpoint) == 0) endpoints.push_back(*endpoint);
    if (endpoints.size() > most) {
      given.refuse(word, fmt::format("it takes at most {}", counted(most, "address", "addresses")));
      return std::nullopt;
    }
  }
  return endpoints;
}

Value one_endpoint(std::optional<Endpoint>& member) {
  const auto read = [&member](const Assignment& given) {
    if (const auto list = read_endpoints(given, 1))
      member = list->empty() ? std::nullopt : std::optional(list->front());
  };
  const auto show = [&member] { return member ? member->to_string() : std::string(unset_value); };
  return {read, show, "HOST:PORT"};
}

Value endpoint_list(std::vector<Endpoint>& member) {
  const auto read = [&member](const Assignment& given) {
    if (auto list = read_endpoints(given, ClusterSettings::most_members)) member = std::move(*list);
  };
  const auto show = [&member] {
    std::string list;
    for (const Endpoint& endpoint : member)
      list += (list.empty() ? "" : ",") + endpoint.to_string();
    return list.empty() ? std::string(unset_value) : list;
  };
  return {read, show, fmt::format("up to {} of HOST:PORT", ClusterSettings::most_members)};
}

}  // namespace

OptionSection cluster_section(ClusterSettings& settings) {
  const auto row = [](std::string key, Value value, std::string help) {
    return Option{std::move(key), own(at_start(std::move(value))), std::move(help)};
  };
  return {"Cluster",
          {row("cluster_listen", one_endpoint(settings.listen),
               "Where the other members of a cluster reach this one."),
           row("cluster_members", endpoint_list(settings.members),
               "The members, between commas. This one may be among them."),
           row("cluster_ca_file", text(settings.ca_file),
               "The authority that signs the certificates of all members."),
           row("cluster_cert_file", text(settings.cert_file), "This member's certificate."),
           row("cluster_key_file", text(settings.key_file), "This member's private key.")}};
}

void check_cluster_keys(const ClusterSettings& settings, const SourceLocation& where,
                        Diagnostics& diagnostics) {
  std::vector<std::string_view> missing;
  if (!settings.listen) missing.emplace_back("cluster_listen");
  if (settings.members.empty()) missing.emplace_back("cluster_members");
  if (missing.size() == 2) return;
  if (settings.ca_file.empty()) missing.emplace_back("cluster_ca_file");
  if (settings.cert_file.empty()) missing.emplace_back("cluster_cert_file");
  if (settings.key_file.empty()) missing.emplace_back("cluster_key_file");
  if (missing.empty()) return;
  diagnostics.error(where, fmt::format("a cluster also needs: {}", fmt::join(missing, ", ")),
                    "members talk only over mutual TLS; weft-certificates makes the files");
}

}  // namespace weft
