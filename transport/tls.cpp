#include "transport/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <system_error>

#include "core/base/text.hpp"

namespace weft {
namespace {

std::string library_message(unsigned long error) {
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

std::string common_name(const X509* certificate) {
  std::array<char, 65> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(),
                            name.size());
  return name[0] == 0 ? "unnamed" : printable(name.data());
}

/// Why the context's authority would refuse its own certificate, if it would.
std::optional<std::string> own_fault(SSL_CTX* context) {
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, static_cast<void*>(&chain));
  for (const int purpose : {X509_PURPOSE_SSL_CLIENT, X509_PURPOSE_SSL_SERVER}) {
    const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
    X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context),
                        SSL_CTX_get0_certificate(context), chain);
    X509_STORE_CTX_set_purpose(check.get(), purpose);
    if (X509_verify_cert(check.get()) != 1)
      return X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()));
  }
  return std::nullopt;
}

}  // namespace

TlsIdentity::TlsIdentity(const ClusterSettings& settings)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_num_tickets(context, 0);
  // A daemon has nobody to ask for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  const auto require = [](int result, const std::string& path, std::string_view what) {
    if (result == 1) return;
    throw TlsError(
        fmt::format("{}: cannot be used as {}: {}", path, what, library_message(ERR_peek_error())));
  };
  ERR_clear_error();
  require(SSL_CTX_load_verify_file(context, settings.ca_file.c_str()), settings.ca_file,
          "cluster_ca_file, a PEM certificate");
  require(SSL_CTX_use_certificate_chain_file(context, settings.cert_file.c_str()),
          settings.cert_file, "cluster_cert_file, a PEM certificate");
  const std::string_view key = "cluster_key_file, the certificate's PEM key with no passphrase";
  require(SSL_CTX_use_PrivateKey_file(context, settings.key_file.c_str(), SSL_FILETYPE_PEM),
          settings.key_file, key);
  require(SSL_CTX_check_private_key(context), settings.key_file, key);
  if (const auto fault = own_fault(context)) {
    throw TlsError(fmt::format("{}: members that trust {} would refuse this certificate: {}",
                               settings.cert_file, settings.ca_file, *fault));
  }
}

std::string TlsIdentity::name() const {
  return common_name(SSL_CTX_get0_certificate(context_.get()));
}

SSL_CTX* TlsIdentity::share_context() const {
  SSL_CTX_up_ref(context_.get());
  return context_.get();
}

std::string peer_name(const SSL* connection) {
  return common_name(SSL_get0_peer_certificate(connection));
}

std::string tls_failure(const SSL* connection, unsigned long error) {
  const std::string_view advice = "; one authority must sign the certificates of all members";
  if (const long verdict = SSL_get_verify_result(connection); verdict != X509_V_OK) {
    return fmt::format("its certificate is refused ({}){}", X509_verify_cert_error_string(verdict),
                       advice);
  }
  const int alert = ERR_GET_REASON(error) - SSL_AD_REASON_OFFSET;
  if ((alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
      alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_DECRYPT_ERROR)
    return fmt::format("it refuses this member's certificate ({}){}", library_message(error),
                       advice);
  return "TLS failed: " + library_message(error);
}

}  // namespace weft
