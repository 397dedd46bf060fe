#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "objects/core.hpp"
#include "objects/gpu_setup.hpp"
#include "objects/kinds.hpp"
#include "objects/surroundings.hpp"
#include "rollout/codec.hpp"
#include "rollout/share.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;

doc::Stream source_document(const std::string& path) { return doc::parse(read_file(source_path(path)), path); }

class Records : public testing::Test {
 protected:
  const doc::Stream stream = source_document("tests/fixtures/formats/deploy-records-v1.yaml");
  const doc::Value stored = stream.root();

  [[nodiscard]] std::string annotation(const char* object, std::string_view key) const {
    return stored[object]["metadata"]["annotations"][key].text();
  }
  [[nodiscard]] std::string complaint_about_claim(const std::string& text) const {
    Node node = objects::decode_node(stored["node"]);
    node.annotations["gpupool.dev/claim"] = text;
    try {
      return rollout::decode_claim(node) ? "accepted" : "none";
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_F(Records, AClaimOfVersionOneIsReadAndWrittenBackTheSame) {
  const auto claim = rollout::decode_claim(objects::decode_node(stored["node"]));
  ASSERT_TRUE(claim);
  EXPECT_EQ(claim->phase, protocol::Phase::cutting);
  EXPECT_EQ(claim->original.config, "");
  EXPECT_EQ(claim->original.state, std::nullopt);
  EXPECT_EQ(rollout::node_patch({.claim = claim})["metadata"]["annotations"]["gpupool.dev/claim"],
            annotation("node", "gpupool.dev/claim"));
}

TEST_F(Records, TheMapOfVersionOneKeepsEveryEntrysMeaning) {
  const protocol::SharedMap map = rollout::decode_shared_map(stored["configMap"]);
  EXPECT_THAT(map.config.at("all-balanced").at(0).device_filter, testing::ElementsAre("0x20B210DE"));
  const Json written = rollout::shared_map_patch(map);
  EXPECT_THAT(written["data"]["config.yaml"].get<std::string>(), HasSubstr("mig-devices: {}"));
  EXPECT_EQ(written["metadata"]["annotations"]["gpupool.dev/mig-entries"],
            annotation("configMap", "gpupool.dev/mig-entries"));
  EXPECT_EQ(rollout::decode_shared_map(doc::parse(written.dump(), "written").root()), map);
}

TEST_F(Records, AKeptDefaultOfVersionOneIsReadAndWrittenBackTheSame) {
  const auto kept = rollout::decode_kept_default(objects::decode_gpu_config_map(stored["pluginMap"]).value());
  ASSERT_TRUE(kept);
  EXPECT_THAT(kept->nodes, testing::ElementsAre("l4-1"));
  EXPECT_EQ(rollout::encode_kept_default(*kept), annotation("pluginMap", "gpupool.dev/sharing"));
}

TEST_F(Records, APolicyThatHadNoConfigSectionGetsNoneBack) {
  const protocol::Policy policy = rollout::decode_policy(stored["policy"]);
  const Json patch = rollout::policy_patch({.config = policy.record.value().original}, stored["policy"]);
  EXPECT_EQ(patch["spec"].dump(), R"({"migManager":{"config":null}})");
}

TEST_F(Records, ASharingRecordOfVersionOneIsRead) {
  const auto record = rollout::decode_sharing(objects::decode_node(stored["sharedNode"]));
  ASSERT_TRUE(record);
  EXPECT_EQ(shared_units(record->sharing), (Resources{{"nvidia.com/gpu", 8}}));
  EXPECT_EQ(record->label, std::nullopt);
}

TEST_F(Records, ANewerOrDamagedRecordIsRefused) {
  EXPECT_THAT(complaint_about_claim(R"({"version":2})"), HasSubstr("node gpu-1 has format version 2"));
  for (const char* text : {"", "{", "[]", "{}", R"({"version":1,"phase":"melting"})"}) {
    EXPECT_THAT(complaint_about_claim(text), HasSubstr("cannot be read")) << text;
  }
}

TEST(MigConfig, AKeyThatWeWouldDropIsRefused) {
  EXPECT_THROW(
      (void)setup::decode_mig_config("mig-configs: {x: [{devices: all, mig-enabled: false, new-key: 1}]}", "map"),
      Error);
}

TEST(Policy, ItsReconcilerIsKnownByLabelAnnotationOrFieldManager) {
  for (const auto& [metadata, name] : {std::pair{"{annotations: {argocd.argoproj.io/tracking-id: x}}", "Argo CD"},
                                       {"{managedFields: [{manager: argocd-controller}]}", "Argo CD"},
                                       {"{labels: {helm.toolkit.fluxcd.io/name: x}}", "Flux"},
                                       {"{labels: {app.kubernetes.io/managed-by: Helm}}", ""}}) {
    EXPECT_EQ(rollout::decode_policy(doc::parse(std::string("metadata: ") + metadata, "policy").root()).reconciler,
              name);
  }
}

std::set<std::string> grants_of(const std::string& role) {
  const doc::Stream stream = source_document("deploy/rbac/" + role + ".yaml");
  std::set<std::string> grants;
  for (const doc::Value rule : stream.root()["rules"].items()) {
    for (const std::string& resource : rule["resources"].texts()) {
      for (const std::string& verb : rule["verbs"].texts())
        grants.insert(verb + " " + rule["apiGroups"].texts().at(0) + "/" + resource);
    }
  }
  return grants;
}

TEST(Roles, TheReadRoleListsAndWatchesEveryKindThatWeRead) {
  const std::set<std::string> grants = grants_of("read");
  for (const std::string verb : {"list ", "watch "}) {
    for (const auto& kind : objects::surrounding_kinds())
      EXPECT_THAT(grants, testing::Contains(verb + std::string(kind.group) + "/" + std::string(kind.plural)));
    for (const auto& kind : objects::built_in_kinds().kinds)
      EXPECT_THAT(grants, testing::Contains(verb + kind.group + "/" + kind.plural));
  }
  EXPECT_THAT(grants, testing::Each(testing::ContainsRegex("^(get|list|watch) ")));
}

TEST(Roles, NeitherReachesSecretsOrEvicts) {
  for (const char* role : {"read", "write"}) {
    EXPECT_THAT(grants_of(role),
                testing::Each(testing::Not(testing::ContainsRegex("secrets|\\*|eviction|delete /nodes"))));
  }
}

}  // namespace
}  // namespace gpupool::test
