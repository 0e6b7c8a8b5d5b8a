#include "control/history/counter_table.hpp"

namespace weft::history {
namespace {

constexpr unsigned coarsest_level = resolutions.size() - 1;
/// A row of counters has its period's id above this many bits, and its block's number in them.
constexpr unsigned block_bits = 20;

std::int64_t row_of(std::int64_t period, std::size_t block) {
  return static_cast<std::uint64_t>(period) << block_bits | block;
}

std::size_t port_count(Database& database) {
  const std::uint64_t count = database.number("SELECT max(id) + 1 FROM ports");
  if (count > ports_per_block << block_bits) throw Damage("the list of ports makes no sense");
  return count;
}

/// The columns are those of `period_columns`.
std::vector<Period> read_periods(Rows row) {
  std::vector<Period> periods;
  while (row.next()) {
    const Period& period = periods.emplace_back(Period{row.number(0),
                                                       row.number(1),
                                                       static_cast<unsigned>(row.number(2)),
                                                       {row.time(3), row.time(4)},
                                                       row.number(5) != 0});
    if (period.level > coarsest_level) throw Damage("a period makes no sense");
  }
  return periods;
}

const std::string period_columns = "SELECT id, whole, level, since, until, has_parts FROM periods ";

std::vector<Period> unsummed_periods(Database& database, unsigned level) {
  static const std::string sql = period_columns + "WHERE whole = 0 AND level = ? ORDER BY id";
  return read_periods(database.query(sql.c_str(), {level}));
}

void sum_block(Database& database, std::span<const Period> periods, std::size_t block,
               UsageBlock& sums) {
  sums = {};
  for (const Period& period : periods) {
    Rows row =
        database.query("SELECT block FROM counters WHERE id = ?", {row_of(period.id, block)});
    if (row.next() && !add_packed(row.text(0), sums)) throw Damage("some counters make no sense");
  }
}

}  // namespace

void CounterWriter::add(const CounterPoll& poll) {
  // A port that was missed has a longer interval, and one that is new may have a shorter one.
  std::vector<Duration> intervals;
  for (const PortSample& sample : poll.ports) {
    if (sample.has_rates()) intervals.push_back(sample.interval);
  }
  if (intervals.empty()) return;
  const auto median = intervals.begin() + intervals.size() / 2;
  std::ranges::nth_element(intervals, median);
  const Moment end = std::chrono::floor<Moment::duration>(poll.date);

  for (unsigned level = 0; level < coarsest_level; ++level) {
    const std::vector<Period> open = unsummed_periods(database_, level);
    const auto step = resolutions[level + 1].step;
    if (!open.empty() && step_of(open.front().time.until, step) != step_of(end, step))
      sum_up(level);
    while (const std::int64_t whole = database_.number(
               "SELECT id FROM periods WHERE level = ? AND has_parts AND until < ? LIMIT 1",
               {level + 1, end - resolutions[level].kept}))
      forget_parts(whole);
  }
  number_ports(poll);
  add_period(0, {end - std::chrono::ceil<Moment::duration>(*median), end},
             [&](std::size_t block, UsageBlock& usage) {
               fill_block(poll, std::span(ports_).subspan(block * ports_per_block), usage);
             });
}

void CounterWriter::number_ports(const CounterPoll& poll) {
  if (numbered_.lock() == poll.subnet->topology) return;
  const Topology& topology = poll.topology();
  ports_.assign(port_count(database_), no_port);
  std::vector<bool> has_id(topology.ports().size());
  for (Rows row = database_.query("SELECT id, node, port FROM ports"); row.next();) {
    const PortIndex port = Site{row.guid(1), static_cast<int>(row.number(2))}.port_in(topology);
    if (port == no_port || static_cast<std::size_t>(row.number(0)) >= ports_.size()) continue;
    ports_[row.number(0)] = port;
    has_id[port] = true;
  }
  for (const PortIndex port : topology.port_indices()) {
    if (has_id[port] || (topology.port(port).peer == no_port && poll.ports[port].known == 0))
      continue;
    const Site site = Site::of_port(topology, port);
    if (database_.run("INSERT OR IGNORE INTO ports VALUES(?, ?, ?)",
                      {ports_.size(), site.node, site.port}) > 0)
      ports_.push_back(port);
    database_.run("INSERT OR IGNORE INTO nodes VALUES(?, ?)",
                  {site.node, Parameter::Blob{topology.node_of(port).label()}});
  }
  numbered_ = poll.subnet->topology;
}

std::int64_t CounterWriter::add_period(unsigned level, TimeRange time,
                                       const std::function<void(std::size_t, UsageBlock&)>& fill) {
  database_.run("INSERT INTO periods(level, since, until, bytes, has_parts) VALUES(?, ?, ?, 0, ?)",
                {level, time.since, time.until, level > 0});
  const std::int64_t id = database_.number("SELECT last_insert_rowid()");
  const std::size_t ports = port_count(database_);
  std::size_t size = 0;
  UsageBlock usage;
  for (std::size_t block = 0; block * ports_per_block < ports; ++block) {
    fill(block, usage);
    const std::string bytes = pack(usage);
    if (bytes.empty()) continue;
    database_.run("INSERT INTO counters VALUES(?, ?)", {row_of(id, block), Parameter::Blob{bytes}});
    size += bytes.size();
  }
  database_.run("UPDATE periods SET bytes = ? WHERE id = ?", {size, id});
  return id;
}

void CounterWriter::sum_up(unsigned level) {
  const std::vector<Period> parts = unsummed_periods(database_, level);
  if (parts.empty()) return;
  const std::int64_t whole = add_period(
      level + 1, span_of(parts),
      [&](std::size_t block, UsageBlock& sums) { sum_block(database_, parts, block, sums); });
  database_.run("UPDATE periods SET whole = ? WHERE whole = 0 AND level = ?", {whole, level});
}

void CounterWriter::forget_parts(std::int64_t whole) {
  while (const std::int64_t part = database_.number(
             "SELECT id FROM periods WHERE whole = ?1 AND id < ?1 LIMIT 1", {whole}))
    forget(part);
  database_.run("UPDATE periods SET has_parts = 0 WHERE id = ?", {whole});
}

void CounterWriter::forget(std::int64_t period) {
  forget_parts(period);
  database_.run("DELETE FROM counters WHERE id >= ? AND id < ?",
                {row_of(period, 0), row_of(period + 1, 0)});
  if (database_.run("DELETE FROM periods WHERE id = ?", {period}) == 0)
    throw Damage("the periods and their index differ");
}

bool CounterWriter::forget_some() {
  static const std::string sql =
      period_columns +
      "WHERE level = (SELECT level FROM periods GROUP BY level ORDER BY sum(bytes) DESC LIMIT 1) "
      "ORDER BY id LIMIT 1";
  const std::vector<Period> found = read_periods(database_.query(sql.c_str()));
  if (found.empty()) return false;
  const Period& oldest = found.front();
  if (oldest.level == coarsest_level) {
    forget(oldest.id);
    return true;
  }
  if (oldest.whole == 0) sum_up(oldest.level);
  const std::int64_t whole =
      database_.number("SELECT whole FROM periods WHERE id = ?", {oldest.id});
  if (whole <= oldest.id) throw Damage("a period makes no sense");
  forget(oldest.id);
  forget_parts(whole);
  return true;
}

std::int64_t CounterWriter::size() { return database_.number("SELECT total(bytes) FROM periods"); }

std::vector<Period> find_periods(Database& database, TimeRange range, std::chrono::seconds step) {
  static const std::string sql = period_columns + "WHERE until > ? AND since < ?";
  return cover(read_periods(database.query(sql.c_str(), {range.since, range.until})), range, step);
}

std::vector<Period> last_period(Database& database) {
  static const std::string sql = period_columns + "WHERE level = 0 ORDER BY id DESC LIMIT 1";
  return read_periods(database.query(sql.c_str()));
}

std::vector<Site> measured_ports(Database& database, const Sites& sites) {
  Sites ports;
  for (const Site& site : sites) {
    Rows row = database.query("SELECT port FROM ports WHERE node = ? AND ? IN (-1, port)",
                              {site.node, site.port});
    while (row.next()) ports.insert({site.node, static_cast<int>(row.number(0))});
  }
  return {ports.begin(), ports.end()};
}

std::vector<Usage> port_usage(Database& database, Site port, std::span<const Period> periods) {
  std::vector<Usage> usage(periods.size());
  Rows row =
      database.query("SELECT id FROM ports WHERE node = ? AND port = ?", {port.node, port.port});
  if (!row.next()) return usage;
  const std::size_t id = row.number(0);
  UsageBlock block;
  for (std::size_t at = 0; at < periods.size(); ++at) {
    sum_block(database, periods.subspan(at, 1), id / ports_per_block, block);
    usage[at] = block[id % ports_per_block];
  }
  return usage;
}

void sum_usage(Database& database, std::span<const Period> periods,
               const std::function<void(Site, const Usage&)>& take) {
  if (periods.empty()) return;
  UsageBlock sums;
  std::size_t summed = SIZE_MAX;
  for (Rows row = database.query("SELECT id, node, port FROM ports ORDER BY id"); row.next();) {
    const std::size_t id = row.number(0);
    if (const std::size_t block = id / ports_per_block; std::exchange(summed, block) != block)
      sum_block(database, periods, block, sums);
    if (const Usage& usage = sums[id % ports_per_block]; usage.milliseconds > 0)
      take({row.guid(1), static_cast<int>(row.number(2))}, usage);
  }
}

}  // namespace weft::history
