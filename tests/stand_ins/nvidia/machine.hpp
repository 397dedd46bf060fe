#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>
#include <vector>

// The machine that the stand-in libraries present. It shares no code with the product.
//
// FAKE_GPUS     cards between ';', each a list of KEY=VALUE between ','. Sizes are MiB.
//               name, total, used, reserved, integrated, compute_mode, mig, slices, processes (PID:MiB/PID:MiB),
//               nvlink, pci, profiles (NAME:SLICES:INSTANCES:MiB:SIZE:STARTS/…, as 2g.20gb:2:3:19968:2:024),
//               cuda_total and cuda_name where CUDA differs, prefix (of its UUID), wrong_thread, and
//               FUNCTION=STATUS to fail a call on that card.
//               Card 1 is GPU-2222…, its slice 0 is MIG-2a2a….
// FAKE_DRIVER   FUNCTION=STATUS for any card, cuda_order (such as 1/0), wrong_thread, ignore_mask, hang_in
//               (a function), and log (a file for the calls).
namespace fake {

inline std::vector<std::string> pieces(const std::string& text, char separator) {
  std::vector<std::string> found;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) found.push_back(piece);
  return found;
}

inline std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

struct Settings {
  explicit Settings(const std::string& list) {
    for (const std::string& pair : pieces(list, ','))
      values[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
  }
  [[nodiscard]] std::string text(const std::string& key, const std::string& fallback = {}) const {
    return values.contains(key) ? values.at(key) : fallback;
  }
  [[nodiscard]] int number(const std::string& key, int fallback = 0) const {
    return values.contains(key) ? std::stoi(values.at(key)) : fallback;
  }
  std::map<std::string, std::string> values;
};

struct Gpu : Settings {
  Gpu(const std::string& list, int card, int slice_number) : Settings(list), index(card), slice(slice_number) {}

  [[nodiscard]] std::uint64_t bytes(const std::string& key, int fallback = 0) const {
    return static_cast<std::uint64_t>(number(key, fallback)) << 20;
  }
  [[nodiscard]] std::uint64_t total() const { return slice < 0 ? bytes("total", 81920) : std::uint64_t{9728} << 20; }
  [[nodiscard]] std::string name() const { return text("name", "NVIDIA A100") + (slice < 0 ? "" : " MIG 1g.10gb"); }
  [[nodiscard]] int uuid_byte() const { return 16 * (index + 1) + (slice < 0 ? index + 1 : slice + 10); }
  [[nodiscard]] std::string uuid() const {
    std::ostringstream text;
    text << (slice < 0 ? this->text("prefix", "GPU-") : "MIG-") << std::hex;
    for (int i = 0; i < 16; ++i) text << (i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "") << uuid_byte();
    return text.str();
  }

  int index;
  int slice;  // -1 for the card itself
};

// Cards, each followed by its slices.
inline std::vector<Gpu> read_gpus() {
  std::vector<Gpu> gpus;
  int index = 0;
  for (const std::string& card : pieces(variable("FAKE_GPUS"), ';')) {
    for (int slice = -1; slice < Settings(card).number("slices"); ++slice) gpus.emplace_back(card, index, slice);
    ++index;
  }
  return gpus;
}

inline int injected(const char* function) {
  const Settings driver(variable("FAKE_DRIVER"));
  while (driver.text("hang_in") == function) pause();
  return driver.number(function);
}

}  // namespace fake
