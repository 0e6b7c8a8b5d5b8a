#include "transport/certificate_check.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>

#include <ctime>
#include <memory>
#include <stdexcept>

#include "core/base/text.hpp"
#include "transport/tls.hpp"

namespace weft {
namespace {

constexpr int days_of_notice = 30;

void warn_of_expiry(const std::string& path, Diagnostics& diagnostics) {
  const auto expiry = certificate_expiry(path);
  if (!expiry) return;
  const auto left =
      *expiry - std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (left >= std::chrono::days(days_of_notice) || left.count() < 0) return;
  diagnostics.warning(
      {.file = path},
      fmt::format("this certificate expires within {}, and members then refuse each other",
                  counted(std::chrono::ceil<std::chrono::days>(left).count(), "day")),
      "make a new one with weft-certificates, and restart weftd");
}

}  // namespace

std::optional<std::chrono::sys_seconds> certificate_expiry(const std::string& path) {
  const std::shared_ptr<BIO> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  if (!file) return std::nullopt;
  const std::shared_ptr<X509> certificate(PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr),
                                          X509_free);
  std::tm time{};
  if (!certificate || ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &time) != 1)
    return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&time)));
}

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
