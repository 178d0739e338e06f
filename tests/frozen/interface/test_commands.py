"""Every command and flag of release 0.1 is still there, and so is each key of the commands that
need no MPI."""
import re
import unittest

from commands import GRAPH
from promises import PROMISED, PromiseTest


class Commands(PromiseTest):
    def test_each_command_takes_its_flags(self):
        for command, flags in PROMISED["flags"].items():
            offered = re.findall(r"^  (-\S+)", self.rehearse(command, "--help").stdout, re.M)
            self.assertEqual(set(flags) - set(offered), set(), command)

    def test_each_command_prints_its_keys(self):
        case = (self.write("graph.json", GRAPH), "--machine", self.machine())
        quick = ("--evaluations", 30, "--jobs", 1)
        self.assert_prints("simulate", "simulate", *case, "--trace", "step.trace")
        self.assert_prints("report TRACE", "report", "step.trace")
        self.assert_prints("search", "search", *case, *quick, "-o", "out")
        self.rehearse("search", *case, *quick, "--shard", "1/1", "-o", "shard")
        self.assert_prints("search", "merge", "shard")
        self.assert_prints("rules", "rules", "out", "--evaluations", 200, "--jobs", 1)
        self.assert_prints("report DIR", "report", "out")
        self.assert_prints("emit", "emit", "out")
        self.assert_prints("show", "show", "out")


if __name__ == "__main__":
    unittest.main()
