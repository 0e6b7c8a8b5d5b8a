#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>

#include "core/base/ids.hpp"
#include "core/inspect/history/periods.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace weft::history {

/// The database cannot be read or written, for the cause in the text.
struct DatabaseError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The file is corrupt, or is no history.
struct Damage : DatabaseError {
  using DatabaseError::DatabaseError;
};

/// A parameter of a statement. Text is copied when it is bound.
struct Parameter {
  /// Bytes that need not be text.
  struct Blob {
    std::string_view bytes;
  };

  Parameter(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Parameter(Guid guid) : Parameter(raw(guid)) {}
  Parameter(Moment time) : Parameter(time.time_since_epoch().count()) {}
  Parameter(std::string_view text) : value(text) {}
  Parameter(const std::string& text) : value(std::string_view(text)) {}
  Parameter(const char* text) : value(std::string_view(text)) {}
  Parameter(Blob blob) : value(blob) {}

  std::variant<std::int64_t, std::string_view, Blob> value;
};

/// The result of a statement, a row at a time. Columns count from 0, and null is 0 or empty.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement);

  bool next();
  std::int64_t number(int column) const;
  /// It lasts until the next row.
  std::string_view text(int column) const;
  Guid guid(int column) const { return static_cast<Guid>(number(column)); }
  Moment time(int column) const { return Moment(Moment::duration(number(column))); }

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// A connection to a history's file, for one thread. Whatever fails is thrown as `DatabaseError`.
class Database {
 public:
  using Parameters = std::initializer_list<Parameter>;

  /// The version of the format.
  static constexpr int version = 1;
  static constexpr std::int64_t page_size = 16 << 10;

  /// To write is also to create. To read is to see one state of the file throughout.
  enum class Access : std::uint8_t { read, write };

  Database(const std::string& path, Access access);

  /// `sql` is a literal, and its last result has gone.
  Rows query(const char* sql, Parameters parameters = {});
  /// Returns the number of rows that it has changed.
  std::int64_t run(const char* sql, Parameters parameters = {});
  /// The first column of the first row, or 0.
  std::int64_t number(const char* sql, Parameters parameters = {});
  /// Runs statements that have no parameters.
  void script(const std::string& sql);

  /// A number that is stored under a name, or 0.
  std::int64_t mark(std::string_view name);
  /// A mark never falls.
  void raise_mark(std::string_view name, Parameter value);
  /// Whether someone has deleted or renamed the file.
  bool has_moved() const;

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void create_tables();
  void check_format();

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, Statement> statements_;
};

}  // namespace weft::history
