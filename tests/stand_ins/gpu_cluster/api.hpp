#pragma once

#include <curl/curl.h>

#include <nlohmann/json.hpp>
#include <string>

namespace stand_in {

using Json = nlohmann::json;

// What lies at a JSON pointer, or null.
const Json& at(const Json& json, const std::string& pointer);
// A string, or empty.
std::string text(const Json& json, const std::string& pointer);
std::string name_of(const Json& object);
std::string label_of(const Json& object, const std::string& key);
std::string annotation_of(const Json& object, const std::string& key);

// Plain scalars become booleans and integers where they look it. Throws on bad syntax.
Json parse_yaml(const std::string& yaml);

// The API server. A write that fails is not an error here: the next tick sees what is still to do.
class Api {
 public:
  Api(std::string server, const std::string& authority_file, std::string token);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  // Null when it is not there. Throws when the server does not answer.
  Json get(const std::string& path);
  bool create(const std::string& collection, const Json& object);
  bool patch(const std::string& path, const Json& merge_patch);
  bool remove_at_once(const std::string& path);
  [[nodiscard]] long writes() const { return writes_; }

 private:
  long send(const char* method, const std::string& path, const char* type, const std::string& body);
  bool write(const char* method, const std::string& path, const char* type, const Json& body);

  std::string server_;
  std::string token_;
  std::string reply_;
  CURL* curl_;
  long writes_ = 0;
};

}  // namespace stand_in
