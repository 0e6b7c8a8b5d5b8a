#include "transport/certificate_check.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>

#include <memory>
#include <stdexcept>

#include "core/base/text.hpp"
#include "transport/tls.hpp"

namespace weft {
namespace {

constexpr int days_of_notice = 30;

void warn_of_expiry(const std::string& path, Diagnostics& diagnostics) {
  const std::shared_ptr<BIO> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  if (!file) return;
  const std::shared_ptr<X509> certificate(PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr),
                                          X509_free);
  int days = 0;
  int seconds = 0;
  if (!certificate ||
      ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(certificate.get())) != 1 ||
      days >= days_of_notice || days < 0 || seconds < 0)
    return;
  diagnostics.warning(
      {.file = path},
      fmt::format("this certificate expires within {}, and members then refuse each other",
                  counted(days + (seconds > 0 ? 1 : 0), "day")),
      "make a new one with weft-certificates, and restart weftd");
}

}  // namespace

void check_certificates(const ClusterSettings& settings, Diagnostics& diagnostics) {
  try {
    const TlsIdentity identity(settings);
  } catch (const std::runtime_error& error) {
    return diagnostics.error({}, error.what(), "weftd would start, but replicate nothing");
  }
  warn_of_expiry(settings.ca_file, diagnostics);
  warn_of_expiry(settings.cert_file, diagnostics);
}

}  // namespace weft
