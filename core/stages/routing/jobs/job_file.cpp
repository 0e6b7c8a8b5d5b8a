#include "core/stages/routing/jobs/job_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace weft {
namespace {

using Words = std::span<const std::string_view>;

std::optional<std::vector<std::uint64_t>> numbers_in(Words words) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : words) {
    const auto number = parse_number(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// `job NAME PATTERN OWNER SINCE UNTIL`.
std::optional<ComputeJob> read_job_heading(Words words) {
  if (words.size() != 6 || !is_job_name(words[1])) return std::nullopt;
  const auto pattern = parse_job_pattern(words[2]);
  const auto numbers = numbers_in(words.subspan(3));
  if (!pattern || !numbers || std::ranges::max(*numbers) > UINT32_MAX) return std::nullopt;
  return ComputeJob{.name = std::string(words[1]),
                    .pattern = *pattern,
                    .owner = static_cast<std::uint32_t>((*numbers)[0]),
                    .since = (*numbers)[1],
                    .until = (*numbers)[2]};
}

/// `SWITCH DESTINATION`, and `PORT PLAIN` for each hop.
bool read_job_route(std::span<const std::uint64_t> numbers, ComputeJob& job) {
  if (numbers.size() < 4 || numbers.size() % 2 != 0 || std::ranges::max(numbers.subspan(2)) > 255)
    return false;
  JobRoute& route = job.routes.emplace_back(JobRoute{Guid{numbers[0]}, Guid{numbers[1]}});
  for (std::size_t at = 2; at < numbers.size(); at += 2)
    route.hops.push_back({PortNumber(numbers[at]), PortNumber(numbers[at + 1])});
  return true;
}

bool read_job_line(Words words, ComputeJob& job) {
  const auto found = numbers_in(words.subspan(1));
  if (!found || found->empty()) return false;
  const std::vector<std::uint64_t>& numbers = *found;
  if (words[0] == "route") return read_job_route(numbers, job);
  if (words[0] == "server") {
    ComputeJob::Server& server = job.servers.emplace_back();
    for (const std::uint64_t guid : numbers) server.push_back(Guid{guid});
  } else if (words[0] == "fitted" && numbers.size() == 1) {
    job.fitted_to = numbers[0];
  } else if (words[0] == "pair" && job.pattern == JobPattern::pairs && numbers.size() == 2 &&
             std::ranges::max(numbers) < job.servers.size()) {
    job.pairs.emplace_back(numbers[0], numbers[1]);
  } else {
    return false;
  }
  return true;
}

}  // namespace

ComputeJobs parse_jobs(const SourceText& text, Diagnostics& diagnostics) {
  ComputeJobs jobs;
  bool has_heading = false;
  bool in_job = false;
  bool skipping = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    if (!std::exchange(has_heading, true)) {
      if (words == std::vector<std::string_view>{"weft-jobs", "1"}) continue;
      diagnostics.warning(text.locate(words[0]), "not a weft-jobs file of version 1",
                          "no job is known; add those that are running with `weft job add`");
      break;
    }
    if (words[0] == "job") {
      auto job = read_job_heading(words);
      in_job = job && std::ranges::count(jobs, job->name, &ComputeJob::name) == 0;
      skipping = false;
      if (in_job) jobs.push_back(std::move(*job));
    } else if (in_job && !read_job_line(words, jobs.back())) {
      jobs.pop_back();
      in_job = false;
    }
    if (!in_job && !std::exchange(skipping, true)) {
      diagnostics.warning(text.locate(words[0]), "this line makes no sense, so its job is skipped",
                          "add the job again with `weft job add`");
    }
  }
  return jobs;
}

std::string format_jobs(const ComputeJobs& jobs) {
  std::string text = "weft-jobs 1\n";
  const auto out = std::back_inserter(text);
  for (const ComputeJob& job : jobs) {
    fmt::format_to(out, "job {} {} {} {} {}\n", job.name, to_string(job.pattern), job.owner,
                   job.since, job.until);
    for (const auto& server : job.servers)
      fmt::format_to(out, "server {}\n", fmt::join(server, " "));
    for (const auto& [from, to] : job.pairs) fmt::format_to(out, "pair {} {}\n", from, to);
    if (job.fitted_to) fmt::format_to(out, "fitted {}\n", *job.fitted_to);
    for (const JobRoute& route : job.routes) {
      fmt::format_to(out, "route {} {}", route.first_switch, route.destination);
      for (const auto& [port, plain] : route.hops) fmt::format_to(out, " {} {}", port, plain);
      text += '\n';
    }
  }
  return text;
}

}  // namespace weft
