#pragma once

// Texts that actors of two members of a cluster send each other, beside the replicated state.

#include <optional>
#include <string>

#include "core/base/ids.hpp"
#include "messages/common.hpp"

namespace weft {

/// Each has one listener on a member. The numbers are part of the protocol.
enum class NoteChannel : std::uint8_t { tenants, calls };

/// What a listener hears of a member that takes notes. Between `linked` and `lost`, notes arrive
/// whole and in order.
struct Note {
  enum class Kind : std::uint8_t { linked, text, lost };

  Kind kind = Kind::text;
  std::uint64_t link = 0;
  /// The member's local port.
  Guid port{};
  std::string text;
};

using NoteListener = caf::typed_actor<Takes<Note>>;

/// It first hears of the members that are linked already.
struct ListenForNotes {
  NoteChannel channel{};
  NoteListener listener;
};

/// It is dropped if the link has closed.
struct SendNote {
  NoteChannel channel{};
  std::uint64_t link = 0;
  std::string text;
};

/// Has another member answer a text.
struct CallMember {
  Guid port{};
  std::string text;
};

struct MemberAnswered {
  /// Empty if there is no link, or it has closed.
  std::optional<std::string> text;
};

}  // namespace weft
