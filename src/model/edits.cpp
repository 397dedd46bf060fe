#include "model/edits.hpp"

#include <algorithm>
#include <cstdlib>

namespace gpupool {

Location place_in_change(const Edits& edits, const Location& declared, bool brought) {
  const Edited* own = nullptr;
  for (const Edited& edited : edits) {
    if (edited.start.file == declared.file && edited.start.line <= declared.line) own = &edited;
  }
  if (own != nullptr && !own->lines.empty()) {
    if (own->is_new) return declared;
    return std::ranges::min(own->lines, {},
                            [&](const Edited::Line& line) {
                              return std::pair(!line.is_demand, std::abs(line.where.line - declared.line));
                            })
        .where;
  }
  for (const Edited& edited : edits) {
    const auto demand = std::ranges::find(edited.lines, true, &Edited::Line::is_demand);
    if (brought && demand != edited.lines.end()) return demand->where;
  }
  return declared.file.empty() && !edits.empty() ? edits[0].start : declared;
}

}  // namespace gpupool
