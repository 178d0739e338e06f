"""The commands on workloads that allow rewrites."""
import unittest

from commands import BUILD, FAILED, CommandTest
from test_examples import workload
from test_measure import ops_by_name

PARTS = BUILD / "tests/workloads/parts.so"


class Rewrites(CommandTest):
    def test_measure_finds_what_a_chunk_costs(self):
        graph = self.result("measure", *workload(str(PARTS), fault="toll"), "--ranks", 1,
                            "--device", "none", "-o", "graph.json")
        ops = ops_by_name(graph["ops"])
        self.assertEqual(ops["pipeline"]["chunks"], 7)
        self.assertGreater(ops["triple"]["chunk_us"], 100)
        self.assertLess(ops["make"].get("chunk_us", 0), 100)

    def test_a_promise_that_is_not_kept_is_found_before_any_search(self):
        for fault, cause in (("chunks", '"use#0" must come after "received#1", which is another'),
                             ("rotation", "with recv posted a step ahead, the results are wrong")):
            with self.subTest(fault):
                message = self.message("measure", *workload(str(PARTS), fault=fault), "--ranks", 2,
                                       "--device", "none", "-o", "graph.json", status=FAILED)
                self.assertIn(cause, message)


if __name__ == "__main__":
    unittest.main()
