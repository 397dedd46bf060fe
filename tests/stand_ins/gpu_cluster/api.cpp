#include "api.hpp"

#include <yaml.h>

#include <iostream>
#include <stdexcept>

namespace stand_in {
namespace {

std::string metadata_entry(const Json& object, const std::string& pointer, const std::string& key) {
  const Json& map = at(object, pointer);
  return map.contains(key) ? map[key].get<std::string>() : "";
}

Json yaml_scalar(const yaml_node_t& node) {
  std::string word(reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length);
  if (node.data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return word;
  if (word.empty() || word == "null") return nullptr;
  if (word == "true" || word == "false") return word == "true";
  if (word.size() < 10 && word.find_first_not_of("0123456789") == std::string::npos) return std::stoi(word);
  return word;
}

Json yaml_tree(yaml_document_t& document, const yaml_node_t& node) {
  const auto child = [&](int index) { return yaml_tree(document, *yaml_document_get_node(&document, index)); };
  if (node.type == YAML_SCALAR_NODE) return yaml_scalar(node);
  if (node.type == YAML_SEQUENCE_NODE) {
    Json list = Json::array();
    for (auto* item = node.data.sequence.items.start; item != node.data.sequence.items.top; ++item) {
      list.push_back(child(*item));
    }
    return list;
  }
  Json map = Json::object();
  for (auto* pair = node.data.mapping.pairs.start; pair != node.data.mapping.pairs.top; ++pair) {
    const Json key = child(pair->key);
    map[key.is_string() ? key.get<std::string>() : key.dump()] = child(pair->value);
  }
  return map;
}

std::size_t append_reply(char* bytes, std::size_t size, std::size_t count, void* reply) {
  static_cast<std::string*>(reply)->append(bytes, size * count);
  return size * count;
}

}  // namespace

const Json& at(const Json& json, const std::string& pointer) {
  static const Json nothing;
  const Json::json_pointer path(pointer);
  return json.contains(path) ? json[path] : nothing;
}

std::string text(const Json& json, const std::string& pointer) {
  const Json& found = at(json, pointer);
  return found.is_string() ? found.get<std::string>() : "";
}

std::string name_of(const Json& object) { return text(object, "/metadata/name"); }

std::string label_of(const Json& object, const std::string& key) {
  return metadata_entry(object, "/metadata/labels", key);
}

std::string annotation_of(const Json& object, const std::string& key) {
  return metadata_entry(object, "/metadata/annotations", key);
}

Json parse_yaml(const std::string& yaml) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(yaml.data()), yaml.size());
  yaml_document_t document;
  const bool parsed = yaml_parser_load(&parser, &document) != 0;
  yaml_parser_delete(&parser);
  if (!parsed) throw std::runtime_error("not YAML");
  const yaml_node_t* root = yaml_document_get_root_node(&document);
  Json tree = root == nullptr ? Json() : yaml_tree(document, *root);
  yaml_document_delete(&document);
  return tree;
}

Api::Api(std::string server, const std::string& authority_file, std::string token)
    : server_(std::move(server)), token_(std::move(token)), curl_(curl_easy_init()) {
  curl_easy_setopt(curl_, CURLOPT_CAINFO, authority_file.c_str());
  curl_easy_setopt(curl_, CURLOPT_PROXY, "");
  curl_easy_setopt(curl_, CURLOPT_USERAGENT, "gpu-cluster-stand-in");
  curl_easy_setopt(curl_, CURLOPT_TIMEOUT, 60L);
  curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, append_reply);
  curl_easy_setopt(curl_, CURLOPT_WRITEDATA, &reply_);
}

Api::~Api() { curl_easy_cleanup(curl_); }

long Api::send(const char* method, const std::string& path, const char* type, const std::string& body) {
  curl_slist* headers = curl_slist_append(nullptr, ("Authorization: Bearer " + token_).c_str());
  headers = curl_slist_append(headers, (std::string("Content-Type: ") + type).c_str());
  reply_.clear();
  curl_easy_setopt(curl_, CURLOPT_URL, (server_ + path).c_str());
  curl_easy_setopt(curl_, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl_, CURLOPT_POSTFIELDS, body.c_str());
  if (body.empty()) curl_easy_setopt(curl_, CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(curl_, CURLOPT_CUSTOMREQUEST, method);
  long status = 0;
  if (curl_easy_perform(curl_) == CURLE_OK) curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
  curl_slist_free_all(headers);
  return status;
}

Json Api::get(const std::string& path) {
  const long status = send("GET", path, "application/json", "");
  if (status == 404) return nullptr;
  if (status != 200) throw std::runtime_error("GET " + path + ": status " + std::to_string(status));
  return Json::parse(reply_, [](int, Json::parse_event_t event, const Json& parsed) {
    return event != Json::parse_event_t::key || parsed != "managedFields";
  });
}

bool Api::write(const char* method, const std::string& path, const char* type, const Json& body) {
  ++writes_;
  const long status = send(method, path, type, body.dump());
  const bool ok = status >= 200 && status < 300;
  if (!ok && status != 404 && status != 409) std::cerr << method << ' ' << path << ": " << reply_ << '\n';
  return ok;
}

bool Api::create(const std::string& collection, const Json& object) {
  return write("POST", collection, "application/json", object);
}

bool Api::patch(const std::string& path, const Json& merge_patch) {
  return write("PATCH", path, "application/merge-patch+json", merge_patch);
}

bool Api::remove_at_once(const std::string& path) {
  return write("DELETE", path, "application/json", {{"gracePeriodSeconds", 0}});
}

}  // namespace stand_in
