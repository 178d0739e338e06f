"""A workload's function that fails, crashes, exits or hangs on one rank is named with that rank,
and what was measured before it is kept."""
import unittest

from commands import BUILD, FAILED, FEW_ROUNDS, SHORT_TUNING, CommandTest

UNRULY = BUILD / "tests/workloads/unruly.so"
WORDS = {"segfault": "crashed with signal 11", "overflow": "crashed with signal 11",
         "abort": "crashed with signal 6", "exit": "ended the process with exit(0)",
         "hang": "has not returned"}


def named(place, fault, rank=1):
    function = f'op "{place}"' if place.startswith("on_") else f"the workload's {place}()"
    return f"rank {rank}: {function} {WORDS[fault]}"


def settings(place, fault, rank=1):
    return ("--set", f"place={place}", "--set", f"fault={fault}", "--set", f"rank={rank}")


class Callbacks(CommandTest):
    def measure(self, *how, flags=()):
        message = self.message("measure", UNRULY, "--device", "emulated", *settings(*how), *flags,
                               "-o", "graph.json", status=FAILED)
        self.assertFalse((self.folder / "graph.json").exists())
        return message

    def validate(self, *how, flags=(), status=FAILED):
        return self.rehearse("validate", "graph.json", "--machine", self.machine(), *FEW_ROUNDS,
                             *settings(*how), *flags, "-o", "out", status=status).stderr


class Usual(Callbacks):
    def test_set_up_that_fails_on_rank_0_alone_names_it(self):
        self.assertIn("rank 0: unruly could not be set up", self.measure("create", "fail", 0))

    def test_op_that_fails_on_rank_0_alone_names_it(self):
        self.assertIn('rank 0: op "on_stream" failed with status 5',
                      self.measure("on_stream", "fail", 0))

    def test_op_that_overflows_its_stack_is_named(self):
        self.assertIn(named("on_host", "overflow"), self.measure("on_host", "overflow"))

    def test_tuning_keeps_its_earlier_stages_when_a_check_exits(self):
        message = self.message("tune", UNRULY, "--machine", self.machine(), *SHORT_TUNING,
                               *settings("check", "exit"), "-o", "out", status=FAILED)
        self.assertIn(named("check", "exit"), message)
        self.assertEqual(self.read("out/graph.json")["ops"][0]["name"], "on_host")
        self.assertIn("best", self.read("out/search.json"))

    def test_measurements_outlast_a_crash_in_destroy(self):
        run = self.rehearse("measure", UNRULY, *settings("destroy", "abort"), "-o", "graph.json")
        self.assertIn(named("destroy", "abort"), run.stderr)
        self.assertEqual(self.read("graph.json")["ops"][0]["name"], "on_host")


class Every(Callbacks):
    def test_each_fault_while_measuring(self):
        for place in ("create", "prepare", "on_host", "on_stream"):
            for rank, fault in enumerate(("segfault", "exit")):
                with self.subTest(place=place, fault=fault):
                    self.assertIn(named(place, fault, rank), self.measure(place, fault, rank))

    def test_each_fault_while_validating(self):
        self.rehearse("measure", UNRULY, "-o", "graph.json")
        for place in ("create", "on_host", "check"):
            with self.subTest(place=place):
                self.assertIn(named(place, "abort"), self.validate(place, "abort"))
        self.assertIn("rank 1: status[0] is 5", self.validate("check", "fail"))
        self.assertIn(named("destroy", "segfault"), self.validate("destroy", "segfault", status=0))
        self.assertTrue(self.read("out/validate.json")["candidates"][0]["correct"])

    def test_op_that_hangs_is_named_when_the_timeout_comes(self):
        self.assertIn(named("on_host", "hang"),
                      self.measure("on_host", "hang", flags=("--timeout", 8)))

    def test_measurements_outlast_a_hang_in_destroy(self):
        run = self.rehearse("measure", UNRULY, *settings("destroy", "hang"), "-o", "graph.json")
        self.assertIn(named("destroy", "hang"), run.stderr)
        self.assertEqual(self.read("graph.json")["ops"][0]["name"], "on_host")


if __name__ == "__main__":
    unittest.main()
