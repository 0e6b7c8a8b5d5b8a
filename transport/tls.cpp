#include "transport/tls.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// How long a wait lasts before it looks whether to stop.
constexpr int slice_milliseconds = 50;

std::string system_message(int error) { return std::generic_category().message(error); }

/// The first cause in OpenSSL's queue of errors.
std::string library_message() {
  const unsigned long error = ERR_peek_error();
  if (ERR_SYSTEM_ERROR(error)) return system_message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

bool is_ready(int descriptor, short events) {
  pollfd watched{descriptor, events, 0};
  const timespec slice{0, slice_milliseconds * 1'000'000L};
  // ibsim's library replaces poll(2) with one that knows only its own descriptors.
  return ::ppoll(&watched, 1, &slice, nullptr) > 0;
}

void await(const Socket& socket, short events, const Patience& patience) {
  do {
    if (patience.stop.stop_requested() || std::chrono::steady_clock::now() > patience.until)
      throw TlsError("it does not answer");
  } while (!is_ready(socket.descriptor(), events));
}

void enable(const Socket& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.descriptor(), level, option, &on, sizeof on);
}

/// Opens a socket for each address of `where` in turn, until `use` returns no error number.
template <class Use>
Socket open_first(const Endpoint& where, Use use) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(where.port);
  if (const int error = ::getaddrinfo(where.host.c_str(), port.c_str(), &hints, &first))
    throw TlsError(::gai_strerror(error));
  const std::shared_ptr<addrinfo> owner(first, ::freeaddrinfo);
  int error = 0;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    Socket socket(::socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    error = socket.descriptor() < 0 ? errno : use(socket, *each);
    if (error == 0) return socket;
  }
  throw TlsError(system_message(error));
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

Socket::~Socket() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Socket Socket::listen(const Endpoint& where) {
  return open_first(where, [](const Socket& socket, const addrinfo& address) {
    enable(socket, SOL_SOCKET, SO_REUSEADDR);
    const bool listens = ::bind(socket.descriptor(), address.ai_addr, address.ai_addrlen) == 0 &&
                         ::listen(socket.descriptor(), 2 * ClusterSettings::most_members) == 0;
    return listens ? 0 : errno;
  });
}

Socket Socket::connect(const Endpoint& to, const Patience& patience) {
  return open_first(to, [&](const Socket& socket, const addrinfo& address) {
    if (::connect(socket.descriptor(), address.ai_addr, address.ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    await(socket, POLLOUT, patience);
    int error = 0;
    socklen_t size = sizeof error;
    ::getsockopt(socket.descriptor(), SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
  });
}

std::optional<Socket> Socket::accept(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    if (!is_ready(descriptor_, POLLIN)) continue;
    const int accepted = ::accept4(descriptor_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted >= 0) return Socket(accepted);
    // Out of descriptors, the socket stays ready.
    std::this_thread::sleep_for(std::chrono::milliseconds(slice_milliseconds));
  }
  return std::nullopt;
}

std::string Socket::peer_host() const {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  const bool known =
      ::getpeername(descriptor_, address, &size) == 0 &&
      ::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return known ? host.data() : "an unknown address";
}

TlsIdentity::TlsIdentity(const ClusterSettings& settings)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  // OpenSSL writes to sockets with write(2), and a peer may have gone at any time.
  std::signal(SIGPIPE, SIG_IGN);
  SSL_CTX* const context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_num_tickets(context, 0);
  // A daemon has nobody to ask for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  const auto require = [](int result, const std::string& path, std::string_view what) {
    if (result == 1) return;
    throw TlsError(fmt::format("{}: cannot be used as {}: {}", path, what, library_message()));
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

TlsConnection::TlsConnection(const TlsIdentity& identity, Socket socket, Side side,
                             const Patience& patience)
    : socket_(std::move(socket)), ssl_(SSL_new(identity.context()), SSL_free) {
  enable(socket_, IPPROTO_TCP, TCP_NODELAY);
  SSL_set_fd(ssl_.get(), socket_.descriptor());
  (side == Side::client ? SSL_set_connect_state : SSL_set_accept_state)(ssl_.get());
  ERR_clear_error();
  while (const short events = wanted_after(SSL_do_handshake(ssl_.get())))
    await(socket_, events, patience);
}

short TlsConnection::wanted_after(int result) const {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_NONE: return 0;
    case SSL_ERROR_WANT_READ: return POLLIN;
    case SSL_ERROR_WANT_WRITE: return POLLOUT;
    case SSL_ERROR_SSL: break;
    default: throw TlsError("it closed the connection");
  }
  const std::string_view advice = "; one authority must sign the certificates of all members";
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    throw TlsError(fmt::format("its certificate is refused ({}){}",
                               X509_verify_cert_error_string(verdict), advice));
  }
  const int alert = ERR_GET_REASON(ERR_peek_error()) - SSL_AD_REASON_OFFSET;
  if ((alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
      alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_DECRYPT_ERROR) {
    throw TlsError(
        fmt::format("it refuses this member's certificate ({}){}", library_message(), advice));
  }
  throw TlsError("TLS failed: " + library_message());
}

std::size_t TlsConnection::read_some(std::span<std::uint8_t> bytes) {
  // The queue of errors is the thread's, and another connection may have left one there.
  ERR_clear_error();
  std::size_t moved = 0;
  return wanted_after(SSL_read_ex(ssl_.get(), bytes.data(), bytes.size(), &moved)) == 0 ? moved : 0;
}

std::size_t TlsConnection::write_some(std::span<const std::uint8_t> bytes) {
  ERR_clear_error();
  std::size_t moved = 0;
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &moved);
  return wanted_after(result) == 0 ? moved : 0;
}

void TlsConnection::read(std::span<std::uint8_t> bytes, const Patience& patience) {
  while (!(bytes = bytes.subspan(read_some(bytes))).empty()) {
    if (!has_buffered()) await(socket_, POLLIN, patience);
  }
}

void TlsConnection::write(std::span<const std::uint8_t> bytes, const Patience& patience) {
  while (!(bytes = bytes.subspan(write_some(bytes))).empty()) await(socket_, POLLOUT, patience);
}

bool TlsConnection::has_buffered() const { return SSL_pending(ssl_.get()) > 0; }

std::string TlsConnection::peer_name() const {
  return common_name(SSL_get0_peer_certificate(ssl_.get()));
}

}  // namespace weft
