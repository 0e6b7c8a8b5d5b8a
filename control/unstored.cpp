#include "control/unstored.hpp"

#include "core/base/text.hpp"

namespace weft::control {
namespace {

constexpr std::chrono::milliseconds storage_look_period{5};
constexpr std::chrono::seconds longest_storage_wait{3};

}  // namespace

Json unstored_json(const StorageState& state) {
  Json files = Json::array();
  for (const auto& [path, cause] : state.unstored) {
    if (!cause.empty()) files.push_back({{"path", printable(path)}, {"cause", cause}});
  }
  return files;
}

Json with_storage(Json answer, DaemonLink& daemon, std::string_view name) {
  for (Duration waited{};; waited += storage_look_period) {
    StorageState state = daemon.storage();
    std::erase_if(state.unstored, [name](const UnstoredFile& file) {
      return !std::string_view(file.path).substr(file.path.rfind('/') + 1).starts_with(name);
    });
    if (!state.unstored.empty() && state.unstored[0].cause.empty()) {
      if (waited < longest_storage_wait) {
        daemon.pause(storage_look_period);
        continue;
      }
      state.unstored[0].cause = "the disk does not answer";
    }
    answer["unstored"] = unstored_json(state);
    return answer;
  }
}

}  // namespace weft::control
