#include "core/stages/qos/shares/request.hpp"

#include <algorithm>

namespace weft {

ShareRequest ShareRequest::complete(std::vector<SlPercent> shares,
                                    std::optional<SlPercent> low_latency) {
  ShareRequest request{std::move(shares), low_latency};
  int left = 100;
  for (const SlPercent& share : request.shares) left -= share.percent;
  if (!request.names(Sl{0}))
    request.shares.push_back({Sl{0}, static_cast<std::uint8_t>(std::max(left, 0))});
  std::ranges::sort(request.shares, {}, &SlPercent::sl);
  return request;
}

std::vector<Sl> ShareRequest::sls() const {
  std::vector<Sl> named;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    if (names(Sl{sl})) named.push_back(Sl{sl});
  }
  return named;
}

bool ShareRequest::names(Sl sl) const {
  return (low_latency && low_latency->sl == sl) ||
         std::ranges::count(shares, sl, &SlPercent::sl) != 0;
}

Sl2VlMap ShareRequest::sl2vl(unsigned vls) const {
  // In the order of their claim to a VL. The first also takes those that get none.
  std::vector<SlPercent> claims = shares;
  std::ranges::sort(claims, {}, [](SlPercent share) {
    return std::tuple{share.sl != Sl{0}, -share.percent, share.sl};
  });
  if (low_latency) claims.insert(claims.begin() + (claims.empty() ? 0 : 1), *low_latency);
  const Sl host = claims.front().sl;
  const auto served = std::span(claims).first(std::min<std::size_t>(claims.size(), vls));
  std::ranges::sort(served, {}, &SlPercent::sl);

  Sl2VlMap map{};
  for (std::uint8_t number = 0; number < sl_count; ++number) {
    const Sl sl = names(Sl{number}) ? Sl{number} : Sl{0};
    auto place = std::ranges::find(served, sl, &SlPercent::sl);
    if (place == served.end()) place = std::ranges::find(served, host, &SlPercent::sl);
    map.set(Sl{number}, static_cast<Vl>(place - served.begin()));
  }
  return map;
}

}  // namespace weft
