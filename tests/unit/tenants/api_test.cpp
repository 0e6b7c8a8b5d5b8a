#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/api_input.hpp"

namespace weft::control {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;

// Of the password "secret", by `htpasswd -nB` and `openssl passwd -6`, and of the token "letmein".
constexpr std::string_view users_text = R"(# who may use the API
ann:$2y$05$nc49mYEmWAjGjl2DIs1YwePIaBVN1vwy4GUDV.1JwMpqZP.r1N6Ca
bob:$6$s$0ONk7Cb6vQHj.WRVKbGZ0Y86yhuLam11L92a6wziCUwhPAmO1YdgYIoxpvS.wNpwTsZveSEo7dJ07No6GUEhX0:read-only
robot:token=1c8bfe8f801d79745c4631d09fff36c82aa37fc4cce4fc946683d7b336b63032
metal:certificate
)";

class ApiLogins : public ::testing::Test {
 protected:
  std::string user_for(const std::string& authorization, std::optional<std::string> name = {}) {
    const ApiUser* const user = logins.identify(
        {.headers = {{"authorization", authorization}}, .certified_name = std::move(name)}, users,
        time);
    return user != nullptr ? user->name : "nobody";
  }

  Diagnostics faults;
  ApiUsers users = parse_api_users({"users", users_text}, faults);
  Logins logins;
  std::chrono::steady_clock::time_point time{1s};
};

TEST_F(ApiLogins, EachKindOfLineLetsInItsUserAlone) {
  ASSERT_EQ(faults.to_string(), "");
  EXPECT_EQ(user_for("Basic YW5uOnNlY3JldA=="), "ann");
  EXPECT_EQ(user_for("basic Ym9iOnNlY3JldA=="), "bob");
  EXPECT_TRUE(users.all[1].is_read_only);
  EXPECT_EQ(user_for("Basic letmein"), "robot");
  EXPECT_EQ(user_for("Bearer letmein"), "robot");
  EXPECT_EQ(user_for("", "metal"), "metal");
  // ann:secreT, ann:secret with a NUL and more, robot:letmein, eve:secret, metal: and no base64.
  for (const char* wrong : {"YW5uOnNlY3JlVA==", "YW5uOnNlY3JldAB4",
                            "cm9ib3Q6bGV0bWVpbg==", "ZXZlOnNlY3JldA==", "bWV0YWw6", "=", "", "a b"})
    EXPECT_EQ(user_for(std::string("Basic ") + wrong), "nobody") << wrong;
  EXPECT_EQ(user_for("", "ann"), "nobody");
  EXPECT_EQ(user_for("Basic wrong", "metal"), "nobody");
}

TEST_F(ApiLogins, OverTheLimitARightGuessLooksLikeAWrongOneAndOtherUsersGetIn) {
  EXPECT_EQ(user_for("Basic YW5uOnNlY3JldA=="), "ann");
  EXPECT_EQ(user_for("Basic Ym9iOnNlY3JldA=="), "bob");
  for (unsigned guess = 0; guess < Logins::most_failures_per_second; ++guess)
    user_for("Basic YW5uOg==");
  EXPECT_THROW(user_for("Basic YW5uOg=="), http::Failure);
  EXPECT_THROW(user_for("Basic YW5uOnNlY3JldA=="), http::Failure);
  EXPECT_EQ(user_for("Basic Ym9iOnNlY3JldA=="), "bob");
  EXPECT_EQ(user_for("Basic letmein"), "robot");
  time += 1s;
  EXPECT_EQ(user_for("Basic YW5uOg=="), "nobody");
  EXPECT_EQ(user_for("Basic YW5uOnNlY3JldA=="), "ann");
}

TEST_F(ApiLogins, AChangedPasswordEndsTheOldOneAtOnce) {
  EXPECT_EQ(user_for("Basic YW5uOnNlY3JldA=="), "ann");
  users.all[0].hash[40] ^= 1;
  EXPECT_EQ(user_for("Basic YW5uOnNlY3JldA=="), "nobody");
}

TEST(ApiUsersFile, AFaultyLineLetsNobodyInAndIsNotQuoted) {
  for (const char* line : {"eve:hunter2", "eve:$apr1$hunter2$YZFq8hRkIbiRsdjjgkqqv0", "hunter2",
                           "eve:$6$hunter2", "eve:token=hunter2", "eve:certificate:hunter2",
                           ":certificate", "ann:certificate # hunter2"}) {
    Diagnostics faults;
    const std::string text = fmt::format("ann:certificate\n{}\n", line);
    EXPECT_EQ(parse_api_users({"users", text}, faults).all.size(), 1) << line;
    EXPECT_THAT(faults.to_string(), HasSubstr("users:2"));
    EXPECT_THAT(faults.to_string(), Not(HasSubstr("hunter2")));
  }
}

std::string request_text(std::string_view line, std::string_view body = {}) {
  return fmt::format(
      "{} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}", line,
      body.size(), body);
}

/// The status and the cause with which a request is refused.
std::string refusal_of(const std::string& text) {
  try {
    http::RequestReader reader(256);
    reader.add(text);
    read_ufm_call(reader.next().value());
    return "none";
  } catch (const http::Failure& failure) {
    return fmt::format("{} {}", failure.status, failure.what());
  }
}

TEST(UfmCalls, BadInputIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> bodies{
      {R"({"pkey":"10","guids":[]})", "not a P_Key"},
      {R"({"pkey":"0x8001","guids":[]})", "not a P_Key"},
      {R"({"pkey":"0x0","guids":[]})", "not a P_Key"},
      {R"({"pkey":10,"guids":[]})", "\"pkey\" must be a string"},
      {R"({"pkey":"0xa"})", "\"guids\" must be a list"},
      {R"({"pkey":"0xa","guids":["2c903000e0b72"]})", "not a port GUID"},
      {R"({"pkey":"0xa","guids":["10002c903000e0b72"]})", "not a port GUID"},
      {R"({"pkey":"0xa","guids":[],"membreship":"limited"})", "did you mean membership"},
      {R"({"pkey":"0xa","guids":[],"membership":"both"})", "\"full\" or \"limited\""},
      {R"({"pkey":"0xa","guids":[],"memberships":["full"]})", "as long as"},
      {R"({"pkey":"0xa","guids":[],"index0":"yes"})", "true or false"},
      {R"({"pkey":"0xa","guids":[],"mtu_limit":2048})", "2 or 4"},
      {R"({"pkey":"0xa","guids":[],"service_level":1.5})", "from 0 to 15"},
      {R"({"pkey":"0xa","guids":[],"rate_limit":99})", "2.5, 5, 10"},
      {R"({"pkey":"0xa","guids":[[[]]]})", "nested"},
      {"[]", "one JSON object"},
      {"{\"pkey\":\"\xff\"}", "UTF-8"}};
  for (const auto& [body, cause] : bodies) {
    EXPECT_THAT(refusal_of(request_text("POST /ufmRest/resources/pkeys", body)),
                ::testing::AllOf(::testing::StartsWith("400 "), HasSubstr(cause)));
  }
  const std::vector<std::pair<std::string, std::string>> requests{
      {request_text("GET /ufmRest/resources/pkeys?guids_data=maybe"), "400 "},
      {request_text("GET /ufmRest/%zz"), "400 "},
      {request_text("DELETE /ufmRest/resources/pkeys/0xa/guids/"), "404 "},
      {request_text("DELETE /ufmRest/resources/pkeys/"), "405 "},
      {request_text("POST /ufmRest/resources/pkeys", std::string(257, ' ')), "413 "},
      {"POST /ufmRest/resources/pkeys HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", "415 "},
      {request_text("GET /" + std::string(70'000, 'a')), "431 "}};
  for (const auto& [text, status] : requests)
    EXPECT_THAT(refusal_of(text), ::testing::StartsWith(status)) << text.substr(0, 80);
}

/// The same as the fuzz target checks, on a session whose bytes are changed at random.
TEST(UfmCalls, NoDamagedSessionBreaksARule) {
  const std::string session =
      request_text("POST /ufmRest/resources/pkeys/add", R"({"pkey":"0x11","partition_name":"b"})") +
      request_text(
          "POST /ufmRestV3/resources/pkeys/",
          R"({"pkey":"0xA","guids":["0000000000100031"],"index0":true,"memberships":["full"]})") +
      request_text("PUT /ufmRest/resources/pkeys/qos_conf",
                   R"({"pkey":"0xa","mtu_limit":4,"service_level":0,"rate_limit":200.0})") +
      request_text("GET /ufmRest/resources/pkeys?guids_data=True&qos_conf=true") +
      request_text("DELETE /ufmRest/resources/pkeys/0xa/guids/0000000000100031");
  EXPECT_EQ(testing::ApiInput().play(session), 4);
  std::mt19937 random(1);
  for (unsigned round = 0; round < 1500; ++round) {
    std::string bytes = session;
    for (unsigned left = 1 + random() % 3; left > 0; --left) {
      bytes[random() % bytes.size()] =
          random() % 2 == 0 ? static_cast<char>(random()) : session[random() % session.size()];
    }
    ASSERT_NO_THROW(testing::ApiInput().play(bytes)) << bytes;
  }
}

}  // namespace
}  // namespace weft::control
