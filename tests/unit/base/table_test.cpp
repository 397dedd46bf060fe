#include "report/table.hpp"

#include <gtest/gtest.h>

namespace gpupool::report {
namespace {

const Table two_nodes{.columns = {{"NODE"}, {"ALLOCATABLE", true}, {"NOTE"}},
                      .rows = {{"gpu-node-in-the-west-07", "12345", "a note of some length"}, {"模型", "8", ""}}};

TEST(Table, AlignsByWhatTheTerminalShows) {
  EXPECT_EQ(two_nodes.text({}),
            "NODE                     ALLOCATABLE  NOTE\n"
            "gpu-node-in-the-west-07        12345  a note of some length\n"
            "模型                               8\n");
}

TEST(Table, ShortensTextToFitAndNeverANumber) {
  EXPECT_EQ(two_nodes.text({.width = 26}), "NODE      ALLOC…  NOTE\ngpu…t-07   12345  a note …\n模型           8\n");
  EXPECT_EQ(two_nodes.text({.width = 5, .headers = false}), "g…7  12345  a …\n模…      8\n");
  EXPECT_EQ(two_nodes.text({.width = 26, .wide = true}), two_nodes.text({}));
}

TEST(Table, TextStaysTextInEachForm) {
  const Table table{.columns = {{"A"}, {"B"}}, .rows = {{"=cmd|x", "a,\"b\"\n<i>\x1b"}, {"-1.5", "-x"}}};
  EXPECT_EQ(table.csv(), "A,B\n'=cmd|x,\"a,\"\"b\"\" <i>\\x1b\"\n-1.5,'-x\n");
  EXPECT_EQ(table.markdown(), "| A | B |\n| --- | --- |\n| =cmd\\|x | a,\"b\" &lt;i&gt;\\\\x1b |\n| -1.5 | -x |\n");
  EXPECT_EQ(toned("\x1b[2J", Tone::bad, {.colour = true}), "\x1b[31m\\x1b[2J\x1b[0m");
}

TEST(Wrapping, BreaksAtBlanksAndIndents) {
  EXPECT_EQ(wrapped("one two three\nfour", 2, {.width = 10}), "one two\n  three\n  four");
  EXPECT_EQ(wrapped("one two three", 2, {}), "one two three");
}

}  // namespace
}  // namespace gpupool::report
