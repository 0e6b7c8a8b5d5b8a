#pragma once

#include <stdexcept>

#include "control/api/logins.hpp"
#include "control/api/ufm_answers.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/partitions/tenant_file.hpp"
#include "tests/support/views.hpp"

namespace weft::testing {

/// Takes bytes as all that a client sends on one connection, and follows each request from HTTP to
/// the stored text and the answers. It throws `std::logic_error` if a rule is broken.
class ApiInput {
 public:
  /// Returns how many edits were accepted.
  std::size_t play(std::string_view bytes) {
    http::RequestReader reader(4096);
    try {
      // In two pieces, since TCP may cut anywhere.
      for (const auto piece : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
        reader.add(piece);
        while (const auto request = reader.next()) take(*request);
        reader.take_expectation();
      }
    } catch (const http::Failure& failure) {
      check(failure);
    }
    return accepted_;
  }

 private:
  static void require(bool holds, const char* rule) {
    if (!holds) throw std::logic_error(rule);
  }

  static void check_text(std::string_view text) {
    require(std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }),
            "a cause is printable");
  }

  static void check(const http::Failure& failure) {
    require(failure.status >= 400 && failure.status < 500, "bad input is the client's fault");
    check_text(failure.what());
  }

  static const SubnetView& view() {
    static const SubnetView site = make_view(
        small_site(), {.partitions = "Default=0x7fff:ALL=limited; file=0x10,indx0:0x100021;"});
    return site;
  }

  void take(const http::Request& request) {
    try {
      const ApiUsers users{{{"holder", ApiUser::Login::token, std::string(64, '0')}}};
      require(control::Logins().identify(request, users, {}) == nullptr, "nobody guesses a token");
      const control::UfmCall call = control::read_ufm_call(request);
      if (call.kind == control::UfmCall::Kind::edit) edit(call.edit);
      const auto config =
          with_tenants(std::make_shared<const PartitionConfig>(view().pkeys->config()),
                       std::make_shared<const Tenants>(tenants_), true);
      require(control::Json::accept(control::ufm_partitions(*config, call)), "an answer is JSON");
    } catch (const http::Failure& failure) {
      check(failure);
    }
  }

  void edit(const TenantEdit& edit) {
    const TenantChange change =
        plan_edit(tenants_, edit, {*view().subnet, *view().pkeys, true, accepted_ + 1});
    check_text(change.refusal);
    if (!change.refusal.empty()) return;
    ++accepted_;
    require(view().pkeys->partition(change.records.front()->pkey) == nullptr,
            "the file's partitions stay the file's");
    Diagnostics faults;
    const TenantRecords read = parse_tenants({"stored", format_tenants(change.records)}, faults);
    const auto are_equal = [](const auto& a, const auto& b) { return *a == *b; };
    require(!faults.has_errors() && std::ranges::equal(read, change.records, are_equal),
            "what is stored reads back the same");
    tenants_.merge(read);
  }

  Tenants tenants_;
  std::size_t accepted_ = 0;
};

}  // namespace weft::testing
