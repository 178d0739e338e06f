"""rehearse measure."""
import unittest

from commands import HERE, SMALL_SPMV, WRONG_INPUT, CommandTest, mpi_environment


def ops_by_name(ops):
    found = {}
    for op in ops:
        found[op["name"]] = op
        found.update(ops_by_name(op.get("ops", op.get("of", []))))
    return found


class Measure(CommandTest):
    def test_graph_has_the_workloads_messages_and_can_be_simulated(self):
        graph = self.result("measure", *SMALL_SPMV, "--ranks", 3, "--device", "none",
                            "-o", "g.json")
        self.assertEqual(graph, self.read("g.json"))
        self.assertEqual(graph["ranks"], 3)
        self.assertEqual(graph["workload"]["set"]["rows"], "200")
        # Neighbours swap half_width doubles.
        self.assertCountEqual([(m["from"], m["to"], m["bytes"]) for m in graph["channels"]["halo"]],
                              [(0, 1, 160), (1, 0, 160), (1, 2, 160), (2, 1, 160)])
        ops = ops_by_name(graph["ops"])
        for name in ("pack", "local_csr", "local_sliced", "remote"):
            self.assertEqual(ops[name]["kind"], "cpu")
            self.assertIn("time_us", ops[name])
        prediction = self.result("simulate", "g.json", "--machine", self.machine())
        self.assertGreater(prediction["predicted_us"], 10)

    def test_only_messages_with_gaps_get_a_packing_rate(self):
        for parts in ([], ["--ranks", 2, "--parts", 2]):
            graph = self.result("measure", "halo", "--set", "side=6", "--device", "none", *parts)
            packed = [name for name, op in ops_by_name(graph["ops"]).items()
                      if op.get("packing_bytes_per_s", 0) > 1e3]
            self.assertCountEqual(packed, ["send_typed", "recv_typed"])

    def test_on_a_device_kernels_are_gpu_ops_and_messages_lie_in_its_memory(self):
        graph = self.result("measure", "halo", "--set", "side=6", "--device", "emulated")
        ops = ops_by_name(graph["ops"])
        self.assertEqual(ops["interior"]["kind"], "gpu")
        self.assertEqual(ops["download"]["kind"], "copy")
        self.assertEqual(ops["send"]["memory"], "device")

    def test_default_launcher_needs_no_settings_from_the_user(self):
        for name in mpi_environment():
            del self.environment[name]
        graph = self.result("measure", *SMALL_SPMV, "--ranks", 3, "--device", "none")
        self.assertEqual(graph["ranks"], 3)

    def test_without_a_gpu_the_default_device_is_none(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.assertEqual(self.result("measure", *SMALL_SPMV)["workload"]["device"], "none")

    def test_misspelt_names_get_a_suggestion(self):
        self.assertIn('"spmv"', self.message("measure", "spvm", status=WRONG_INPUT))
        self.assertIn('did you mean "rows"',
                      self.message("measure", "spmv", "--set", "row=5", status=WRONG_INPUT))

    def test_setting_out_of_range_is_refused(self):
        message = self.message("measure", "halo", "--set", "neighbours=7", status=WRONG_INPUT)
        self.assertIn("must be 6 or 26", message)

    def test_missing_matrix_is_refused(self):
        message = self.message("measure", "spmv", "--set", "matrix=no.mtx", status=WRONG_INPUT)
        self.assertIn("no.mtx: cannot be read", message)

    def test_cut_off_matrix_is_refused(self):
        lines = (HERE / "data/rectangular.mtx").read_text().splitlines(keepends=True)
        (self.folder / "cut.mtx").write_text("".join(lines[:-2]))
        message = self.message("measure", "spmv", "--set", "matrix=cut.mtx", status=WRONG_INPUT)
        self.assertRegex(message, "cut.mtx: .*cut off")

    def test_file_that_is_no_shared_object_is_refused(self):
        message = self.message("measure", self.write("text.so", "words"), status=WRONG_INPUT)
        self.assertIn("cannot be loaded", message)


if __name__ == "__main__":
    unittest.main()
