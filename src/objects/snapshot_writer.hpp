#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "model/snapshot.hpp"
#include "objects/trim.hpp"

namespace gpupool::objects {

// Makes the file that `gpupool snapshot` writes: objects cut down to what we read, in order of kind and name.
// Threads may add at once.
class SnapshotWriter {
 public:
  enum class Format { json, yaml };
  SnapshotWriter(const WorkloadKinds& kinds, Format format) : trimmer_(kinds), format_(format) {}

  // Replaces an object of the same name. Ignores a kind that we do not read, and a finished pod that had no GPU.
  void add(std::string_view api_version, std::string_view kind, doc::Value object);
  // What `add` would keep of it, or nothing.
  [[nodiscard]] std::string text_of(std::string_view api_version, std::string_view kind, doc::Value object) const;
  // For a list that must start again, or was refused part-way.
  void forget(std::string_view group, std::string_view kind);

  // The header comes from `cluster`, which was read from the same objects.
  [[nodiscard]] std::string text(const Snapshot& cluster) const;
  // The same in pieces, so that the file is not held twice.
  void write(const Snapshot& cluster, const std::function<void(std::string_view)>& take) const;

 private:
  Trimmer trimmer_;
  Format format_;
  std::mutex mutex_;
  // As text, which takes a tenth of the memory of a tree. By kind, group, namespace and name.
  std::map<std::array<std::string, 4>, std::string> items_;
};

}  // namespace gpupool::objects
