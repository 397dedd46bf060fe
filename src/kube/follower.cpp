#include "kube/follower.hpp"

#include "doc/builder.hpp"
#include "kube/protobuf.hpp"
#include "kube/protobuf_schema.hpp"
#include "objects/core.hpp"
#include "objects/snapshot_builder.hpp"

namespace gpupool::kube {

Reply Follower::list_at(const Resource& place, objects::KindChanges& all, std::string& version) const {
  const std::string& kind = kind_.kind.kind;
  const bool of_pods = place.api_version == "v1" && kind == "Pod";
  const bool of_nodes = place.api_version == "v1" && kind == "Node";
  objects::SnapshotBuilder pods;
  doc::Builder document("GET " + place.path());
  const auto take = [&](doc::Value item) { all.add(item, decoder_.decode(place.api_version, kind, item)); };
  ItemSink sink{.restart =
                    [&] {
                      all = {.api_version = place.api_version, .is_whole = true};
                      pods = objects::SnapshotBuilder();
                    },
                .take_json = [&](doc::Value item, const doc::Stream&) { take(item); },
                .on_version = [&](const std::string& listed) { version = listed; }};
  const MessageSchema* schema = kind_.may_be_protobuf ? schema_of(place.api_version, kind) : nullptr;
  if (of_pods) {
    const auto add = [&pods](Pod pod) {
      expect_whole(pod);
      pods.add(std::move(pod));
    };
    sink.take_json = [add](doc::Value item, const doc::Stream&) { add(objects::decode_pod(item)); };
    sink.take_protobuf = [add](std::string_view message) { add(decode_pod_message(message)); };
    sink.on_count = [&](std::size_t count) { pods.expect_pods(2 * count); };
    sink.list_kind = "PodList";
  } else if (of_nodes) {
    sink.take_protobuf = [&](std::string_view message) {
      Node node = decode_node_message(message);
      objects::LiveObject& slot = all.objects[{"default", node.name}];
      slot = std::move(node);
    };
  } else if (schema != nullptr) {
    sink.take_protobuf = [&](std::string_view message) { take(transcode(message, *schema, document)); };
  }
  ListOptions options{.field_selector = kind_.field_selector, .metadata_only = kind_.metadata_only};
  if (sink.take_protobuf) options.page_size = protobuf_page_size;
  Reply reply = stream_list(client_, place.path(), options, sink);
  pods.mark_listed("Pod");
  all.listed_pods = std::get<std::vector<Pod>>(std::move(pods).finish().pods);
  return reply;
}

std::optional<Follower::Trouble> Follower::list(const ServedGroups& groups) {
  objects::KindChanges all;
  std::string version;
  int status = 404;
  const auto refusal = list_where_served(client_, groups, kind_.kind, [&](const Resource& place) {
    status = 0;
    place_ = place;
    Reply reply = list_at(place, all, version);
    status = reply.status;
    return reply;
  });
  if (refusal) return Trouble{.reason = *refusal, .is_lasting = status == 403};
  if (status != 200) return Trouble{"the server has no " + kind_.kind.plural, true, true};
  if (version.empty()) return Trouble{"listing " + kind_.kind.plural + ": the reply has no resourceVersion"};
  version_ = version;
  sink_.take(std::move(all));
  return std::nullopt;
}

std::optional<Follower::Trouble> Follower::watch_once() {
  const auto pass_on = [&](doc::Value object, objects::LiveObject decoded) {
    objects::KindChanges one{.api_version = place_.api_version};
    one.add(object, std::move(decoded));
    sink_.take(std::move(one));
  };
  const auto on_change = [&](doc::Value object) {
    objects::LiveObject decoded = decoder_.decode(place_.api_version, kind_.kind.kind, object);
    if (const auto* pod = std::get_if<Pod>(&decoded)) expect_whole(*pod);
    pass_on(object, std::move(decoded));
  };
  const auto on_deletion = [&](doc::Value object) { pass_on(object, {}); };
  WatchEnd end;
  try {
    end = watch(client_, place_.path(), kind_.field_selector, version_, {sink_.on_watching, on_change, on_deletion});
  } catch (const Error& error) {
    end = {WatchEnd::Kind::broken, error.what()};
  }
  if (end.kind == WatchEnd::Kind::timed_out) return std::nullopt;
  if (end.kind == WatchEnd::Kind::expired) forget();
  return Trouble{.reason = "watching " + kind_.kind.plural + ": " + end.reason,
                 .is_lasting = end.kind == WatchEnd::Kind::refused};
}

std::optional<Follower::Trouble> Follower::follow(const ServedGroups& groups) {
  if (version_.empty()) {
    if (auto trouble = list(groups)) return trouble;
  }
  return watch_once();
}

}  // namespace gpupool::kube
