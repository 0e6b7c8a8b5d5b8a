#include "actors/dump_writer.hpp"

namespace weft {

bool DumpWriter::is_wanted(const Options& options) {
  return (options.log.log_flags & log_flag::routing) != 0 && !options.files.dump_files_dir.empty();
}

void DumpWriter::write(const Options& options, std::vector<DumpFile> files) {
  for (DumpFile& file : files) {
    storage_->write(fmt::format("{}/{}", options.files.dump_files_dir, file.name),
                    std::move(file.write), Readers::everyone);
  }
}

}  // namespace weft
