#include "config/routing_digest.hpp"

#include <boost/crc.hpp>

#include "config/option_table.hpp"
#include "config/text_file.hpp"

namespace weft {

std::uint64_t routing_digest(Options options) {
  // The largest table dump that the engine `file` takes.
  constexpr std::size_t file_limit = std::size_t{4} << 30;
  std::map<std::string, std::string> said;
  const OptionTable table(options);
  for (const OptionSection& section : table.sections()) {
    if (!section.title.starts_with("Routing")) continue;
    for (const Option& option : section.options) {
      if (option.key.empty()) continue;
      std::string value = option.value.show();
      Diagnostics ignored;
      const auto file = section.title == "Routing files" && file_exists(value)
                            ? read_text_file(value, ignored, file_limit)
                            : std::nullopt;
      if (file) {
        said[option.key] = file->text();
      } else if (value != default_options().find_key(option.key)->value.show()) {
        said[option.key] = std::move(value);
      }
    }
  }
  if (options.qos.enabled) said["qos"] = "TRUE";

  boost::crc_32_type crc;
  for (const auto& [key, value] : said) {
    crc.process_bytes(key.c_str(), key.size() + 1);
    crc.process_bytes(value.c_str(), value.size() + 1);
  }
  return crc.checksum();
}

}  // namespace weft
