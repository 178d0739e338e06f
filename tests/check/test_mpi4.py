"""The calls that MPI 4 added are checked and traced. A test is skipped where MPI lacks its calls.

The faults of mpi4_cases.c are tried with all others, in test_faults.py.
"""
import sys
import unittest

from checking import CASES, MPIRUN, CheckerTest, kinds
from commands import BUILD, skip_all

SESSIONS = BUILD / "tests/check-sessions"


class NewCalls(CheckerTest):
    def need(self, case):
        if case.encode() not in CASES.read_bytes():
            self.skipTest("this MPI lacks the calls")

    def assert_traced(self, case, messages, words, collectives, calls):
        """The counts are one rank's. The program adds MPI_Finalize to the collectives."""
        self.need(case)
        result, seen = self.traced(CASES, "right", case)
        self.assertEqual([result["communication"][key] for key in ("messages", "bytes")],
                         [3 * messages, 3 * 4 * words])
        self.assertEqual(result["communication"]["collectives"], collectives + 1)
        self.assertEqual({name: seen.get(name, 0) / 3 for name in calls}, calls)
        self.assertEqual(result["warnings"], [])

    def test_persistent_collectives_are_traced(self):
        self.assert_traced("persistent_collectives", 0, 0, 2 * 5, {"MPI_Allreduce_init": 2})

    def test_large_counts_are_traced_under_the_plain_names(self):
        self.assert_traced("large_counts", 2, 2, 1, {"MPI_Send": 1, "MPI_Allreduce": 1})

    def test_immediate_exchanges_are_traced(self):
        self.assert_traced("immediate_exchanges", 2, 2, 0, {"MPI_Isendrecv": 1})

    def test_partitioned_messages_are_traced(self):
        self.assert_traced("partitions", 2, 2 * 4, 0, {"MPI_Pready": 2 * 4})

    def test_a_result_is_there_once_a_status_says_so(self):
        self.need("results_seen_through_statuses")
        self.unflagged(CASES, "right", "results_seen_through_statuses")


class Sessions(CheckerTest):
    def setUp(self):
        super().setUp()
        if b"MPI_Session_init" not in SESSIONS.read_bytes():
            self.skipTest("this MPI has no sessions")

    def need(self, case):
        if self.plain(SESSIONS, case).returncode:
            self.skipTest("this MPI cannot run the program")

    def assert_checked(self, case):
        self.need(case)
        self.assertEqual(self.summary(MPIRUN, "-np", 3, SESSIONS, case),
                         {"findings": [], "unchecked": []})
        finding = self.finding(SESSIONS, "wrong", case)
        self.assertEqual((finding["kind"], finding["ranks"]), ("root", [0, 1, 2]))

    def test_a_program_without_mpi_init_is_checked(self):
        self.assert_checked("alone")

    def test_a_later_session_is_checked(self):
        self.assertEqual(self.finding(SESSIONS, "wrong", "again")["kind"], "root")

    def test_a_session_after_mpi_init_is_checked(self):
        self.assert_checked("world_first")

    def test_mpi_init_after_a_session_is_checked(self):
        self.assert_checked("world_later")

    def test_a_deadlock_is_found(self):
        self.assertEqual(self.finding(SESSIONS, "deadlock")["kind"], "deadlock")

    def test_a_session_of_some_ranks_is_said_to_be_unchecked(self):
        self.need("part")
        self.assertEqual(kinds(self.summary(MPIRUN, "-np", 3, SESSIONS, "part")["unchecked"]),
                         ["sessions"])

    def test_a_trace_says_that_it_lacks_the_calls_before_all_ranks_met(self):
        self.need("grow")
        result, _ = self.traced(SESSIONS, "grow")
        self.assertEqual((result["not_recorded"], result["communication"]["messages"]),
                         (["start"], 3))

    def test_sessions_are_traced(self):
        for case, rounds in (("alone", 2), ("world_first", 2), ("world_later", 3)):
            with self.subTest(case):
                self.need(case)
                result, calls = self.traced(SESSIONS, case)
                self.assertEqual((result["ranks"], result["communication"]["messages"],
                                  calls["MPI_Bcast"], result["warnings"]),
                                 (3, 3 * rounds, 3 * rounds, []))


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    if len(result.skipped) == result.testsRun:
        skip_all("this MPI has none of the calls")
    sys.exit(not result.wasSuccessful())
