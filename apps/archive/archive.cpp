#include "apps/archive/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <ctime>
#include <memory>
#include <stdexcept>

namespace weft {
namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

constexpr std::size_t block_size = 64 << 10;

/// libarchive's results are negative on a failure.
la_ssize_t checked(const Archive& handle, la_ssize_t result) {
  if (result >= 0) return result;
  const char* cause = archive_error_string(handle.get());
  throw std::runtime_error(cause == nullptr ? "the archive is damaged" : cause);
}

la_ssize_t append_to_string(archive*, void* bytes, const void* block, std::size_t size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(block), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

std::string pack_report(const ArchiveFiles& files) {
  std::string bytes;
  const Archive writer(archive_write_new(), archive_write_free);
  checked(writer, archive_write_set_format_pax_restricted(writer.get()));
  checked(writer, archive_write_add_filter_gzip(writer.get()));
  checked(writer, archive_write_set_bytes_in_last_block(writer.get(), 1));
  checked(writer, archive_write_open(writer.get(), &bytes, nullptr, append_to_string, nullptr));
  for (const auto& [name, content] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), (report_folder + ('/' + name)).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    checked(writer, archive_write_header(writer.get(), entry.get()));
    checked(writer, archive_write_data(writer.get(), content.data(), content.size()));
  }
  checked(writer, archive_write_close(writer.get()));
  return bytes;
}

ArchiveFiles unpack_report(const std::string& path, const std::set<std::string>& wanted,
                           std::size_t limit) {
  const Archive reader(archive_read_new(), archive_read_free);
  checked(reader, archive_read_support_format_tar(reader.get()));
  checked(reader, archive_read_support_filter_gzip(reader.get()));
  checked(reader, archive_read_open_filename(reader.get(), path.c_str(), block_size));
  const std::string folder = report_folder + std::string("/");
  ArchiveFiles files;
  archive_entry* entry = nullptr;
  while (checked(reader, archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF) {
    const char* const stored = archive_entry_pathname(entry);
    const std::string name = stored == nullptr ? "" : stored;
    if (!name.starts_with(folder) || !wanted.contains(name.substr(folder.size()))) continue;
    std::string content;
    std::array<char, block_size> block{};
    while (const auto size =
               checked(reader, archive_read_data(reader.get(), block.data(), block.size()))) {
      content.append(block.data(), size);
      if (content.size() > limit)
        throw std::runtime_error(name + " has more than " + std::to_string(limit >> 20) + " MiB");
    }
    files[name.substr(folder.size())] = std::move(content);
  }
  return files;
}

}  // namespace weft
