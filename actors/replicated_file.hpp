#pragma once

#include "actors/cache_folder.hpp"
#include "actors/services.hpp"
#include "core/cluster/replication/takeover_state.hpp"

namespace weft {

/// A value that outlives both a restart and a takeover. It is stored as one of Weft's own files,
/// and the standbys of a cluster get that file's text.
template <class T>
class ReplicatedFile {
 public:
  using Parse = T (*)(const SourceText&, Diagnostics&);
  using Format = std::string (*)(const T&);

  /// Loads the file. The publisher outlives it.
  ReplicatedFile(const Services& services, const Publisher& events, std::string name, Parse parse,
                 Format format)
      : cache_(services.storage, events),
        replicator_(services.replicator),
        name_(std::move(name)),
        parse_(parse),
        format_(format),
        value_(cache_.load(name_, parse_)),
        text_(format_(value_)) {}

  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

  /// To be called in each new epoch. It takes the last master's value, if that has left one.
  void take_over(const SweepContext& context) {
    if (context.takeover && context.takeover->files.contains(name_)) {
      Diagnostics diagnostics;
      const SourceText text("the last master's " + name_, context.takeover->files.at(name_));
      keep(parse_(text, diagnostics));
      cache_.warn(diagnostics);
    }
    replicate(context.epoch);
  }

  /// Stores and replicates the value, if it is new.
  void set(const SweepContext& context, T value) {
    if (keep(std::move(value))) replicate(context.epoch);
  }

 private:
  bool keep(T value) {
    value_ = std::move(value);
    std::string text = format_(value_);
    if (text == text_) return false;
    text_ = std::move(text);
    cache_.store(name_, text_, Readers::everyone);
    return true;
  }

  void replicate(Epoch epoch) const {
    if (replicator_) caf::anon_send(replicator_, Journal{epoch, file_changes(name_, text_)});
  }

  CacheFolder cache_;
  ReplicatorActor replicator_;
  std::string name_;
  Parse parse_;
  Format format_;
  T value_;
  std::string text_;
};

}  // namespace weft
