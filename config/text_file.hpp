#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "core/base/source_text.hpp"

namespace weft {

/// The size limit of configuration files. Topologies and table dumps pass their own.
inline constexpr std::size_t default_file_limit = 16 << 20;

/// Reads a whole file. It reports one that is unreadable, larger than `limit` or not 8-bit text.
std::optional<SourceText> read_text_file(const std::string& path, Diagnostics& diagnostics,
                                         std::size_t limit = default_file_limit);

/// Whether there is anything at `path`, for files that may be absent.
bool file_exists(const std::string& path);

/// Who may read a file that Weft writes.
enum class Readers { everyone, owner };

/// Replaces a file so that a crash leaves the old content or the new. It creates missing folders.
std::error_code write_file_atomically(const std::string& path, std::string_view content,
                                      Readers readers = Readers::everyone);

/// The same for a text that is too large to hold: `produce` gives its pieces to the function.
std::error_code write_pieces_atomically(
    const std::string& path,
    const std::function<void(const std::function<void(std::string_view)>&)>& produce,
    Readers readers = Readers::everyone);

}  // namespace weft
