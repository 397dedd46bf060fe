#pragma once

#include <functional>
#include <string>

#include "doc/source.hpp"
#include "doc/value.hpp"

namespace gpupool::doc {

// Values are valid only during the call.
struct PartVisitor {
  // Some of a large list's items. `head` is the document as far as it had come before them; absent for a bare list.
  // After it has thrown bad input, it is called again with positions, so that the error has a line.
  std::function<void(Value head, Value items)> items;
  // A document, less any items that have been handed over.
  std::function<void(Value document)> document;
};

// The sizes above which a file is read in parts. Tests lower them.
struct PartSizes {
  std::size_t whole_json = std::size_t{1} << 20;
  std::size_t whole_yaml = std::size_t{16} << 20;
  std::size_t batch = std::size_t{256} << 10;
};

// Reads YAML or JSON of any length in little memory, by cutting the top-level `items` lists into batches. Passes over
// the logs that `kubectl cluster-info dump` prints between its lists. Throws as `parse` and `expect_whole` do.
void read_in_parts(Source raw, const std::string& name, const PartVisitor& visitor, const PartSizes& sizes = {});

// YAML that is cut off often still parses. Throws where the text stops right after a key or a dash.
void expect_whole(const Stream& stream);

}  // namespace gpupool::doc
