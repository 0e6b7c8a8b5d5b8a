#pragma once

#include "control/http/message.hpp"
#include "core/stages/partitions/tenant_edit.hpp"

namespace weft::control {

/// A call of UFM's REST API, in Weft's terms.
struct UfmCall {
  enum class Kind : std::uint8_t { version, settings, ports, partitions, edit };

  Kind kind = Kind::version;
  /// For `partitions`: the one that is asked for, if not all, and what to show.
  std::optional<PKey> pkey;
  bool with_guids = false;
  bool with_qos = false;
  TenantEdit edit;
  /// What the edit accepts and does not follow.
  std::vector<std::string> warnings;
};

/// It throws `http::Failure` for whatever is wrong with the request.
UfmCall read_ufm_call(const http::Request& request);

}  // namespace weft::control
