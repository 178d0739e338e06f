"""Files that an earlier release wrote still open, and those of a later format say so.

Nothing in tests/frozen/ is ever changed. A new format, or a new key, gets a new file."""
import json
import re
import shutil
import subprocess
import unittest

from samples import FROZEN, FULL, KINDS, Case, harness

RESULTS = {path.stem: json.loads(path.read_bytes()) for path in (FROZEN / "results").iterdir()}


def without(document, *keys):
    return {key: value for key, value in document.items() if key not in keys}


class Frozen(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(FROZEN, self.folder.path, dirs_exist_ok=True)


class Typed(Frozen):
    def test_a_graph_and_a_machine_keep_every_value(self):
        self.folder.result("search", "graph.json", "--machine", "machine.json", "--evaluations", 1,
                           "-o", "out", "--json")
        machine = self.folder.read("out/machine.json")
        self.assertEqual(machine, without(FULL["machine"], "$schema"))
        graph = self.folder.read("out/graph.json")
        *plain, emulated = graph["ops"]
        self.assertEqual({**graph, "ops": plain},
                         {**without(FULL["graph"], "$schema"), "ops": FULL["graph"]["ops"][:-1]})
        self.assertIn("sum/reduce+bcast", [alternative["name"] for alternative in emulated["of"]])

    def test_a_schedule_keeps_every_value(self):
        self.assertEqual(json.loads(self.simulate().stdout)["schedule"],
                         without(FULL["schedule"], "$schema", "name"))


def without_intervals(value):
    """A merge gives the old predictions theirs."""
    if isinstance(value, dict):
        return {key: without_intervals(inner) for key, inner in value.items()
                if key != "predicted_interval_us"}
    return [without_intervals(inner) for inner in value] if isinstance(value, list) else value


class Results(Frozen):
    def test_the_winner_takes_the_time_worked_out_on_paper(self):
        found = self.folder.result("simulate", "results/graph.json", "--machine",
                                   "results/machine.json", "--schedule", "results/winner.json",
                                   "--json")
        # The baseline won: 40,000 bytes at 2,000 a microsecond, the latency, then both ops.
        self.assertEqual((found["predicted_us"], found["schedule"]),
                         (20 + 4 + 80 + 25, RESULTS["winner"]))

    def test_a_search_and_its_sample_keep_their_values(self):
        self.folder.write("results/search.json",
                          {**RESULTS["search"], "shard": {"index": 0, "count": 1}})
        self.folder.result("merge", "results", "-o", "out", "--json")
        merged = without_intervals(self.folder.read("out/search.json"))
        self.assertEqual({key: merged[key] for key in RESULTS["search"]}, RESULTS["search"])
        self.assertCountEqual(without_intervals(self.folder.read("out/sample.json"))["sample"],
                              RESULTS["sample"]["sample"])

    def test_rules_are_learnt_from_the_measured_times(self):
        rules = self.folder.result("rules", "results", "--times", "measured", "--json")
        self.assertCountEqual(rules["times_us"], [candidate["measured_us"] for candidate
                                                  in RESULTS["validate"]["candidates"]])

    def test_the_page_has_the_verdict_the_rules_and_the_timelines(self):
        self.assertEqual(self.folder.run("report", "results", "-o", "page.html").returncode, 0)
        page = (self.folder.path / "page.html").read_text("utf-8")
        start = re.search(r'\{"tuning": ', page).start()
        shown = json.JSONDecoder().raw_decode(page, start)[0]["tuning"]
        self.assertEqual(shown["validation"]["verdict"], RESULTS["validate"]["verdict"])
        self.assertEqual([rule["text"] for rule in shown["rules"]["rules"]],
                         [rule["text"] for rule in RESULTS["rules"]["rules"]])
        measured = shown["baseline"]["op_sets"][0]["measured"]
        recorded = next(rank for candidate in RESULTS["timelines"]["candidates"]
                        if candidate["schedule"] == RESULTS["winner"]
                        for rank in candidate["ranks"] if rank["rank"] == measured["rank"])
        self.assertEqual([(one["start"], one["end"]) for one in measured["intervals"]],
                         [(one["start_us"], one["end_us"]) for one in recorded["intervals"]])


class Others(Frozen):
    def test_a_trace_has_the_times_worked_out_on_paper(self):
        found = self.folder.result("report", "step.trace", "-o", "page.html", "--json")
        totals_us = {region["name"]: region["total_us"] for region in found["regions"]}
        self.assertEqual((found["ranks"], found["duration_us"], found["communication"]["bytes"]),
                         (2, 129, 2 * 40000))
        self.assertEqual([totals_us[name] for name in ("received", "inner", "rim")], [48, 160, 50])

    def test_a_sparse_handle_loads_its_plan(self):
        done = subprocess.run([harness.ROOT / "tests/real/on-ranks", "4",
                               harness.BUILD / "tests/sparse-program", "load", FROZEN / "sparse"],
                              capture_output=True, text=True, timeout=harness.PATIENCE_S)
        self.assertEqual(done.stdout, "coloured\n", done.stderr)


class Newer(Frozen):
    def test_a_typed_file_says_so_before_its_keys_are_judged(self):
        for kind in KINDS:
            newer = {"novelty": 1, **FULL[kind], "format": f"rehearse-{kind}/2"}
            self.assertIn("needs a newer Rehearse", self.refusal(kind, newer))

    def test_each_file_of_a_results_folder_says_so(self):
        for name, document in RESULTS.items():
            self.folder.write(f"results/{name}.json", {"format": document["format"] + "0"})
            commands = [("report", "results")]
            commands += [("rules", "results", "--times", "measured")] * (name == "validate")
            commands += [("merge", "results", "-o", "out")] * (name in ("search", "sample"))
            for words in commands:
                done = self.folder.run(*words)
                self.assertEqual(done.returncode, 2, (name, words))
                self.assertRegex(done.stderr, f"{name}.json: .* needs a newer Rehearse")
            self.folder.write(f"results/{name}.json", document)

    def test_a_checkpoint_says_so(self):
        self.folder.write("results/checkpoint", b"rehearse-checkpoint/10\n")
        done = self.folder.run("search", "results/graph.json", "--machine", "results/machine.json",
                               "-o", "results", "--resume")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "checkpoint: .* needs a newer Rehearse")

    def test_a_trace_says_so(self):
        trace = (FROZEN / "step.trace").read_bytes().replace(b"RHTRACE1", b"RHTRACE9")
        done = self.folder.run("report", self.folder.write("newer.trace", trace))
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "newer.trace: .*newer Rehearse")


if __name__ == "__main__":
    unittest.main()
