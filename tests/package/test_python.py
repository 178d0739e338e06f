"""The Python package, as the build lays it out. test_pip.py installs it."""
import importlib
import json
import shutil
import sys

import installation
from installation import BUILD, SOURCE

sys.path.insert(0, str(BUILD / "python"))
sys.path.append(str(SOURCE / "tests/trace"))
rehearse = importlib.import_module("rehearse")
written = importlib.import_module("written")

# A message of 100,000 bytes takes 100 us, and moves by itself.
MACHINE = {"name": "paper", "nodes": 2, "ranks_per_node": 1,
           "network": {"latency_us": 0, "bandwidth_bytes_per_s": 1e9}}


class Commands(installation.Case):
    def setUp(self):
        super().setUp()
        self.graph = rehearse.Graph("halo", ranks=2)
        self.graph.channel("face", [(0, 1, 100_000)])
        posted = self.graph.recv("recv", "face"), self.graph.send("send", "face")
        received = self.graph.wait("received", posted[0])
        self.graph.wait("sent", posted[1])
        self.graph.cpu("inside", 300)
        self.graph.cpu("edges", 20, after=received)

    def test_search_hides_the_message_behind_the_work(self):
        found = rehearse.search(self.graph, machine=MACHINE)
        self.assertAlmostEqual(found["baseline"]["predicted_us"], 100 + 300 + 20, delta=0.5)
        self.assertAlmostEqual(found["best"]["predicted_us"], 300 + 20, delta=0.5)
        again = rehearse.simulate(self.graph, machine=MACHINE, schedule=found["best"]["schedule"])
        self.assertEqual(again["predicted_us"], found["best"]["predicted_us"])

    def test_paths_and_dictionaries_give_what_the_command_prints(self):
        path = self.folder / "a graph.json"
        self.graph.save(path)
        printed = json.loads(self.call(BUILD / "bin/rehearse", "simulate", path, "--json",
                                       "--machine", "infiniband", "--ranks-per-node", 1).stdout)
        for graph in (path, str(path), self.graph.as_dict()):
            found = rehearse.simulate(graph, machine="infiniband", ranks_per_node=1)
            self.assertEqual(found["predicted_us"], printed["predicted_us"])

    def test_advice_on_a_trace_hides_the_message_behind_the_work(self):
        def step(rank, _):
            rank.exchange(10, [1 - rank.rank], 100_000)
            rank.work(300)
        written.write(self.folder / "a run", 2, step)
        found = rehearse.advise(self.folder / "a run", machine=MACHINE)
        self.assertAlmostEqual(found["predicted_run_us"], 10 * 400, delta=5)
        self.assertAlmostEqual(found["advice"][0]["gain"], 400 / 300, delta=0.01)

    def test_advice_runs_a_command_with_its_words_as_they_are(self):
        with self.assertRaises(rehearse.Error):
            rehearse.advise(command=["touch", self.folder / "a b"], output=self.folder / "out")
        self.assertTrue((self.folder / "a b").exists())
        with self.assertRaisesRegex(rehearse.Error, "list of words"):
            rehearse.advise(command="mpirun -np 2 ./app")

    def test_mistake_is_raised_with_the_commands_message(self):
        self.graph.cpu("more", 1, after="insde")
        with self.assertRaisesRegex(rehearse.Error, '^graph.json: .*mean "inside"') as raised:
            rehearse.search(self.graph, machine=MACHINE)
        self.assertEqual(raised.exception.status, 2)

    def test_listing_of_the_manual_finds_a_gain(self):
        listing = (SOURCE / "docs/python.md").read_text().split("```python")[1].split("```")[0]
        run = self.call(sys.executable, "-c", listing, PYTHONPATH=BUILD / "python")
        baseline, best, _ = map(float, run.stdout.split())
        self.assertLess(best, baseline)

    def test_commands_load_no_mpi(self):
        self.call(sys.executable, "-c", "import sys, rehearse; assert 'mpi4py' not in sys.modules; "
                  "assert 'libmpi' not in open('/proc/self/maps').read()",
                  PYTHONPATH=BUILD / "python")


class Steps(installation.Case):
    def setUp(self):
        super().setUp()
        self.python = self.python_with_mpi4py()

    def test_steps_on_three_ranks(self):
        self.mpirun(3, self.python, SOURCE / "tests/package/python_steps.py",
                    PYTHONPATH=BUILD / "python")

    def test_tutorial_is_tuned_on_two_hosts_and_keeps_the_result_of_the_c_program(self):
        self.install()
        program = shutil.copy(self.copy_example("jacobi-python") / "jacobi.py", self.folder)
        self.thin_out(self.folder / "jacobi.py")
        self.assert_tunes_on_two_hosts("env", f"PYTHONPATH={BUILD}/python", self.python, program)


if __name__ == "__main__":
    installation.main()
