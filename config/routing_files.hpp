#pragma once

#include "config/configuration.hpp"
#include "config/tolerance.hpp"
#include "core/base/source_text.hpp"
#include "core/stages/routing/routing_files.hpp"

namespace weft {

/// Reads the routing files that the options name into `options.routing.files`. A file or a line
/// that cannot be read is skipped. The partitions and the policy come first.
void read_routing_files(Configuration& configuration, Tolerance& tolerance);

/// A GUID as `0x2c90300001234`, `0002c90300001234` or `0002:c903:0000:1234`, or in decimal.
std::optional<Guid> read_guid(const SourceText& source, std::string_view word,
                              Diagnostics& diagnostics);

/// Lines of `GUID`. Words after it, such as a node's name, are passed over.
std::vector<Guid> parse_guid_list(const SourceText& source, Diagnostics& diagnostics);
/// Lines of `GUID ID`.
decltype(RoutingFiles::ids) parse_ids(const SourceText& source, Diagnostics& diagnostics);
/// Lines of `GUID PORT...`.
decltype(RoutingFiles::port_orders) parse_port_orders(const SourceText& source,
                                                      Diagnostics& diagnostics);
/// Lines of `GUID PORT WEIGHT`.
decltype(RoutingFiles::hop_weights) parse_hop_weights(const SourceText& source,
                                                      Diagnostics& diagnostics);
/// Lines of `GUID PORT`.
decltype(RoutingFiles::uncounted_ports) parse_port_list(const SourceText& source,
                                                        Diagnostics& diagnostics);

/// The output of `dump_fts` or `ibroute`, or an `opensm-lfts.dump`.
StoredTables parse_stored_tables(const SourceText& source, Diagnostics& diagnostics);

}  // namespace weft
