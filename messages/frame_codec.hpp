#pragma once

#include "core/cluster/replication/frame.hpp"

namespace weft {

/// A frame as it travels between members.
std::string encode_frame(Frame frame);

/// Nothing if the bytes are not exactly one frame.
std::optional<Frame> decode_frame(const std::string& bytes);

}  // namespace weft
