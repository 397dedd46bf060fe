// Which pods `why` may offer to move or to stop, and how.
#pragma once

#include "ask/why/question.hpp"

namespace gpupool::why {

class Stopper {
 public:
  // `maker` is the controller of the waiting pods, if they have one.
  Stopper(const Question& question, std::optional<ObjectRef> maker) : question_(question), maker_(std::move(maker)) {}

  // One that stops where this would move.
  [[nodiscard]] Stopper without_moves() const;

  [[nodiscard]] bool must_stay(const Pod& pod) const;

  // The steps that clear a node as the lift asks, with the least harm and then with the fewest pods. Nothing where pods
  // that must stay are in the way.
  [[nodiscard]] std::optional<Steps> clear(const NodeState& node, const rules::Lift& lift,
                                           const std::string& gpu_resource) const;

  // Thousands are ranked and a few are shown, so a step has no words until `worded` gives them.
  [[nodiscard]] rules::Step stop(const Pod& pod) const;
  [[nodiscard]] Remedy worded(const rules::Step& step) const;
  // Nothing for a step that takes no pod off its node.
  [[nodiscard]] std::optional<Harm> harm_of(const rules::Step& step) const;

 private:
  using Pods = std::vector<const Pod*>;

  [[nodiscard]] std::optional<Pods> least_harmful(const std::map<Harm, Pods>& by_harm, Resources left,
                                                  const std::string& gpu) const;
  [[nodiscard]] std::optional<Pods> fewest_to_stop(const Pods& pods, Resources left, const std::string& gpu) const;
  [[nodiscard]] std::optional<Pods> to_clear_cards(const rules::Lift& lift, const std::set<const Pod*>& movable) const;
  // A step for each. Those of `movable` that find no other node are taken out of it, and stopped.
  [[nodiscard]] Steps take_off(const Pods& pods, std::set<const Pod*>& movable) const;
  [[nodiscard]] remedy::StopBy way_to_stop(const Pod& pod, const ObjectRef& owner) const;
  [[nodiscard]] bool might_come_back(const Pod& pod) const;

  const Question& question_;
  std::optional<ObjectRef> maker_;
  bool moves_ = true;
};

}  // namespace gpupool::why
