"""rehearse show prints graphs, schedules and timelines."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

REHEARSE = Path(os.environ["REHEARSE_BUILD"]) / "bin/rehearse"
ODD_NAME = 'k"] -> x \\N &amp; <b>'

# The kernel takes 0 to 14 us, the message leaves from 14 to 42, and the rest takes 42 to 56. The
# timeline has 56 columns, so each is one microsecond.
FILES = {
    "graph": {"format": "rehearse-graph/1", "name": "relay", "ranks": 2,
              "channels": {"c": {"grid": [2], "bytes": 28000}},
              "ops": [{"name": "first", "kind": "group",
                       "ops": [{"name": ODD_NAME, "kind": "gpu", "time_us": 14}]},
                      {"name": "send", "kind": "send", "channel": "c", "after": ["first"]},
                      {"name": "recv", "kind": "recv", "channel": "c"},
                      {"name": "sent", "kind": "wait", "for": "send"},
                      {"name": "got", "kind": "wait", "for": "recv"},
                      {"name": "rest", "kind": "cpu", "time_us": 14, "after": ["got"]}]},
    "machine": {"format": "rehearse-machine/1", "nodes": 2,
                "gpu": {"copy_bandwidth_bytes_per_s": 1e30},
                "network": {"bandwidth_bytes_per_s": 1e9}},
    "schedule": {"format": "rehearse-schedule/1",
                 "order": ["recv", {"op": ODD_NAME, "stream": 1}, "send", "got", "rest", "sent"],
                 "high_priority_streams": [1]},
    "emulated": {"format": "rehearse-graph/1", "ranks": 2,
                 "ops": [{"name": "sum", "kind": "collective", "call": "reduce", "bytes": 7,
                          "memory": "device", "emulate": True}]},
    "last_stream": {"format": "rehearse-schedule/1",
                    "order": ["recv", {"op": ODD_NAME, "stream": 31}, "send", "got", "rest",
                              "sent"]},
}


def run(*commands):
    """The output of the last."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in FILES.items():
            Path(folder, name + ".json").write_text(json.dumps(content))
        outputs = [subprocess.run(command, cwd=folder, check=True, capture_output=True,
                                  text=True).stdout for command in commands]
        return outputs[-1]


def show(*words):
    return run([REHEARSE, "show", "graph.json", *words])


class ShowTest(unittest.TestCase):
    def test_a_graph_lists_each_op_with_its_dependences(self):
        lines = [" ".join(line.split()) for line in show().splitlines()]
        self.assertIn("rest cpu 14 us; after got", lines)
        self.assertIn("send send on c (2 messages); after first", lines)

    def test_the_emulations_of_a_collective_keep_its_memory(self):
        lines = run([REHEARSE, "show", "emulated.json"]).splitlines()
        self.assertEqual([" ".join(line.split()) for line in lines[1:]],
                         ["sum choice", "sum/reduce reduce 7 bytes, in device memory",
                          "sum/allreduce allreduce 7 bytes, in device memory"])

    def test_a_schedule_shows_its_synchronisation(self):
        self.assertIn(f"the host waits for {ODD_NAME}, for send",
                      show("--schedule", "schedule.json"))

    def test_a_high_priority_stream_is_marked_in_text_graphviz_and_chrome_traces(self):
        simulate = [REHEARSE, "simulate", "graph.json", "--machine", "machine.json", "--schedule",
                    "schedule.json", "--trace", "step.trace"]
        self.assertIn("high priority for stream 1\n", run(simulate))
        for text in (show("--schedule", "schedule.json"),
                     show("--schedule", "schedule.json", "--format", "dot"),
                     run(simulate, [REHEARSE, "report", "step.trace", "--chrome", "chrome.json"],
                         ["cat", "chrome.json"])):
            self.assertIn("stream 1 (high priority)", text)
        self.assertNotIn("priority", show("--machine", "machine.json"))

    def test_the_timeline_has_the_times_worked_out_on_paper(self):
        text = show("--schedule", "schedule.json", "--machine", "machine.json")
        rows = {" ".join(line.split("|")[0].split()): line.split("|")[1].rstrip()
                for line in text.splitlines() if line.endswith("|")}
        self.assertEqual(rows, {"host send": "." * 14,
                                "host got": " " * 14 + "." * 28,
                                "host rest": " " * 42 + "#" * 14,
                                "link send": " " * 14 + "#" * 28,
                                f"stream 1 {ODD_NAME}": "#" * 14})

    def test_bars_stay_in_line_beside_a_long_name(self):
        long = json.dumps(FILES["graph"]).replace('"rest"', f'"{"work " * 12}at app.c:1"')
        text = run(["sh", "-c", 'printf %s "$0" >long.json', long],
                   [REHEARSE, "show", "long.json", "--machine", "machine.json"])
        self.assertEqual(len({len(line) for line in text.splitlines() if line.endswith("|")}), 1)

    def test_a_stream_of_two_digits_stands_apart_from_its_op(self):
        text = show("--schedule", "last_stream.json", "--machine", "machine.json")
        self.assertIn(f"31 {ODD_NAME}", text)

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_graphviz_draws_every_op_and_names_stay_text(self):
        for words, label in (([], ODD_NAME), (["--schedule", "schedule.json"], f"2. {ODD_NAME}")):
            drawn = subprocess.run(["dot", "-Tsvg"], input=show("--format", "dot", *words),
                                   check=True, capture_output=True, text=True)
            picture = ElementTree.fromstring(drawn.stdout)
            self.assertEqual(drawn.stderr, "")
            self.assertEqual(sum(part.get("class") == "node" for part in picture.iter()), 6)
            self.assertIn(label, [part.text for part in picture.iter()])


if __name__ == "__main__":
    unittest.main()
