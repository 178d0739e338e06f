"""Commands that are more than one plain job: several jobs, other preloads, odd file systems."""
import ctypes.util
import os
import shlex
import unittest

from checking import CASES, HERE, MPIRUN, CheckerTest, kinds
from commands import BUILD, FAILED, WRONG_INPUT

JOBS = BUILD / "tests/check-jobs"
MPICC = os.environ.get("MPICC", "mpicc")


def in_turn(*jobs):
    """A command that runs each job on three ranks, however the one before has ended."""
    return ["sh", "-c", "; ".join(shlex.join([MPIRUN, "-np", "3", *map(str, job)]) for job in jobs)]


class Jobs(CheckerTest):
    def test_the_findings_of_several_jobs_are_kept_apart(self):
        wrong = (CASES, "wrong", "root")
        findings = self.summary(*in_turn(wrong, (JOBS,), wrong), flags=["--warn"],
                                status=FAILED)["findings"]
        self.assertEqual([(finding["job"], finding["kind"]) for finding in findings],
                         [(1, "root"), (3, "root")])

    def test_a_job_that_quits_is_said_to_be_unchecked_though_the_next_succeeds(self):
        summary = self.summary(*in_turn((JOBS, "quit"), (JOBS,)))
        self.assertEqual((summary["findings"], kinds(summary["unchecked"])), ([], ["end"]))

    def test_parents_and_children_are_checked_but_not_against_each_other(self):
        self.environment["OMPI_MCA_btl_tcp_if_include"] = "lo"  # two jobs share no memory
        if self.plain(JOBS, "spawn", ranks=2).returncode:
            self.skipTest("this MPI cannot spawn here")
        summary = self.summary(MPIRUN, "-np", 2, JOBS, "spawn")
        self.assertEqual((summary["findings"], kinds(summary["unchecked"])),
                         ([], ["communicators"]))
        for job, who in enumerate(("parents", "children"), 1):
            finding = self.finding(JOBS, f"spawn-wrong-{who}", ranks=2, flags=["--warn"])
            self.assertEqual((finding["job"], finding["kind"]), (job, "operator"))

    def test_a_rank_without_the_library_is_named(self):
        other = f"LD_PRELOAD={ctypes.util.find_library('m')}"
        for tool, ranks, named in (("check", [[], ["env", other], []], "rank 1"),
                                   ("trace", [["env", other], [], ["env", other]], "ranks 0, 2")):
            with self.subTest(tool):
                words = [word for rank in ranks for word in (":", "-np", 1, *rank, JOBS)][1:]
                run = self.rehearse(tool, "--", MPIRUN, *words, status=WRONG_INPUT)
                self.assertIn(f"{named} started MPI without Rehearse's library", run.stderr)

    def test_a_rank_that_starts_late_is_not_taken_for_one_without_the_library(self):
        late = ["sh", "-c", f"sleep 7; exec {shlex.quote(str(JOBS))}"]
        self.assertEqual(self.summary(MPIRUN, "-np", 1, JOBS, ":", "-np", 1, *late)["findings"], [])

    def test_a_program_with_address_sanitizer_runs(self):
        self.compile(MPICC, "-fsanitize=address", HERE / "jobs.c")
        # MPI leaks, and MPICH 5 copies from past the end of a buffer as it starts.
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0:replace_intrin=0"
        # Open MPI's patching of mmap() crashes a current sanitizer, with or without Rehearse.
        self.environment["OMPI_MCA_memory"] = "^patcher"
        for tool in ("check", "trace"):
            with self.subTest(tool):
                run = self.rehearse(tool, "--", MPIRUN, "-np", 2, "./a.out")
                self.assertEqual(run.stdout.count("sum 2"), 2)

    def test_a_call_that_the_program_wraps_itself_is_seen_by_both(self):
        self.compile(MPICC, HERE / "jobs.c", HERE / "profiler.c")
        (finding,), output = self.check("./a.out", "wrong", ranks=2, flags=["--warn"])
        self.assertEqual((finding["kind"], output.count("profiled")), ("operator", 2))
        self.assertEqual(self.traced("./a.out", ranks=2)[1]["MPI_Allreduce"], 2)

    def test_a_folder_without_locks_and_shared_mappings_will_do(self):
        del self.environment["TMPDIR"]
        self.environment["LD_PRELOAD"] = str(BUILD / "tests/libcluster-files.so")
        self.assertEqual(self.finding(CASES, "wrong", "root")["kind"], "root")


if __name__ == "__main__":
    unittest.main()
