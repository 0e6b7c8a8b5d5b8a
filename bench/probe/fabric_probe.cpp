// The benchmarks' view of a fabric, from a host of it and whichever SM runs it. It prints JSON.
//   fabric_probe check                   reads back every link and unicast table
//   fabric_probe paths SECONDS WINDOW    asks the SA for paths, until SIGTERM at the latest
// With a window of 0 it asks once a millisecond, and waits for each answer.

#include <infiniband/umad.h>

#include <boost/crc.hpp>
#include <csignal>
#include <iostream>
#include <random>
#include <thread>

#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/scheduling/scheduler.hpp"
#include "core/services/queries/path_record.hpp"
#include "core/services/queries/sa_mad.hpp"
#include "core/stages/routing/install/shadow_lfts.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t told_to_end = 0;

int own_port() {
  static const int port = umad_open_port(nullptr, 0);
  return port;
}

/// A client of one management class.
class Client {
 public:
  /// All clients share one port, since ibsim gives a process no second one.
  Client(ManagementClass management_class, int version)
      : port_(own_port()),
        agent_(umad_register(port_, raw(management_class), version, 0, nullptr)) {
    if (port_ < 0 || agent_ < 0) throw std::runtime_error("cannot open a port");
  }

  void send(std::span<const std::uint8_t> mad, Lid to, int queue_pair, int timeout = 100'000) {
    buffer_ = {};
    umad_set_addr(buffer_.data(), raw(to), queue_pair, 0, queue_pair == 0 ? 0 : gsi_qkey);
    std::ranges::copy(mad, bytes().begin());
    umad_send(port_, agent_, buffer_.data(), mad_size, timeout, 0);
  }
  /// False if nothing has come in time.
  bool receive(int milliseconds) {
    int length = mad_size;
    return umad_recv(port_, buffer_.data(), &length, milliseconds) >= 0;
  }
  bool timed_out() { return umad_status(buffer_.data()) != 0; }
  std::span<std::uint8_t> bytes() {
    return {static_cast<std::uint8_t*>(umad_get_mad(buffer_.data())), mad_size};
  }

 private:
  int port_;
  int agent_;
  std::array<std::uint64_t, 64> buffer_{};
};

void run(SmpJob& job, Client& client) {
  Scheduler scheduler;
  std::vector<SmpRequest> requests;
  for (std::size_t outstanding = 0;;) {
    requests.clear();
    job.produce(requests, 1024 - outstanding);
    outstanding += requests.size();
    if (outstanding == 0) return;
    for (const SmpRequest& request : requests)
      scheduler.submit(0, not_master, MadRequest::of(request));
    while (const auto next = scheduler.next(Clock::now()))
      client.send(next->mad, permissive_lid, 0);
    if (!client.receive(500)) {
      scheduler.expire(Clock::now());
    } else if (client.timed_out()) {
      scheduler.on_timeout(decode<MadHeader>(client.bytes()));
    } else {
      scheduler.on_response(client.bytes(), Clock::now());
    }
    for (const auto& completion : scheduler.completions()) job.absorb(completion.result.as_smp());
    outstanding -= scheduler.completions().size();
    scheduler.completions().clear();
  }
}

std::shared_ptr<const Topology> explore(Client& client) {
  ExplorationMemory memory;
  ExplorationJob job(nullptr, {.generation = 1}, memory);
  run(job, client);
  if (!job.topology()) throw std::runtime_error("the port does not answer");
  return job.topology();
}

void check() {
  Client client(ManagementClass::directed_route, 1);
  const auto topology = explore(client);
  auto subnet = std::make_shared<Subnet>(
      Subnet{topology, LidMap(topology->ports().size()), decide_port_parameters(*topology, 5)});
  std::size_t faulty_ports = 0;
  boost::crc_32_type digest;
  for (const PortIndex index : topology->port_indices()) {
    const Port& port = topology->port(index);
    faulty_ports += port.peer != no_port && port.info.state != PortState::active ? 1 : 0;
    if (!topology->is_end_port(index)) continue;
    digest.process_bytes(&port.info.lid, sizeof(Lid));
    if (is_unicast(port.info.lid) && subnet->lids.owner(port.info.lid) == no_port) {
      subnet->lids.assign(index, {port.info.lid, port.info.lmc});
    } else {
      ++faulty_ports;
    }
  }

  ShadowLfts shadow;
  shadow.follow(*topology, subnet->lids.top(), 1);
  LftReader reader(topology, shadow);
  run(reader, client);
  const auto graph = std::make_shared<const SwitchGraph>(subnet);
  Routes routes{graph, {graph->size(), subnet->lids.top()}};
  for (const SwitchIndex at : graph->switches()) {
    const auto ports = shadow.table(graph->node(at).guid()).own();
    const std::size_t live = raw(graph->node(at).switch_info.linear_top.value()) + 1;
    std::copy_n(ports.begin(), std::min(ports.size(), live), routes.tables.row(at).begin());
    digest.process_bytes(routes.tables.row(at).data(), ports.size());
  }
  const Proof proof = prove_on_one_vl(routes);
  std::cout << fmt::format(
      R"({{"faulty_ports": {}, "missing_routes": {}, "loop_on_one_vl": {}, "digest": {}}})",
      faulty_ports, proof.between_hosts().missing_routes, !proof.loop_free(), digest.checksum());
}

std::array<std::uint8_t, mad_size> path_query(std::uint32_t id, std::uint64_t ends,
                                              const PathRecord& record) {
  std::array<std::uint8_t, mad_size> mad{};
  SaHeader header{{1, ManagementClass::administration, SaHeader::class_version, Method::get}};
  header.mad.transaction_id = id;
  header.mad.attribute = raw(SaAttribute::path);
  header.component_mask = ends | path_component::service_id;
  encode(header, mad);
  encode(record, std::span(mad).subspan(sizeof(SaHeader)));
  return mad;
}

/// By GID, as the kernel asks. OpenSM answers a query by LID with a pass over all ports.
void ask_for_paths(std::chrono::duration<double> length, unsigned window) {
  Client explorer(ManagementClass::directed_route, 1);
  const auto topology = explore(explorer);
  std::vector<WireGid> hosts;
  for (const PortIndex port : topology->port_indices()) {
    if (topology->is_end_port(port) && !topology->node_of(port).is_switch())
      hosts.push_back(WireGid::from({default_subnet_prefix, raw(topology->port(port).guid)}));
  }
  const Lid sm = topology->port(topology->sm_port()).info.master_sm_lid;
  Client client(ManagementClass::administration, SaHeader::class_version);
  std::minstd_rand random;
  std::map<std::uint32_t, Clock::time_point> asked;
  std::uint32_t last_id = 0;
  std::size_t answered = 0;
  std::size_t refused = 0;
  std::vector<double> waits;
  std::cerr << "asking\n";

  const auto began = Clock::now();
  const auto goes_on = [&] { return told_to_end == 0 && Clock::now() - began < length; };
  while (goes_on() || !asked.empty()) {
    if (window == 0 && asked.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    while (asked.size() < std::max(window, 1U) && goes_on()) {
      const auto mad = path_query(++last_id, path_component::dgid | path_component::sgid,
                                  {.service_id = random() % 200,
                                   .dgid = hosts[random() % hosts.size()],
                                   .sgid = hosts[random() % hosts.size()]});
      asked[last_id] = Clock::now();
      client.send(mad, sm, 1);
    }
    if (asked.empty()) continue;
    if (!client.receive(100'000)) break;
    const auto answer = decode<MadHeader>(client.bytes());
    const auto question = asked.extract(static_cast<std::uint32_t>(answer.transaction_id));
    if (!question) continue;
    waits.push_back(std::chrono::duration<double>(Clock::now() - question.mapped()).count());
    ++(client.timed_out() || answer.status != mad_status::ok ? refused : answered);
  }
  if (waits.empty()) waits.push_back(0);
  std::ranges::sort(waits);
  std::cout << fmt::format(
      R"({{"answered": {}, "failed": {}, "median_wait": {}, "longest_wait": {}}})", answered,
      refused + asked.size(), waits[waits.size() / 2], waits.back());
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::signal(SIGTERM, [](int) { weft::told_to_end = 1; });
  umad_init();
  if (words == std::vector<std::string>{"check"}) {
    weft::check();
  } else if (words.size() == 3 && words[0] == "paths") {
    weft::ask_for_paths(std::chrono::duration<double>(std::stod(words[1])), std::stoul(words[2]));
  } else {
    std::cerr << "usage: fabric_probe check | paths SECONDS WINDOW\n";
    return 2;
  }
  return 0;
}
