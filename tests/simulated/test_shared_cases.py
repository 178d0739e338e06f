"""The table of worked cases that is kept beside the repository, where there is one."""
import csv
import os
import sys
import unittest
from pathlib import Path

from harness import ROOT, Case

CASES = Path(os.environ.get("REHEARSE_SHARED", ROOT.parent / "shared")).resolve() / "cases"
TABLE = CASES / "expected.tsv"
SKIPPED = 77


class SharedCases(Case):
    def check(self, row):
        words = ["search", CASES / f"{row['graph']}.graph.json", "--machine",
                 CASES / f"{row['machine']}.machine.json", "--json", *row["flags"].split()]
        if row["best_us"] == "refused":
            self.assertEqual(self.folder.run(*words).returncode, 2)
            return
        found = self.folder.result(*words)
        for key in ("baseline", "best"):
            self.assertAlmostEqual(found[key]["predicted_us"], float(row[key + "_us"]), delta=0.1)

    def test_search_gives_every_time_in_the_table(self):
        rows = list(csv.DictReader(TABLE.read_text("utf-8").splitlines(), delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            with self.subTest(**row):
                self.check(row)

    def test_the_cases_of_priorities_nccl_cuda_graphs_roles_and_running_ahead_hold(self):
        folder = CASES / "next"
        table = (folder / "expected.tsv").read_text("utf-8").splitlines()
        rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            with self.subTest(**row):
                words = [folder / f"{row['graph']}.graph.json", "--json", *row["flags"].split(),
                         "--machine", folder / f"{row['machine']}.machine.json"]
                if row["schedule"] in ("baseline", "best"):
                    found = self.folder.result("search", *words)[row["schedule"]]
                else:
                    found = self.folder.result("simulate", *words, "--schedule",
                                               folder / f"{row['schedule']}.schedule.json")
                self.assertAlmostEqual(found["predicted_us"], float(row["us"]), delta=0.01)


if __name__ == "__main__":
    if not TABLE.is_file():
        print(f"skipped: there is no {TABLE}")
        sys.exit(SKIPPED)
    unittest.main()
