#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apps/archive/archive.hpp"
#include "control/answers/json.hpp"
#include "control/answers/report/secrets.hpp"

namespace weft::cli {

/// What goes into a bug report. Only files that are known to hold no secret are ever added.
class ReportContents {
 public:
  /// `basis` is what `report_basis` gives.
  ReportContents(control::Json basis, bool replaces_names)
      : basis_(std::move(basis)), replaces_names_(replaces_names) {}

  /// Reads the configuration, the stored state and the log that the basis names.
  void read_files();
  void add_answer(const std::string& name, control::Json answer);
  /// Notes what could not be had, and why.
  void lacks(std::string sentence) { lacking_.push_back(std::move(sentence)); }

  const std::vector<std::string>& lacking() const { return lacking_; }
  /// All of it, without secrets and, if that was asked for, with pseudonyms.
  ArchiveFiles finish() &&;

 private:
  std::optional<SourceText> read(const std::string& path);
  void read_options();
  void read_named_files();
  void read_state();
  void read_log();
  void replace_names();
  std::string read_me() const;

  control::Json basis_;
  bool replaces_names_;
  control::Secrets secrets_;
  ArchiveFiles files_;
  /// The path in the archive of each option's file.
  std::map<std::string, std::string> copies_;
  std::vector<std::pair<std::string, control::Json>> answers_;
  std::vector<std::string> lacking_;
};

}  // namespace weft::cli
