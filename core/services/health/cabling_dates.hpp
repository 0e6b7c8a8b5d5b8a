#pragma once

#include <map>

#include "core/services/health/health_finding.hpp"

namespace weft {

/// Since when each finding about the cabling has held, by its text. A daemon tells them all anew
/// when it starts, so a stored date counts only once its finding has been told again.
class CablingDates {
 public:
  using Dates = std::map<std::string, HealthFinding::Date>;

  static constexpr std::size_t most = 2000;

  void inherit(Dates dates) { inherited_ = std::move(dates); }

  void note_fault(const std::string& text, HealthFinding::Date now) {
    if (told_.contains(text)) inherited_.erase(text);
    if (told_.size() < most || told_.contains(text)) told_[text] = now;
  }
  void note_mended(const std::string& text) {
    told_.erase(text);
    inherited_.erase(text);
  }

  Dates dates() const {
    Dates all = told_;
    for (auto& [text, date] : all) {
      if (inherited_.contains(text)) date = inherited_.at(text);
    }
    return all;
  }

 private:
  Dates told_;
  Dates inherited_;
};

}  // namespace weft
