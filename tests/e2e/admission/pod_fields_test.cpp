#include "objects/pod_fields.hpp"

#include "e2e/admission/admitting.hpp"

namespace gpupool::test {
namespace {

// The schema of the object behind a property, or behind each of its items. Absent for a plain value or a map.
doc::Value schema_behind(doc::Value schemas, doc::Value property) {
  if (property["items"]) property = property["items"];
  if (property["allOf"]) property = property["allOf"].items().front();
  const std::string_view reference = property["$ref"].view();
  return schemas[reference.substr(reference.rfind('/') + 1)];
}

void compare_fields(doc::Value schemas, doc::Value schema, const std::vector<objects::SpecField>& fields,
                    const std::string& path, int& compared) {
  for (const doc::Member& property : schema["properties"].members()) {
    const std::string name = path + "." + std::string(property.key);
    const auto row = std::ranges::find(fields, property.key, &objects::SpecField::name);
    ++compared;
    if (row == fields.end()) {
      ADD_FAILURE() << name << " has no row in src/objects/pod_fields.cpp: model it, or mark it as having no bearing";
    } else if (!row->fields.empty()) {
      compare_fields(schemas, schema_behind(schemas, property.value), row->fields, name, compared);
    }
  }
  for (const objects::SpecField& row : fields) {
    const bool is_of_a_later_release = path == "spec" && row.name == "schedulingGroup";
    EXPECT_TRUE(is_of_a_later_release || schema["properties"][row.name])
        << path << "." << row.name << " is not a field of this server";
  }
}

TEST_F(Admitting, TheTableHasEveryFieldOfTheServersPodSpec) {
  const kube::Reply reply = cluster().client().get("/openapi/v3/api/v1");
  ASSERT_TRUE(reply.ok());
  const doc::Value schemas = reply.object()["components"]["schemas"];
  int compared = 0;
  compare_fields(schemas, schemas["io.k8s.api.core.v1.PodSpec"], objects::pod_spec_fields(), "spec", compared);
  EXPECT_GT(compared, 200);
}

}  // namespace
}  // namespace gpupool::test
