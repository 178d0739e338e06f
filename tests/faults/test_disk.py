"""A full or read-only disk is found out before the work, and costs no result."""
import ctypes
import json
import os
import unittest
from contextlib import suppress
from pathlib import Path

from commands import FAILED, FAULTY, FEW_ROUNDS, WRONG_INPUT, skip_all
from faults import (FILE_WRITERS, FOLDER_WRITERS, PROBLEM, REAL_FILE_WRITERS, REAL_FOLDER_WRITERS,
                    SEARCH, FaultTest, contents)

LIBC = ctypes.CDLL(None)
NEW_MOUNTS, NEW_USER = 0x20000, 0x10000000
READ_ONLY, REMOUNT, RECURSIVE, PRIVATE = 1, 32, 1 << 14, 1 << 18


def enter_namespace():
    """Gives this process mounts of its own, and returns whether it could."""
    user, group = os.getuid(), os.getgid()
    if LIBC.unshare(NEW_MOUNTS) != 0:
        if LIBC.unshare(NEW_MOUNTS | NEW_USER) != 0:
            return False
        with suppress(OSError):
            for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"),
                               ("gid_map", f"{group} {group} 1")):
                Path("/proc/self", name).write_text(text)
    return LIBC.mount(None, b"/", None, RECURSIVE | PRIVATE, None) == 0


class Disk(FaultTest):
    def setUp(self):
        super().setUp()
        self.disk = self.folder / "disk"
        self.disk.mkdir()
        self.mount(0)
        self.addCleanup(LIBC.umount, bytes(self.disk))

    def mount(self, flags):
        self.assertEqual(LIBC.mount(b"disk", bytes(self.disk), b"tmpfs", flags, b"size=1m"), 0)

    def check_every_writer(self, spoil, cause, status):
        self.prepare_inputs()
        self.rehearse(*SEARCH, "-o", "disk/out")
        (self.disk / "file").write_text("earlier")
        earlier = contents(self.disk / "out")
        spoil()
        launcher = self.script("launcher", "touch launched")
        calls = [*([*words, "disk/out"] for words in FOLDER_WRITERS), ["rules", "disk/out"],
                 *([*words, "disk/file"] for words in FILE_WRITERS),
                 ["report", "disk/out", "-o", "disk"],
                 *([*words, path, "--launcher", launcher] for writers, path in (
                     (REAL_FOLDER_WRITERS, "disk/out"), (REAL_FILE_WRITERS, "disk/file"),
                     ([["validate"]], "disk/out")) for words in writers),
                 ["trace", "-o", "disk", launcher]]
        for words in calls:
            with self.subTest(words):
                self.assertRegex(self.message(*words, status=status),
                                 f"^rehearse: disk.*{cause}\n$")
        self.assertEqual(contents(self.disk / "out"), earlier)
        self.assertEqual(contents(self.disk), {"file": b"earlier"})
        self.assertFalse((self.folder / "launched").exists())

    def fill(self):
        with suppress(OSError):
            (self.disk / ".filler").write_bytes(bytes(2 << 20))

    def test_a_full_disk_stops_every_command_before_its_work(self):
        self.check_every_writer(self.fill, "No space left on device", FAILED)

    def test_a_read_only_disk_stops_every_command_before_its_work(self):
        self.check_every_writer(lambda: self.mount(REMOUNT | READ_ONLY), "Read-only file system",
                                WRONG_INPUT)

    def test_a_measurement_that_no_longer_fits_is_printed(self):
        (self.disk / "graph.json").write_text("earlier")
        launcher = self.script("launcher", 'cat /dev/zero >disk/.filler; launch "$@"')
        run = self.rehearse("measure", FAULTY, "--launcher", launcher, "-o", "disk/graph.json",
                            status=FAILED)
        self.assertRegex(run.stderr, "(?s)graph.json: .*No space left.*printed as JSON")
        self.assertEqual(json.loads(run.stdout)["format"], "rehearse-graph/1")
        self.assertEqual(contents(self.disk), {"graph.json": b"earlier"})

    def test_the_ranks_can_answer_on_a_disk_that_filled_while_they_ran(self):
        launcher = self.script("launcher", 'cat /dev/zero >disk/.filler; launch "$@"')
        result = self.result("validate", *PROBLEM, *FEW_ROUNDS, "--launcher", launcher,
                             "-o", "disk/out")
        self.assertEqual(self.read("disk/out/validate.json"), result)


if __name__ == "__main__":
    if not enter_namespace():
        skip_all("this process cannot have mounts of its own")
    unittest.main()
