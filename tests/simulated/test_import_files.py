"""Benchmark outputs as jobs, editors and spreadsheets leave them: read rightly, or refused."""
import gzip
import unittest

from harness import Case

SIZES = [2**power for power in range(0, 23, 2)]
ROWS = [[size, round(3 + size / 1000, 2)] for size in SIZES]
TITLE = "# OSU MPI Latency Test v7.5\n"


def table(row="{0:<10}{1:18.2f}", title=TITLE, rows=ROWS):
    return title + "# Size  Latency (us)\n" + "".join(row.format(*each) + "\n" for each in rows)


CLEAN = table()
RATES = table(title="# OSU MPI Bandwidth Test v7.5\n",
              rows=[[size, 900 + i] for i, size in enumerate([*SIZES, 2**23, 2**24])])
NETPIPE = "".join(f"{size} {size * 8 / us / 1.048576:f} {us / 1e6:.8f}\n" for size, us in ROWS)


class Files(Case):
    def run_on(self, text):
        content = text if isinstance(text, bytes) else text.encode()
        name = self.folder.write("mesure d'été.txt", content)
        return self.folder.run("calibrate", "--import", name, "-o", "m.json")

    def load(self, text):
        done = self.run_on(text)
        self.assertEqual(done.returncode, 0, done.stderr)
        machine = self.folder.read("m.json")
        rows = {name.removeprefix("network."): [[size, round(us, 2)] for size, us in
                                                zip(series["bytes"], series["time_us"])]
                for name, series in machine["samples"].items()}
        return rows, " ".join(machine["notes"])

    def test_each_shape_of_a_table_gives_its_rows(self):
        for text in (table("{0}\t{1:g}"), table("{0} {1:.2f} Pass"), table("{0} {1:.7E}"),
                     table("{0} {1:.2f} 0.50 9000.00 1000"),
                     "0,1,2,3\n" + CLEAN + "GPUs:\n0,1,2,3\n",
                     CLEAN.replace("#", ""), CLEAN.replace("# OSU", "##OSU"), CLEAN + "\x1a",
                     CLEAN.replace(" v7.5", " (Version 2.1)"), CLEAN.replace("\n", "\r\r\n"),
                     CLEAN.replace("\n", "\n\n"), "déc. 2024\n\ufeff" + CLEAN,
                     CLEAN + "2024-04-30 09:19:44 done\n0.01user 0.02system\n"):
            with self.subTest(text[-60:]):
                self.assertEqual(self.load(text)[0], {"one_way": ROWS})

    def test_row_that_was_cut_off_is_left_out_though_an_editor_ended_its_line(self):
        for end in "", "\n", "\r\n\r\n":
            rows, notes = self.load(CLEAN + "8388608   83" + end)
            self.assertEqual(rows, {"one_way": ROWS})
            self.assertIn("cut off", notes)

    def test_rows_of_another_table_never_go_to_the_one_before(self):
        rows, notes = self.load(CLEAN + RATES.split("\n", 1)[1])
        self.assertEqual(rows, {"one_way": ROWS})
        self.assertIn("without a title", notes)
        rows, _ = self.load(RATES + "\n" + NETPIPE)
        self.assertEqual((rows["one_way"], len(rows["gap"])), (ROWS, len(SIZES) + 2))

    def test_old_title_of_the_two_way_stream_is_known(self):
        rows, _ = self.load(RATES.replace("Bandwidth", "Bidirectional Bandwidth"))
        self.assertEqual(list(rows), ["gap_both_ways"])

    def test_one_miswritten_row_is_refused_with_its_line_and_never_dropped(self):
        for row in ("256 3,26", "256;3.26", "| 256 | 3.26 |", '"256" "3.26"', "256 | 3.26",
                    "256\xa03.26", "256 \xa03.26", "\xa0256 3.26", "256 3.26D+00",
                    "\033[32m256 3.26", "256 \033[1m3.26", "256 3.26\033[0m"):
            for between, line in ("", 7), ("\n", 13), ("waiting\n", 13):
                lines = CLEAN.splitlines(keepends=True)
                lines[6] = row + "\n"
                with self.subTest(row=row, between=between):
                    done = self.run_on(between.join(lines))
                    self.assertEqual(done.returncode, 2, done.stderr)
                    self.assertIn(f"mesure d'été.txt: line {line}: ", done.stderr)

    def assert_refused(self, text, cause):
        with self.subTest(text[-60:]):
            done = self.run_on(text)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertRegex(done.stderr, f"mesure d'été.txt: {cause}")

    def test_blanks_between_thousands_are_refused_though_no_other_row_shows_them_up(self):
        for text in (TITLE + "1 024 2.5\n2048 3.5\n", TITLE + "1 024 2.5\n",
                     TITLE + "1 024 2.5\n\n2048 3.5\n4096 5.5\n",
                     TITLE + "16 384 20.5\n32 768 35.5\n65 536 70.5\n",
                     TITLE + "4194304 4 197.30\n8388608 8 391.61\n",
                     "# Benchmarking PingPong\n1 024 1000 2.50 409.60\n2 048 1000 3.50 585.14\n"):
            self.assert_refused(text, "line 2: .*thousands")

    def test_a_whole_number_of_three_digits_is_a_column_where_none_is_spare(self):
        for text in (TITLE + "8 100\n64 101\n",
                     "# Benchmarking PingPong\n8 100 100.00 0.08\n64 100 101.00 0.63\n"):
            self.assertEqual(self.load(text)[0], {"one_way": [[8, 100], [64, 101]]})

    def test_a_unit_after_a_number_is_refused_in_any_row(self):
        for row in ("{} 4.25 ms", "{} 4.2 µs", "{} 4.25 (ms)", "{} 4.25 GB/s", "{} 4.25 ms Pass",
                    "{} B 4.25", "{} bytes 4.25 ms"):
            for at in 2, 6, 13:
                lines = CLEAN.splitlines(keepends=True)
                lines[at] = row.format(SIZES[at - 2]) + "\n"
                self.assert_refused("".join(lines), f"line {at + 1}: .*no units")
        self.assert_refused(NETPIPE + "8388608 7600.0 8.39 ms\n", "line 13: .*no units")
        self.assert_refused("8 bytes 9 times --> 20.35 Mbps in 3.00 usec\n"
                            "8192 bytes 9 times --> 31.25 Mbps in 2.00 msec\n",
                            "line 2: .*no units")

    def test_what_could_be_misread_is_refused(self):
        grouped = table("{0:,} {1:.2f}")
        newer_netpipe = "".join(f"{size / 1e3:.3f} KB 9 times --> {size * 8 / us:.3f} Mbps in "
                                f"{us:.3f} usecs\n" for size, us in ROWS)
        for text, cause in [
                *((grouped.replace(",", mark), "line 8: .*thousands") for mark in ",.' \u202f"),
                (CLEAN.replace("1024 ", "1K "), "line 8: .*in bytes"),
                ("# OSU MPI Latency Test\n1  024 2.5\n2048 3.5\n4096 5.5\n", "line 3: .*thousands"),
                (table("{0} {1:,.0f}"), "line 13: .*thousands"),
                (table("{0},{1:.2f}"), "with blanks between"),
                (NETPIPE.replace(".", ","), "line 1: .*decimal point"),
                (CLEAN + NETPIPE.replace(".", ","), "line 15: .*decimal point"),
                (CLEAN.encode("utf-16"), "line 1: .*save the file as UTF-8"),
                (CLEAN.replace("MPI", "MPI_Put"), "cannot be imported"),
                (RATES.replace("MPI", "MPI_Get-CUDA"), "cannot be imported"),
                ("1 B 9 times --> 2.600 Mbps in 3.000 usecs\n" + newer_netpipe, "has no table"),
                (gzip.compress(CLEAN.encode()), "is compressed by gzip"),
                (table(rows=[[1, 1], [2, 9e9]]), "no sound machine")]:
            with self.subTest(cause):
                done = self.run_on(text)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertRegex(done.stderr, f"mesure d'été.txt: .*{cause}")


if __name__ == "__main__":
    unittest.main()
