"""A kill at a random moment leaves whole files, no process, and a folder that can be used."""
import json
import shutil
import time
import unittest
from random import Random

from faults import (FILE_WRITERS, FOLDER_WRITERS, MPIRUN, PROGRAM, REAL_FILE_WRITERS,
                    REAL_FOLDER_WRITERS, SEARCH, FaultTest, contents)


class Kills(FaultTest):
    def setUp(self):
        super().setUp()
        self.prepare_inputs()
        self.count_no_coverage()
        self.random = Random(1)

    def run_whole(self, words):
        """Returns how long it took, which only spreads the kills over the run."""
        start_s = time.monotonic()
        self.rehearse(*words)
        return time.monotonic() - start_s

    def kill_within(self, duration_s, words):
        process = self.start(*words)
        time.sleep(self.random.uniform(0, duration_s))
        process.kill()
        self.wait_for_orphans(process)

    def check_folder_writer(self, words, kills):
        out = self.folder / "out"
        duration_s = self.run_whole(words)
        earlier = contents(out)
        for _ in range(kills):
            self.kill_within(duration_s, words)
            for path in out.rglob("[!.]*.json"):
                json.loads(path.read_bytes())
            places = [out, *out.glob("previous*")]
            found = {item for place in places for item in contents(place).items()}
            self.assertLessEqual(set(earlier.items()), found)
        shutil.rmtree(out)

    def check_file_writer(self, words, kills):
        """A whole file of a command that repeats exactly is the same, and any other is JSON."""
        out = self.folder / "file"
        duration_s = self.run_whole(words)
        whole = out.read_bytes()
        for _ in range(kills):
            out.write_bytes(b"earlier")
            self.kill_within(duration_s, words)
            if out.read_bytes() not in (b"earlier", whole):
                self.check_differing(words, out)
        # Some file systems cannot write a file without giving it a name.
        for litter in list(self.folder.rglob(".rehearse-*")):
            if litter.is_dir():
                shutil.rmtree(litter)
            else:
                litter.unlink(missing_ok=True)
        out.unlink()

    def check_differing(self, words, path):
        if "--trace" in words:
            report = self.start("report", path)
            said = report.communicate()[1]
            self.assertEqual(report.returncode, 0, said)
        else:
            json.loads(path.read_bytes())


class WithoutMpi(Kills):
    def test_commands_that_write_a_folder(self):
        for words in FOLDER_WRITERS:
            with self.subTest(words):
                self.check_folder_writer([*words, "out"], kills=4)

    def test_commands_that_write_a_file(self):
        for words in FILE_WRITERS:
            with self.subTest(words):
                self.check_file_writer([*words, "file"], kills=2)


class WithMpi(Kills):
    def test_commands_that_write_a_folder(self):
        for words in [*([*words, "out"] for words in REAL_FOLDER_WRITERS),
                      [*SEARCH, "--launcher", f"{MPIRUN} -np 2", "-o", "out"],
                      ["trace", "-o", "out", MPIRUN, "-np", 2, PROGRAM]]:
            with self.subTest(words):
                self.check_folder_writer(words, kills=2)

    def test_commands_that_write_a_file(self):
        for words in REAL_FILE_WRITERS:
            with self.subTest(words):
                self.check_file_writer([*words, "file"], kills=1)


if __name__ == "__main__":
    unittest.main()
