#pragma once

#include "sim/linux_host.hpp"

namespace weft::sim {

/// The end of a slow command.
struct CommandResult {
  std::string text;
  /// The exit status: 1 if a check found something.
  std::uint32_t status = 0;
  /// Not 0 if `text` says why the command failed.
  std::int32_t error = 0;
  /// What the work leaves to be done to the simulator itself, on that one's thread. May be empty.
  std::function<void(Simulator&)> effect;
};

/// What a command prints, or else `work` that gives it. The work uses a copy of the fabric, so any
/// thread may do it.
struct Outcome {
  std::string text;
  std::function<CommandResult()> work;
};

/// Carries out a command of `weft-sim ctl`. It throws `std::invalid_argument` for a bad one. A
/// word `path_sls=FILE` is followed by that file's content. `hosts start` fills `hosts`.
Outcome run_command(Simulator& simulator, std::optional<LinuxHosts>& hosts,
                    std::span<const std::string> words);

/// One line for each command.
std::string commands_help();

}  // namespace weft::sim
