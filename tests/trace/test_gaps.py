"""What a trace lacks is reported as unknown, and what it holds is still used."""
import re
import unittest

from caliper import allreduce, save, shift, world
from commands import ROOT, CommandTest

WAITS = ("waiting_us", "caused_us", "critical_us")


def run(without, slow_us=0):
    """20 iterations on 4 ranks of 800 us in "force", more on rank 1, and then of messages."""
    ranks = world(4, without=without)
    for _ in range(20):
        for rank in ranks:
            rank.event("begin", "step")
            rank.work("force", 800 + slow_us * (rank.rank == 1))
        shift(ranks, 1)
        allreduce(ranks)
        for rank in ranks:
            rank.event("end", "step")
    return ranks


def unknown(figures):
    return {key for key, value in figures.items() if value is None}


class Gaps(CommandTest):
    def report(self, ranks):
        save(ranks, self.folder / "run")
        self.said = self.rehearse("report", "run")
        return self.result("report", "run")

    def test_a_whole_trace_has_every_figure(self):
        result = self.report(run(None))
        self.assertEqual((result["not_recorded"], result["warnings"]), ([], []))
        self.assertEqual(unknown(result["communication"]) | unknown(result["by_rank"][0]), set())
        self.assertIn("80 messages", self.said.stdout)
        self.assertIn("Nothing stands out", self.said.stdout)

    def test_calls_without_their_messages(self):
        result = self.report(run("messages", slow_us=1000))
        self.assertEqual(result["not_recorded"], ["messages"])
        self.assertEqual(unknown(result["communication"]), {
            "messages", "bytes", "late_sender_us", "late_receiver_us", "under_way_us", "hidden_us"})
        self.assertEqual(unknown(result["by_rank"][0]), set(WAITS))
        self.assertEqual(result["findings"][0]["ranks"], [1])
        self.assertNotRegex(self.said.stdout, r"\b0 messages|late senders|Work hides")

    def test_the_warning_gives_the_recipe_of_the_manual(self):
        self.report(run("messages"))
        recipe = re.search(r"CALI_\S+", self.said.stderr)[0]
        self.assertIn(f"```text\n{recipe}\n```", (ROOT / "docs/tracing.md").read_text())

    def test_regions_alone_show_the_rank_that_differs(self):
        result = self.report(run("mpi", slow_us=1000))
        self.assertEqual(result["not_recorded"], ["mpi_calls", "messages", "collectives"])
        self.assertEqual([(f["kind"], f["ranks"], f["region"], f["stake_us"])
                          for f in result["findings"]], [("uneven_region", [1], "force", 20000)])
        self.assertIn('Rank 1 spends 36.0 ms in "force", against 16.0 ms', self.said.stdout)
        self.assertEqual(unknown(result["communication"]), set(result["communication"]))
        self.assertEqual(unknown(result["by_rank"][0]), {"work_us", *WAITS})
        self.assertEqual({piece["lost_us"] for piece in result["slices"]}, {None})

    def test_no_incomplete_trace_is_given_the_all_clear(self):
        one_sided = run(None)
        one_sided[0].work("MPI_Put", 1)
        for ranks, gap in ((run(None)[:3], "events"), (run("mpi"), "mpi_calls"),
                           (run("messages"), "messages"), (one_sided, "one_sided")):
            result = self.report(ranks)
            self.assertEqual((result["not_recorded"][0], result["findings"]), (gap, []))
            self.assertIn("The trace is incomplete", self.said.stdout)

    def test_collectives_of_unnamed_communicators_are_not_matched(self):
        ranks = run("messages")
        for rank in ranks:
            rank.work("MPI_Comm_split", 1)
        self.assertLessEqual({"collectives", "collective_wait_us"},
                             unknown(self.report(ranks)["communication"]))


if __name__ == "__main__":
    unittest.main()
