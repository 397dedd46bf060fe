// Every order in which two runs, the operator and a stranger's pod can act, by a search of the states.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <iostream>
#include <unordered_map>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "fake_pool.hpp"

namespace gpupool::test {
namespace {

using namespace protocol;

struct Actor {
  enum class Next { read_map, read_policy, read_nodes, write, nothing };
  Intent intent;
  Witnessed witnessed;
  Next next = Next::read_map;
  std::optional<SharedMap> map;
  std::optional<Policy> policy;
  std::optional<Write> pending;
  std::string outcome;
};

struct Scene {
  FakeCluster cluster;
  std::vector<Actor> actors;
  bool stranger_has_come = false;
};

struct Freedoms {
  bool between_calls = false;  // others may act between the reads of one observation, and before its write
  bool slow_operator = false;  // else it finishes all its work after each write
  bool stranger = false;       // a pod takes a GPU on node "a" whenever the scheduler could put it there, and leaves
  // The first actor may be killed at any point, and this one then takes its place.
  std::function<Intent(const FakeCluster&)> successor;
};

void decide(Scene& scene, Actor& actor) {
  Observation seen = scene.cluster.observe();
  seen.map = std::exchange(actor.map, {});
  seen.policy = std::exchange(actor.policy, {});
  // Always time to retry, and never long enough to be sure of a sync.
  seen.now = Time{} + std::chrono::seconds(10);
  for (auto& [name, node] : seen.nodes) {
    if (node.claim) node.claim->since = Time{};
  }
  seen.holders = scene.cluster.api.holders;
  witness(actor.witnessed, actor.intent, seen);
  const Step step = next_step(actor.intent, seen, actor.witnessed);
  actor.next = Actor::Next::read_map;
  if (const auto* write = std::get_if<Write>(&step)) {
    actor.pending = *write;
    actor.next = Actor::Next::write;
  } else if (std::holds_alternative<Refuse>(step)) {
    actor.intent.goal = Intent::Goal::withdraw;
  } else if (std::holds_alternative<Done>(step)) {
    actor.outcome = actor.intent.goal == Intent::Goal::withdraw ? "withdrew" : "done";
  } else if (std::get<Wait>(step).holdups.front().patience == Duration::zero()) {
    actor.outcome = "gave up";
  }
  if (!actor.outcome.empty()) actor.next = Actor::Next::nothing;
}

void make_one_call(Scene& scene, Actor& actor) {
  using Next = Actor::Next;
  if (actor.next == Next::read_map) {
    actor.map = scene.cluster.api.map;
    actor.next = Next::read_policy;
  } else if (actor.next == Next::read_policy) {
    actor.policy = scene.cluster.api.policy;
    actor.next = Next::read_nodes;
  } else if (actor.next == Next::read_nodes) {
    decide(scene, actor);
  } else {
    if (scene.cluster.write(*actor.pending)) witness(actor.witnessed, actor.intent, *actor.pending);
    actor.pending.reset();
    actor.next = Next::read_map;
  }
}

std::string actor_fingerprint(const Scene& scene, const Actor& actor) {
  if (!actor.outcome.empty()) return actor.outcome;
  const Observation& api = scene.cluster.api;
  std::string text = actor.intent.epoch + std::to_string(static_cast<int>(actor.intent.goal)) +
                     std::to_string(static_cast<int>(actor.next)) + (actor.witnessed.joined ? "j" : "");
  for (const auto& [node, epoch] : actor.intent.known) text += node + epoch;
  for (const NodeLayout& layout : actor.intent.layouts) text += layout.node;
  for (const auto* seen : {&actor.witnessed.held, &actor.witnessed.acted_on})
    text += join({seen->begin(), seen->end()}, ",") + ";";
  text += fingerprint_of(actor.map) + (actor.map == api.map ? "=" : "~") + fingerprint_of(actor.policy) +
          (actor.policy == api.policy ? "=" : "~");
  if (!actor.pending) return text;
  FakeCluster after = scene.cluster;
  return text + (after.write(*actor.pending) ? after.fingerprint() : "stale");
}

std::string scene_fingerprint(const Scene& scene) {
  std::string text = scene.cluster.fingerprint() + (scene.stranger_has_come ? "+" : "-");
  for (const Actor& actor : scene.actors) text += "#" + actor_fingerprint(scene, actor);
  return text;
}

std::vector<Scene> what_can_follow(const Scene& scene, const Freedoms& freedoms) {
  std::vector<Scene> next;
  for (std::size_t index = 0; index < scene.actors.size(); ++index) {
    if (!scene.actors[index].outcome.empty()) continue;
    Scene& changed = next.emplace_back(scene);
    Actor& actor = changed.actors[index];
    do {
      make_one_call(changed, actor);
    } while (!freedoms.between_calls && actor.next != Actor::Next::read_map && actor.outcome.empty());
    if (!freedoms.slow_operator) changed.cluster.settle();
  }
  for (const FakeCluster::Move& move : scene.cluster.moves()) next.emplace_back(scene).cluster.make(move);
  if (freedoms.successor && scene.actors[0].intent.epoch != "heir") {
    Actor& heir = next.emplace_back(scene).actors[0] = {.intent = freedoms.successor(scene.cluster)};
    heir.intent.epoch = "heir";
  }
  const Node& open = scene.cluster.api.nodes.at("a").node;
  if (freedoms.stranger && !scene.stranger_has_come && !open.cordoned && advertised_by(open) != Geometry{}) {
    next.emplace_back(scene).cluster.api.holders["a"] = {"team/stranger"};
    next.back().stranger_has_come = true;
  }
  if (!scene.cluster.api.holders.at("a").empty()) next.emplace_back(scene).cluster.api.holders["a"].clear();
  return next;
}

std::size_t count_that_can_reach(const std::vector<std::vector<std::size_t>>& causes, std::vector<std::size_t> ends) {
  std::vector<bool> reached(causes.size());
  for (const std::size_t end : ends) reached[end] = true;
  for (std::size_t at = 0; at < ends.size(); ++at) {
    for (const std::size_t cause : causes[ends[at]]) {
      if (!reached[cause]) ends.push_back(cause);
      reached[cause] = true;
    }
  }
  return ends.size();
}

// A flow that says it is done has its slices, and one that withdrew has nothing. A last teardown leaves no trace.
void check_ending(Scene scene, const std::string& pristine) {
  for (const Actor& actor : scene.actors) {
    for (const NodeLayout& layout : actor.intent.layouts) {
      const ObservedNode& node = scene.cluster.api.nodes.at(layout.node);
      if (actor.outcome == "withdrew" && node.claim) {
        EXPECT_TRUE(node.claim->epoch != actor.intent.epoch || node.claim->phase == Phase::ready);
      }
      if (actor.outcome != "done" || !node.claim || node.claim->epoch != actor.intent.epoch) continue;
      EXPECT_EQ(scene.cluster.machines.at(layout.node).cards, layout.cards);
      EXPECT_EQ(value_of(node.node.labels, "nvidia.com/mig.config.state"), "success");
      EXPECT_FALSE(node.node.cordoned);
    }
  }
  EXPECT_EQ(FakePool(scene.cluster).run(teardown_intent(scene.cluster)).text, "");
  scene.cluster.settle();
  EXPECT_EQ(scene.cluster.outward_state(), pristine);
  EXPECT_THAT(scene.cluster.harms, testing::IsEmpty());
}

// Returns how the actors ended, as "done withdrew", with the owners of "a" and "b".
std::set<std::string> explore(const FakeCluster& cluster, const std::vector<Intent>& intents, const Freedoms& freedoms,
                              const std::string& pristine) {
  Scene first{.cluster = cluster};
  for (const Intent& intent : intents) first.actors.push_back({.intent = intent});
  std::unordered_map<std::string, std::size_t> numbers{{scene_fingerprint(first), 0}};
  std::vector<std::vector<std::size_t>> causes(1);
  std::vector<std::size_t> ends;
  std::set<std::string> endings;
  std::deque<Scene> waiting{first};
  for (std::size_t number = 0; !waiting.empty() && !testing::Test::HasFailure(); ++number, waiting.pop_front()) {
    const Scene& scene = waiting.front();
    EXPECT_THAT(scene.cluster.harms, testing::IsEmpty()) << scene.cluster.outward_state();
    const bool over = std::ranges::none_of(scene.actors, &std::string::empty, &Actor::outcome);
    if (over && scene.cluster.moves().empty() && scene.cluster.api.holders.at("a").empty()) {
      ends.push_back(number);
      check_ending(scene, pristine);
      std::string ending;
      for (const Actor& actor : scene.actors) ending += actor.outcome + " ";
      for (const char* node : {"a", "b"})
        ending +=
            fmt::format("{}={};", node, value_of(scene.cluster.api.nodes.at(node).node.labels, "gpupool.dev/owner"));
      endings.insert(ending);
    }
    for (Scene& next : what_can_follow(scene, freedoms)) {
      EXPECT_THAT(next.cluster.harms, testing::IsEmpty()) << scene.cluster.outward_state();
      const auto [found, is_new] = numbers.try_emplace(scene_fingerprint(next), causes.size());
      if (is_new) {
        causes.emplace_back();
        waiting.push_back(std::move(next));
      }
      causes[found->second].push_back(number);
    }
  }
  EXPECT_EQ(count_that_can_reach(causes, ends), causes.size()) << "from some state the runs can never end";
  if (environment_variable("GPUPOOL_LONG_TESTS")) std::cout << causes.size() << " states\n";
  return endings;
}

class Interleaving : public testing::TestWithParam<FakeCluster::Generation> {
 protected:
  FakeCluster cluster{GetParam()};
  const std::string pristine = cluster.outward_state();

  void deploy_old_flow() {
    ASSERT_EQ(FakePool(cluster).run(deploy_intent(cluster, "old", {"a"})).text, "");
    cluster.settle();
  }
  // The bystander's manager multiplies the states of a slow operator, and the other searches have it.
  std::string without_the_bystander() {
    FakeCluster fresh{GetParam()};
    for (FakeCluster* one : {&cluster, &fresh}) {
      one->machines.erase("bystander");
      one->api.nodes.erase("bystander");
    }
    return fresh.outward_state();
  }
};

using testing::ElementsAre;

TEST_P(Interleaving, TheLastFlowLeavesWhileANewOneArrives) {
  deploy_old_flow();
  EXPECT_THAT(explore(cluster, {teardown_intent(cluster, "old"), deploy_intent(cluster, "new", {"b"})},
                      {.between_calls = true}, pristine),
              ElementsAre("done done a=;b=new;"));
}

TEST_P(Interleaving, TwoFlowsArriveTogether) {
  EXPECT_THAT(explore(cluster, {deploy_intent(cluster, "x", {"a"}), deploy_intent(cluster, "y", {"b"})},
                      {.between_calls = true}, pristine),
              ElementsAre("done done a=x;b=y;"));
}

TEST_P(Interleaving, TwoFlowsLeaveTogether) {
  deploy_old_flow();
  ASSERT_EQ(FakePool(cluster).run(deploy_intent(cluster, "other", {"b"})).text, "");
  cluster.settle();
  EXPECT_THAT(explore(cluster, {teardown_intent(cluster, "old"), teardown_intent(cluster, "other")},
                      {.between_calls = true}, pristine),
              ElementsAre("done done a=;b=;"));
}

TEST_P(Interleaving, OfTwoFlowsThatWantOneNodeOneGetsItAndTheOtherKeepsNothing) {
  EXPECT_THAT(explore(cluster, {deploy_intent(cluster, "x", {"a", "b"}), deploy_intent(cluster, "y", {"b"})},
                      {.between_calls = true}, pristine),
              ElementsAre("done withdrew a=x;b=x;", "withdrew done a=;b=y;"));
}

TEST_P(Interleaving, ATeardownNeverUndoesALaterClaimOfTheSameFlow) {
  deploy_old_flow();
  EXPECT_THAT(explore(cluster, {teardown_intent(cluster, "old"), deploy_intent(cluster, "old", {"a"}, 3)},
                      {.between_calls = true}, pristine),
              ElementsAre("done done a=old;b=;"));
}

TEST_P(Interleaving, ADeployKilledAnywhereIsTornDownWithoutHurtingAPodHoweverSlowTheOperator) {
  const std::string start = without_the_bystander();
  const Freedoms freedoms{.slow_operator = true, .stranger = true, .successor = [](const FakeCluster& now) {
                            return teardown_intent(now);
                          }};
  EXPECT_THAT(explore(cluster, {deploy_intent(cluster, "x", {"a"})}, freedoms, start),
              ElementsAre("done a=;b=;", "done a=x;b=;", "withdrew a=;b=;"));
}

TEST_P(Interleaving, ATeardownKilledAnywhereIsFollowedByADeployHoweverSlowTheOperator) {
  const std::string start = without_the_bystander();
  deploy_old_flow();
  const Freedoms freedoms{.slow_operator = true,
                          .successor = [](const FakeCluster& now) { return deploy_intent(now, "old", {"a"}); }};
  EXPECT_THAT(explore(cluster, {teardown_intent(cluster)}, freedoms, start),
              testing::IsSupersetOf({"done a=;b=;", "done a=old;b=;"}));
}

TEST_P(Interleaving, TheLastFlowLeavesWhileANewOneArrivesHoweverSlowTheOperator) {
  if (!environment_variable("GPUPOOL_LONG_TESTS")) GTEST_SKIP() << "make protocol-sweep runs this";
  const std::string start = without_the_bystander();
  deploy_old_flow();
  EXPECT_THAT(explore(cluster, {teardown_intent(cluster, "old"), deploy_intent(cluster, "new", {"b"})},
                      {.slow_operator = true}, start),
              testing::Contains("done done a=;b=new;"));
}

// The generations differ only in what is carried over, so the ordinary run searches one.
std::vector<FakeCluster::Generation> generations_to_search() {
  std::vector generations{FakeCluster::Generation::generated_maps};
  if (environment_variable("GPUPOOL_LONG_TESTS")) generations.push_back(FakeCluster::Generation::one_map);
  return generations;
}

INSTANTIATE_TEST_SUITE_P(Operators, Interleaving, testing::ValuesIn(generations_to_search()));

}  // namespace
}  // namespace gpupool::test
