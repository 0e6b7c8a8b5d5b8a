#pragma once

#include "core/stages/partitions/tenants.hpp"
#include "messages/announcement.hpp"

namespace weft {

/// Keeps the run-time partitions of all members of a cluster equal, whatever their roles. Two
/// members give each other all that they have when they link, and every change after that.
class TenantCopies {
 public:
  /// The replicator is null outside a cluster.
  TenantCopies(ReplicatorActor replicator, NoteListener self);

  /// Returns the records in the note. `own` is what this member has.
  TenantRecords take(const Note& note, const Tenants& own);
  /// Sends records to every member, under a number that is higher than any before.
  void send(const TenantRecords& records, std::uint64_t serial);
  /// The standbys in the fabric that have not given their records, or not confirmed ours up to
  /// `serial`. Outside a cluster that is all of them.
  std::vector<Guid> lacking(const Announcement& news, std::uint64_t serial) const;
  /// Tells every member, also later ones, that a sweep has gone by the records that they are given.
  void vouch();
  /// Whether this member or another has done so. Its records are then as good as a sound file.
  bool is_vouched_for() const { return is_vouched_for_; }
  bool is_clustered() const { return replicator_ != nullptr; }

 private:
  struct Copy {
    Guid port{};
    bool has_given_all = false;
    std::optional<std::uint64_t> confirmed;
  };

  void post(std::uint64_t link, std::string_view word, std::uint64_t serial,
            std::string_view text = {}) const;

  ReplicatorActor replicator_;
  /// By link.
  std::map<std::uint64_t, Copy> copies_;
  std::uint64_t serial_ = 0;
  bool is_vouched_for_ = false;
};

}  // namespace weft
