#include <iostream>

#include "apps/weft/commands.hpp"
#include "apps/weft/dispatch.hpp"

int main(int argc, char** argv) {
  using namespace weft::cli;
  const Exit status = dispatch(all_commands(), {argv + 1, argv + argc}, std::cout, std::cerr);
  if (std::cout.flush()) return static_cast<int>(status);
  std::cerr << "weft: the output could not be written\n";
  return static_cast<int>(Exit::bad_input);
}
