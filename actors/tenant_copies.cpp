#include "actors/tenant_copies.hpp"

#include "core/base/text.hpp"
#include "core/stages/partitions/tenant_file.hpp"

namespace weft {

// A note is a line of a word and a number, and then perhaps records. `hello` has all of its
// sender's, and asks for `all` of the other's. Those two and `change` are answered with `have`.
// `whole` follows a member's records once it knows that they are all.

TenantCopies::TenantCopies(ReplicatorActor replicator, NoteListener self)
    : replicator_(std::move(replicator)) {
  if (replicator_)
    caf::anon_send(replicator_, ListenForNotes{NoteChannel::tenants, std::move(self)});
}

TenantRecords TenantCopies::take(const Note& note, const Tenants& own) {
  if (note.kind == Note::Kind::lost) copies_.erase(note.link);
  if (note.kind == Note::Kind::linked) {
    copies_[note.link] = {note.port};
    post(note.link, "hello", serial_, format_tenants(own.records()));
  }
  const std::string_view text = note.text;
  const std::size_t line_end = text.find('\n');
  const auto words = split(text.substr(0, line_end));
  const auto serial = words.size() == 2 ? parse_number(words[1]) : std::nullopt;
  if (!serial || !copies_.contains(note.link)) return {};
  Copy& copy = copies_[note.link];
  if (words[0] == "have") {
    // A higher one is meant for the actor before this one.
    if (*serial <= serial_) copy.confirmed = serial;
    return {};
  }
  if (words[0] == "whole") {
    if (copy.has_given_all) vouch();
    return {};
  }
  Diagnostics faults;
  TenantRecords records = parse_tenants(SourceText("note", text.substr(line_end + 1)), faults);
  if (faults.has_errors()) return {};
  // The other's actor may have been restarted, and so have missed this one's `hello`.
  if (words[0] == "hello") post(note.link, "all", serial_, format_tenants(own.records()));
  if (words[0] == "hello" && is_vouched_for_) post(note.link, "whole", serial_);
  copy.has_given_all |= words[0] != "change";
  post(note.link, "have", *serial);
  return records;
}

void TenantCopies::send(const TenantRecords& records, std::uint64_t serial) {
  serial_ = serial;
  const std::string text = copies_.empty() ? "" : format_tenants(records);
  for (const auto& [link, copy] : copies_) post(link, "change", serial, text);
}

void TenantCopies::vouch() {
  if (std::exchange(is_vouched_for_, true)) return;
  for (const auto& [link, copy] : copies_) post(link, "whole", serial_);
}

std::vector<Guid> TenantCopies::lacking(const Announcement& news, std::uint64_t serial) const {
  std::vector<Guid> ports;
  for (const SmInfo& other : news.managers | std::views::drop(1)) {
    const auto has_it = [&](const Copy& copy) {
      return copy.port == other.guid.value() && copy.has_given_all && copy.confirmed >= serial;
    };
    if (other.state == SmState::standby &&
        std::ranges::none_of(copies_ | std::views::values, has_it))
      ports.push_back(other.guid.value());
  }
  return ports;
}

void TenantCopies::post(std::uint64_t link, std::string_view word, std::uint64_t serial,
                        std::string_view text) const {
  caf::anon_send(replicator_, SendNote{NoteChannel::tenants, link,
                                       fmt::format("{} {}\n{}", word, serial, text)});
}

}  // namespace weft
