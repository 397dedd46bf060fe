// The cards of a node whose sharing layer hands out parts of them: what each has, who is on it, and what is left.
//
// Where nothing records which card a holder is on, the account takes the worst: the holder closes the emptiest card
// that it could be on. So room that the account shows is there, and `might_have_room` tells when a lack is in doubt.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "causes/obstacle.hpp"
#include "mig/catalog.hpp"
#include "model/card_share.hpp"

namespace gpupool {

struct CardLayer;

struct CardAmounts {
  std::int64_t memory = 0;      // in MiB, or in hundredths on a card of unknown size
  std::int64_t cores = 0;       // in percent
  std::int64_t slots = 0;       // containers at a time
  std::uint32_t positions = 0;  // a bit for each of MIG's memory slices
  auto operator<=>(const CardAmounts&) const = default;
};
inline constexpr std::int64_t unlimited_slots = 1 << 20;

struct SharedCard {
  std::string id;  // empty where the layer names a card only once it is in use
  std::string product;
  CardAmounts total{.slots = unlimited_slots};
  bool has_size = true;
  std::int64_t numa = 0;
  std::string mode;
  bool is_usable = true;   // healthy, and not cordoned
  bool is_opaque = false;  // the layer cuts it with MIG, by tables that we do not have
  CardAmounts used;
  bool is_in_doubt = false;  // `used` may not be all

  [[nodiscard]] bool is_open() const { return is_usable && !is_in_doubt; }
  [[nodiscard]] CardAmounts left() const;
};

// What one pod asks of a node's cards.
struct CardAsk {
  std::vector<CardShare> shares;
  std::vector<std::string> types;  // parts of a product's name; none for any
  std::vector<std::string> not_types;
  std::vector<std::string> ids;
  std::vector<std::string> not_ids;
  std::string modes;
  bool one_numa = false;
  bool needs_the_layer = false;  // it is more than a count of nvidia.com/gpu, so no other node serves it
  std::string refusal;           // why the layer takes no such pod
  std::string unmodelled;        // an annotation that may rule out more cards
  bool operator==(const CardAsk&) const = default;
};

struct CardTake {
  std::size_t card = 0;
  CardAmounts amounts;
  auto operator<=>(const CardTake&) const = default;
};

struct CardGrant {
  enum class Basis {
    recorded,     // by the layer
    inferred,     // no other card could be it, or any would come to the same
    guessed,      // the card is in doubt
    reservation,  // the layer's own pod, which holds the card for those who share it
  };
  const Pod* pod = nullptr;
  CardTake take;
  Basis basis = Basis::recorded;
};

class CardAccount {
 public:
  const CardLayer* layer = nullptr;
  std::vector<SharedCard> cards;
  std::vector<CardGrant> grants;
  const GpuModel* model = nullptr;  // of cards that are cut on demand
  std::int64_t memory_factor = 1;   // MiB to one of the layer's units of memory
  std::string unreadable;           // as a clause: "its annotation … is not JSON". Every card is then in doubt.
  std::int64_t forced = 0;          // pods that arrived and found no room

  // Where the layer lists no cards, so many alike ones.
  void add_cards(std::int64_t count, std::optional<Mebibytes> size, std::int64_t cores);
  // The card of that id, or else one without a holder, which gets the id.
  [[nodiscard]] std::optional<std::size_t> card_called(const std::string& id);
  // A holder of whose cards there is no record.
  void add_unplaced(const Pod& pod, CardAsk ask);
  // Works out `used` and the doubts. To call after any change of the members above.
  void settle();

  // Gives back the reservation pods that the layer deletes once this pod is gone.
  std::vector<const Pod*> release(const Pod& pod);
  void place(const Pod& pod, const CardAsk& ask);

  [[nodiscard]] CardAmounts amounts_of(const SharedCard& card, const CardShare& share) const;
  // Each way in which the share could stand on the card beside `used`, in the order that the layer tries them.
  [[nodiscard]] std::vector<CardAmounts> takes_on(std::size_t card, const CardAmounts& used, const CardAsk& ask,
                                                  const CardShare& share) const;
  // How many more of the share the card has room for.
  [[nodiscard]] std::int64_t places_on(std::size_t card, const CardAsk& ask, const CardShare& share) const;
  // Every way to serve one more pod, until `visit` gives false. False if it ended early.
  bool for_each_way(const CardAsk& ask, const std::function<bool(std::span<const CardTake>)>& visit) const;
  [[nodiscard]] bool has_room(const CardAsk& ask) const;
  // Whether only what is in doubt keeps one more pod out.
  [[nodiscard]] bool might_have_room(const CardAsk& ask) const;
  // What stands in the way of a pod for which there is no room.
  [[nodiscard]] obstacle::CardsFull lack_for(const CardAsk& ask) const;

 private:
  void infer(const Pod& pod, const CardShare& share);

  std::vector<std::pair<const Pod*, CardAsk>> unplaced_;
};

}  // namespace gpupool
