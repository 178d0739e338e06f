"""A user's program on emitted code: its blocks go by their peers, and it compares the orders."""
import functools
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import glue

BUILD = Path(os.environ["REHEARSE_BUILD"])
PROGRAMS = Path(__file__).resolve().parent / "programs"
SCRATCH = tempfile.TemporaryDirectory()
RANKS = 4
SOUND = ("pack", "halo", "clever", "got", "rim")
TOO_EARLY = ("pack", "halo", "rim", "clever", "got")


@functools.cache
def build(order, algorithm=None, program="ring", rewrites="[]"):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (folder / "order.json").write_text(json.dumps({
        "format": "rehearse-schedule/1", "order": order, "rewrites": json.loads(rewrites),
        "choices": {"halo": algorithm} if algorithm else {}}))
    subprocess.run([BUILD / "bin/rehearse", "emit", PROGRAMS / f"{program}.graph.json", "--machine",
                    "ethernet-cloud", "--schedule", "order.json", "-o", "emitted.c"], cwd=folder,
                   check=True, capture_output=True)
    subprocess.run([glue.cached(BUILD, "MPI_C_COMPILER"), *glue.WARNINGS, "-O0", "-I.",
                    PROGRAMS / f"{program}.c", "-o", program], cwd=folder, check=True)
    return folder


def launch(ranks, *words):
    """The ranks' lines, sorted."""
    ran = subprocess.run([BUILD / "tests/real/on-ranks", str(ranks), *words],
                         check=True, capture_output=True, text=True, timeout=120)
    return sorted(ran.stdout.splitlines())


def run(case, order=SOUND, algorithm="post"):
    return launch(RANKS, build(order, algorithm) / "ring", case)


class Peers(unittest.TestCase):
    # Rank r has the cells 10r to 10r + 3, and sends the first left and the last right.
    HALOS = ["0 got 33 10", "1 got 3 20", "2 got 13 30", "3 got 23 0"]

    def test_blocks_in_any_order_reach_their_peers(self):
        for algorithm in ("post", "merged"):
            self.assertEqual(run("step", algorithm=algorithm), self.HALOS)

    def test_the_described_order_has_its_own_algorithm(self):
        self.assertEqual(run("described", algorithm="merged"), self.HALOS)

    def test_a_peer_that_the_channel_lacks_is_refused(self):
        self.assertEqual(run("stranger"), [f"{rank} failed 0 0" for rank in range(RANKS)])


class Rewritten(unittest.TestCase):
    """The sum of (i + 1) * (step + i) over seven values is 112 + 28 * step."""

    def assert_ends(self, case, words):
        order = tuple(f"{name}#{chunk}" for name in ("recv", "send", "got", "use", "sent")
                      for chunk in range(2)) + ("recv#0/ahead", "recv#1/ahead")
        folder = build(order, None, "pipe", '[{"chunk": "all", "chunks": 2}, {"rotate": "recv"}]')
        self.assertEqual(launch(2, folder / "pipe", case), [f"0 {words}", f"1 {words}"])

    def test_uneven_chunks_arrive_in_their_places(self):
        self.assert_ends("plain", "ok 112 140")

    def test_a_receive_that_is_larger_than_its_message_is_refused(self):
        self.assert_ends("larger", "count 0 0")

    def test_a_buffer_that_moves_while_its_receive_is_posted_is_refused(self):
        self.assert_ends("moved", "buffer 112 0")

    def test_a_step_that_is_created_anew_loses_no_message_to_the_old_one(self):
        self.assert_ends("anew", "ok 112 140")


def make_another_order_win(folder):
    search = json.loads((folder / "search.json").read_text())
    other = next(found["schedule"] for found in search["top"]
                 if found["schedule"] != search["baseline"]["schedule"])
    (folder / "winner.json").write_text(json.dumps(other))


class Heading(unittest.TestCase):
    def test_only_an_order_that_nobody_checked_says_so(self):
        self.assertIn("NOT CHECKED", (build(SOUND, "post") / "emitted.c").read_text())
        described = subprocess.run([BUILD / "bin/rehearse", "emit", PROGRAMS / "ring.graph.json",
                                    "--machine", "ethernet-cloud"],
                                   check=True, capture_output=True, text=True)
        self.assertNotIn("not checked", (described.stdout + described.stderr).lower())

    def test_another_order_of_a_measured_workload_is_checked(self):
        folder = Path(SCRATCH.name, "halo")
        subprocess.run([BUILD / "bin/rehearse", "search", "halo", "--set", "side=6", "--device",
                        "none", "-o", folder, "--machine", "ethernet-cloud", "--evaluations", "40"],
                       check=True, capture_output=True)
        make_another_order_win(folder)
        self.assertIn(" * Checked: ", glue.emit(BUILD, folder).read_text()[:500])

    def test_another_order_of_a_graph_edited_since_its_check_is_refused(self):
        def rehearse(*words):
            return subprocess.run([BUILD / "bin/rehearse", *words], cwd=SCRATCH.name,
                                  capture_output=True, text=True)

        def emit_winner(graph):
            path.write_text(json.dumps(graph))
            rehearse("search", path, "--machine", "ethernet-cloud", "--evaluations", "40", "-o",
                     "edited").check_returncode()
            make_another_order_win(Path(SCRATCH.name, "edited"))
            return rehearse("emit", "edited")

        path = Path(SCRATCH.name, "halo.json")
        rehearse("measure", "halo", "--set", "side=6", "--device", "none", "-o",
                 path).check_returncode()
        graph = json.loads(path.read_text().replace('["receiving"]', "[]"))
        refused = emit_winner(graph)
        self.assertEqual((refused.returncode, refused.stdout), (2, ""))
        self.assertIn("edited after it was checked", refused.stderr)
        del graph["checked"]
        self.assertIn("NOT CHECKED", emit_winner(graph).stdout)


class Comparison(unittest.TestCase):
    def assert_all_say(self, lines, pattern):
        self.assertEqual(lines, lines[:1] * RANKS)
        self.assertRegex(lines[0], pattern)

    def test_a_sound_order_passes_and_leaves_the_state_as_it_was(self):
        self.assert_all_say(run("plain"), "^passed restored .*agree")

    def test_an_order_that_is_wrong_on_one_rank_fails_on_all_with_the_array_named(self):
        self.assert_all_say(run("one-rank", TOO_EARLY),
                            r"^failed restored cells\[3\] differs between the chosen.*\(rank 2\)")

    def test_a_buffer_that_is_reused_before_its_wait_is_named(self):
        self.assert_all_say(run("reuse", TOO_EARLY), "^failed restored op_halo: its data changed")

    def test_a_stale_value_is_found_though_the_second_step_would_mend_it(self):
        self.assert_all_say(run("anew", ("clever", "pack", "halo", "got", "rim")),
                            r"^failed restored sum\[0\] differs between the chosen")
        self.assert_all_say(run("anew"), "^passed")

    def test_rounding_differs_unless_it_is_tolerated(self):
        self.assert_all_say(run("rounding"), r"^failed restored sum\[0\] differs")
        self.assert_all_say(run("tolerant"), "^passed")

    def test_state_that_is_not_named_is_not_blamed_on_the_order(self):
        self.assert_all_say(run("unnamed"), r"^failed .*cells\[0\] .*two runs of the described")

    def test_a_comparison_that_could_not_fail_does_not_pass(self):
        self.assert_all_say(run("constant"), "^failed .*nothing was checked")

    def test_mistakes_are_named_before_anything_runs(self):
        self.assert_all_say(run("unset"), r"^failed restored op_plain: is not set.*\(rank 1\)")
        self.assert_all_say(run("gaps"), "^failed restored cells: needs a datatype without gaps")


class Arrival(unittest.TestCase):
    """One rank sends to itself, so the data are there long before the wait."""

    def test_reading_before_the_wait_is_found_though_the_data_have_come(self):
        posts = ["recv", "send", "sum"]
        for order, verdict in ((["sent", "summed", "use", "got"], r"total\[0\] differs"),
                               (["sent", "got", "use", "summed"], r"total\[1\] differs"),
                               (["sent", "got", "summed", "use"], "agree")):
            program = build(tuple(posts + order), program="loopback") / "loopback"
            self.assertRegex(launch(1, program)[0], verdict)


if __name__ == "__main__":
    unittest.main()
