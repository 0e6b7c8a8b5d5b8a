#pragma once

// A bug report as a `.tar.gz` file. What goes wrong is thrown as `std::runtime_error`.

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace weft {

/// Contents by their paths below the archive's one folder.
using ArchiveFiles = std::map<std::string, std::string>;

inline constexpr const char* report_folder = "weft-report";
/// The files of a report that `weft-sim` serves.
inline constexpr const char* report_topology = "replay/fabric.topo";
inline constexpr const char* report_hardware = "replay/hardware";

/// Whether a file is named as a report is.
inline bool is_report_name(std::string_view path) {
  return path.ends_with(".tar.gz") || path.ends_with(".tgz");
}

/// The bytes of the archive.
std::string pack_report(const ArchiveFiles& files);

/// Those of the `wanted` files that the archive has. It refuses one of more than `limit` bytes.
ArchiveFiles unpack_report(const std::string& path, const std::set<std::string>& wanted,
                           std::size_t limit);

}  // namespace weft
