#pragma once

#include <memory>
#include <stdexcept>

#include "core/cluster/replication/settings.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace weft {

/// Why this member can have no links, in words for the operator.
class TlsError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A member's certificate and key, and the one authority that it trusts. Its connections use TLS
/// 1.3, and both ends show a certificate.
class TlsIdentity {
 public:
  /// Reads the files once. It throws, naming the file, unless others would accept them.
  explicit TlsIdentity(const ClusterSettings& settings);

  /// The certificate's common name. Safe to print.
  std::string name() const;
  /// OpenSSL's context, with a reference that the caller must free.
  ssl_ctx_st* share_context() const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The common name in the other end's certificate. Safe to print.
std::string peer_name(const ssl_st* connection);

/// Why a connection failed with this error of OpenSSL's, in words for the operator.
std::string tls_failure(const ssl_st* connection, unsigned long error);

}  // namespace weft
