#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <iostream>

#include "apps/weft-sim/invocation.hpp"
#include "core/base/text.hpp"
#include "sim/server/commands.hpp"

namespace weft::sim::cli {
namespace {

namespace po = boost::program_options;

constexpr std::string_view help = R"(Usage:
  weft-sim serve FABRIC --socket PATH [OPTION...]
  weft-sim run --socket PATH [--host NODE] -- COMMAND...
  weft-sim ctl --socket PATH COMMAND [ARGUMENT...]

Simulates an InfiniBand fabric, on which programs that use libibumad run unmodified.
FABRIC is the output of ibnetdiscover or iblinkinfo, a FILE.tar.gz from `weft report`, or a
generated topology such as ft2:8 or torus:4x4x4.
A NODE is given by its name in that file, its description or its GUID.

Options of serve:
  --hardware FILE         A hardware profile; or `mixed` for every kind, drawn by the seed
  --seed NUMBER           Decides mixed hardware, and which MADs a fault takes (1)
  --timed                 Let links and agents take time; each of the next six implies it
  --hop-latency US        Microseconds for each link (5)
  --switch-service US     Microseconds for each SMP at a switch (200)
  --adapter-service US    Microseconds for each SMP at an adapter or a router (50)
  --agent-queue COUNT     The SMPs that an agent holds before it drops any (8)
  --shared-service US     Microseconds for each SMP at a bottleneck that all SMPs share (0, none)
  --shared-queue COUNT    The SMPs that the bottleneck holds before it drops any (16)

Commands of ctl:
{}
Patterns of traffic, each followed by its keys. HOSTS are names, with commas or wildcards:
  flows from=HOSTS to=HOSTS, incast to=HOSTS [from=HOSTS], shift by=COUNT, ring, all-to-all, pairs
  hosts=HOSTS             Confines the last four to these hosts
  sl=SL pkey=P_KEY        The SL (0) and the partition (that of the source's first P_Key)
  size=BYTES rate=GB/S    Each packet's payload (the path's MTU), and a limit for each flow
  name=TEXT path_sls=FILE Its name in the report; SLs for each pair, added to sl
  model=packet|flow time=US buffer=BYTES seed=NUMBER list=flows   For the whole run
  sustain=SECONDS         Keep the port counters moving at the run's rates for this long

Example:
  weft-sim serve ft2:8 --socket fabric.sock &
  weft-sim run --socket fabric.sock -- weftd --once
  weft-sim run --socket fabric.sock --host host-5 -- ibnetdiscover
  weft-sim ctl --socket fabric.sock check
  weft-sim ctl --socket fabric.sock traffic incast to=host-2 sl=1 pairs time=500

The exit status is 0 on success, 1 if `check` finds something or `traffic` meets drops or deadlock,
and 2 if the command could not be carried out. That of `run` is its command's.
)";

struct Command {
  std::string_view name;
  int (*run)(const Invocation&);
  /// What it lacks without operands.
  std::string_view operand;
  std::vector<const char*> valued_options;
  std::vector<const char*> flags;
};

const Command commands[] = {
    {"serve",
     serve_command,
     "a FABRIC",
     {"socket", "hardware", "seed", "hop-latency", "switch-service", "adapter-service",
      "agent-queue", "shared-service", "shared-queue"},
     {"timed"}},
    {"run", run_command, "a COMMAND after --", {"socket", "host"}},
    {"ctl", ctl_command, "a COMMAND", {"socket"}},
};

Invocation parse(const Command& command, const std::vector<std::string>& arguments) {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const char* name : command.flags) known.add_options()(name, "");
  for (const char* name : command.valued_options)
    known.add_options()(name, new po::untyped_value(false));
  // An abbreviation that works today would break when a later option begins the same way.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  Invocation invocation;
  for (const po::option& given :
       po::command_line_parser(arguments).options(known).style(style).run().options) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    if (given.position_key >= 0) {
      invocation.operands.push_back(value);
    } else if (!invocation.options.emplace(given.string_key, value).second) {
      throw po::error(fmt::format("--{} is given twice", given.string_key));
    }
  }
  return invocation;
}

int print_help() {
  std::cout << fmt::format(help, commands_help());
  return 0;
}

int dispatch(std::string_view name, const std::vector<std::string>& arguments) {
  if (name == "--help" || name == "-h" || name == "help") return print_help();
  if (name == "--version") {
    std::cout << "weft-sim " WEFT_VERSION "\n";
    return 0;
  }
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command == std::end(commands)) throw po::error("the first word is serve, run or ctl");
  const Invocation invocation = parse(*command, arguments);
  if (invocation.option("help")) return print_help();
  if (!invocation.option("socket")) throw po::error(fmt::format("{} needs --socket PATH", name));
  if (invocation.operands.empty())
    throw po::error(fmt::format("{} needs {}", name, command->operand));
  return command->run(invocation);
}

}  // namespace
}  // namespace weft::sim::cli

int main(int argc, char** argv) {
  using namespace weft::sim::cli;
  try {
    const int status = dispatch(argc > 1 ? argv[1] : "", {argv + std::min(argc, 2), argv + argc});
    if (std::cout.flush()) return status;
    std::cerr << "weft-sim: the output could not be written\n";
  } catch (const po::error& error) {
    std::cerr << "weft-sim: " << weft::printable(error.what()) << "; see weft-sim --help\n";
  } catch (const std::exception& error) {
    std::cerr << "weft-sim: " << error.what() << '\n';
  }
  return failure;
}
