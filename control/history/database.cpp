#include "control/history/database.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/text.hpp"

namespace weft::history {
namespace {

/// "Weft" in ASCII.
constexpr int application_id = 0x5765'6674;
constexpr int lock_patience_ms = 2000;

// Times are microseconds since 1970. A port of -1 is the whole node.
constexpr const char* schema = R"(
CREATE TABLE marks(name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE nodes(guid INTEGER PRIMARY KEY, name BLOB NOT NULL);

CREATE TABLE events(id INTEGER PRIMARY KEY AUTOINCREMENT, position INTEGER NOT NULL,
                    time INTEGER NOT NULL, severity INTEGER NOT NULL, topic TEXT NOT NULL,
                    json TEXT NOT NULL);
CREATE INDEX events_by_position ON events(position);
CREATE INDEX events_by_time ON events(time, severity, topic);
CREATE INDEX verbose_events ON events(time) WHERE severity < 2;
CREATE TABLE mentions(event INTEGER REFERENCES events ON DELETE CASCADE, node INTEGER, port INTEGER,
                      PRIMARY KEY(event, node, port)) WITHOUT ROWID;
CREATE INDEX mentions_by_node ON mentions(node);

CREATE TABLE facts(id INTEGER PRIMARY KEY, scope TEXT NOT NULL, kind TEXT NOT NULL,
                   subject TEXT NOT NULL, value TEXT NOT NULL, since INTEGER NOT NULL,
                   until INTEGER, made_by TEXT NOT NULL, ended_by TEXT);
CREATE INDEX standing_facts ON facts(scope) WHERE until IS NULL;
CREATE INDEX facts_by_beginning ON facts(since) WHERE since > 0;
CREATE INDEX facts_by_end ON facts(until) WHERE until IS NOT NULL;

CREATE TABLE ports(id INTEGER PRIMARY KEY, node INTEGER NOT NULL, port INTEGER NOT NULL);
CREATE UNIQUE INDEX ports_by_node ON ports(node, port);
CREATE TABLE periods(id INTEGER PRIMARY KEY AUTOINCREMENT, level INTEGER NOT NULL,
                     since INTEGER NOT NULL, until INTEGER NOT NULL, bytes INTEGER NOT NULL,
                     whole INTEGER NOT NULL DEFAULT 0, has_parts INTEGER NOT NULL);
CREATE INDEX periods_by_whole ON periods(whole, level);
CREATE TABLE counters(id INTEGER PRIMARY KEY, block BLOB NOT NULL);
)";

int checked(sqlite3* connection, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
  const std::string cause = printable(sqlite3_errmsg(connection));
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) throw Damage(cause);
  // Statements are constant, so one that fails has met other tables. That is the writer's to find,
  // since a question alone must not cost the history.
  if ((status == SQLITE_ERROR || status == SQLITE_CONSTRAINT) &&
      sqlite3_txn_state(connection, nullptr) == SQLITE_TXN_WRITE)
    throw Damage(cause);
  if (status == SQLITE_BUSY) throw DatabaseError("another process is using it");
  const int error = sqlite3_system_errno(connection);
  const bool has_errno = error != 0 && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN);
  throw DatabaseError(has_errno ? std::generic_category().message(error) : cause);
}

struct Binder {
  int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  // A null pointer would be bound as NULL.
  int operator()(std::string_view text) const {
    return sqlite3_bind_text(statement, index, text.empty() ? "" : text.data(), text.size(),
                             SQLITE_TRANSIENT);
  }
  int operator()(Parameter::Blob blob) const {
    return sqlite3_bind_blob(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(),
                             blob.bytes.size(), SQLITE_TRANSIENT);
  }

  sqlite3_stmt* statement;
  int index;
};

}  // namespace

Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

bool Rows::next() {
  return checked(sqlite3_db_handle(statement_.get()), sqlite3_step(statement_.get())) == SQLITE_ROW;
}

std::int64_t Rows::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const std::string& path, Access access) : connection_(nullptr, sqlite3_close) {
  if (access == Access::write) {
    // SQLite would let everyone read it.
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) close(file);
    if (file < 0 && errno != EEXIST) throw DatabaseError(std::generic_category().message(errno));
  }
  // With `unix-excl` the index of the write-ahead log is on the heap. Otherwise it is a mapped
  // file, and a fault of the disk there would end the daemon with SIGBUS. A connection that is
  // opened read-only would give up the lock of the whole process.
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-excl");
  connection_.reset(opened);
  checked(opened, status);
  sqlite3_busy_timeout(opened, lock_patience_ms);
  script("PRAGMA cell_size_check = ON; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY");
  if (access == Access::read) {
    script("PRAGMA query_only = ON; BEGIN");
    check_format();
    return;
  }
  if (number("SELECT count(*) FROM sqlite_master") == 0) create_tables();
  check_format();
  script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
      "PRAGMA secure_delete = OFF");
}

void Database::create_tables() {
  script(fmt::format(
      "PRAGMA page_size = {}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
      "PRAGMA synchronous = NORMAL;"
      "BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT",
      page_size, application_id, version, schema));
}

void Database::check_format() {
  if (number("PRAGMA application_id") != application_id) throw Damage("it is no history of Weft's");
  if (const std::int64_t found = number("PRAGMA user_version"); found != version) {
    throw DatabaseError(fmt::format(
        "its format has version {}, and this release knows {}; move it away to begin a new history",
        found, version));
  }
}

Rows Database::query(const char* sql, Parameters parameters) {
  Statement& statement = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    checked(connection_.get(), sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr));
    statement.reset(prepared);
  }
  int index = 0;
  for (const Parameter& parameter : parameters)
    checked(connection_.get(), std::visit(Binder{statement.get(), ++index}, parameter.value));
  return Rows(statement.get());
}

std::int64_t Database::run(const char* sql, Parameters parameters) {
  query(sql, parameters).next();
  return sqlite3_changes(connection_.get());
}

std::int64_t Database::number(const char* sql, Parameters parameters) {
  Rows rows = query(sql, parameters);
  return rows.next() ? rows.number(0) : 0;
}

void Database::script(const std::string& sql) {
  checked(connection_.get(),
          sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::mark(std::string_view name) {
  return number("SELECT value FROM marks WHERE name = ?", {name});
}

void Database::raise_mark(std::string_view name, Parameter value) {
  run("INSERT INTO marks VALUES(?1, ?2) ON CONFLICT(name) DO UPDATE SET value = max(value, ?2)",
      {name, value});
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

}  // namespace weft::history
