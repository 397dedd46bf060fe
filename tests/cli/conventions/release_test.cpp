// Scripts and files of the first release must keep working. tests/fixtures/release has what it offered and wrote.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "doc/json.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using testing::IsSupersetOf;

std::string released(const std::string& name) { return source_path("tests/fixtures/release/" + name); }

void add_schema_keys(const Json& part, const Json& schema, const std::string& path, std::set<std::string>& keys) {
  if (!part.is_object()) return;
  if (part.contains("$ref"))
    add_schema_keys(schema.at(Json::json_pointer(part["$ref"].get<std::string>().substr(1))), schema, path, keys);
  const Json properties = part.value("properties", Json::object());
  for (const auto& property : properties.items()) {
    keys.insert(path + property.key());
    add_schema_keys(property.value(), schema, path + property.key() + ".", keys);
  }
  add_schema_keys(part.value("items", Json()), schema, path, keys);
  add_schema_keys(part.value("additionalProperties", Json()), schema, path + "*.", keys);
  for (const char* choice : {"oneOf", "anyOf", "allOf"}) {
    for (const Json& other : part.value(choice, Json::array())) add_schema_keys(other, schema, path, keys);
  }
}

void add_printed_keys(const Json& value, const std::string& path, std::set<std::string>& keys) {
  if (!value.is_structured()) {
    keys.insert(path.substr(1) + ":" + value.type_name());
    return;
  }
  for (const auto& part : value.items())
    add_printed_keys(part.value(), value.is_array() ? path : path + "." + part.key(), keys);
}

// Fails with just those that are gone.
void expect_all_in(const std::set<std::string>& keys, const std::string& words) {
  std::vector<std::string> gone = split(words, ' ');
  std::erase_if(gone, [&](const std::string& key) { return keys.contains(key); });
  EXPECT_THAT(gone, testing::IsEmpty());
}

TEST(FirstRelease, EveryFlagKeepsItsSpellingDefaultAndChoices) {
  const std::vector<cli::Command> commands = cli::all_commands();
  const doc::Stream interface = doc::parse_file(released("interface.yaml"));
  for (const doc::Value& old : interface.root()["flags"].items()) {
    for (const std::string& name : old["of"].texts()) {
      SCOPED_TRACE(name + " --" + old["name"].text());
      const auto command = std::ranges::find(commands, name, &cli::Command::name);
      ASSERT_NE(command, commands.end());
      const auto flag = std::ranges::find(command->flags, old["name"].text(), &cli::Flag::name);
      ASSERT_NE(flag, command->flags.end());
      EXPECT_EQ(!flag->value.empty(), old["value"].boolean());
      EXPECT_TRUE(!old["letter"] || old["letter"].text()[0] == flag->letter);
      EXPECT_EQ(flag->fallback, old["default"].text(flag->fallback));
      EXPECT_EQ(flag->repeatable, old["repeatable"].boolean(flag->repeatable));
      EXPECT_TRUE(old["choices"] || flag->choices.empty());
      if (flag->choices.empty()) continue;
      EXPECT_THAT(flag->choices, IsSupersetOf(old["choices"].texts()));
    }
  }
}

TEST(FirstRelease, EveryJsonKeyFindingCodeAndVariableIsStillThere) {
  const doc::Stream interface = doc::parse_file(released("interface.yaml"));
  for (const doc::Member& old : interface.root()["keys"].members()) {
    SCOPED_TRACE(old.key);
    const Json schema = Json::parse(read_file(source_path("schemas/" + std::string(old.key) + ".schema.json")));
    std::set<std::string> keys;
    add_schema_keys(schema, schema, "", keys);
    expect_all_in(keys, old.value.text());
  }
  std::string sources;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path("src"))) {
    if (file.is_regular_file()) sources += read_file(file.path());
  }
  for (const std::string& code : interface.root()["codes"].texts())
    EXPECT_TRUE(contains(sources, '"' + code + '"')) << code;
  const std::string manual = run_gpupool({"manual", "-o", "markdown"}).out;
  for (const std::string& variable : interface.root()["variables"].texts())
    EXPECT_TRUE(contains(manual, variable)) << variable;
}

TEST(FirstRelease, ItsScriptGetsTheSameAnswersFromTheFilesThatItWrote) {
  const doc::Stream script = doc::parse_file(released("script.yaml"));
  for (const doc::Value& step : script.root().items()) {
    SCOPED_TRACE(step["line"].text());
    std::vector<std::string> words = split(step["line"].text(), ' ');
    for (std::string& word : words) word = contains(word, ".") ? released(word) : word;
    const ProcessResult result = run_gpupool(words);
    EXPECT_EQ(result.exit_code, step["exit"].integer()) << result.err;
    if (!step["keys"]) continue;
    const Json printed = Json::parse(result.out);
    EXPECT_EQ(printed.value("verdict", ""), step["verdict"].text());
    std::set<std::string> keys;
    add_printed_keys(printed, "", keys);
    expect_all_in(keys, step["keys"].text());
  }
}

TEST(FirstRelease, ItsSnapshotIsKeptWhole) {
  const auto items_by_name = [](const std::string& snapshot) {
    std::map<std::string, Json> items;
    const Json list = Json::parse(snapshot);
    for (const Json& item : list.at("items"))
      items[Json{item["kind"], item["metadata"].value("namespace", ""), item["metadata"]["name"]}.dump()] =
          item.flatten();
    return items;
  };
  auto again = items_by_name(run_gpupool({"snapshot", "--snapshot", released("cluster.json")}).out);
  for (const auto& [name, fields] : items_by_name(read_file(released("cluster.json")))) {
    for (const auto& field : fields.items()) EXPECT_EQ(again[name][field.key()], field.value()) << name << field.key();
  }
}

TEST(FirstRelease, TheRecordOfAnOutputFolderStillSaysWhichFilesAreOurs) {
  const std::string record = read_file(source_path("tests/fixtures/formats/folder-record-v1.txt"));
  for (const auto& [name, line] : {std::pair(".gpupool-files", "recommend --demo --out"),
                                   std::pair(".gpupool-render-files", "render --demo --gpu-mode mix --out")}) {
    const Scratch folder;
    folder.write(name, record);
    const std::string ours = folder.write("patches/stale.yaml", "");
    const std::string theirs = folder.write("patches/mine.yaml", "");
    std::vector<std::string> words = split(line, ' ');
    words.push_back(folder.path());
    EXPECT_EQ(run_gpupool(words).exit_code, 0) << line;
    EXPECT_FALSE(std::filesystem::exists(ours)) << line;
    EXPECT_TRUE(std::filesystem::exists(theirs)) << line;
  }
}

}  // namespace
}  // namespace gpupool::test
