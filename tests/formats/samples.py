"""A graph, a machine and a schedule that use every key, and ways to walk and change them."""
import copy
import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "simulated"))

import documents  # noqa: E402, F401
import harness  # noqa: E402

FROZEN = TESTS / "frozen"
KINDS = ("graph", "machine", "schedule")
FILES = {"graph": "g.json", "machine": "m.json", "schedule": "s.json"}
FULL = {kind: json.loads((FROZEN / f"{kind}.json").read_bytes()) for kind in KINDS}

# The objects whose keys are names that the user chooses.
MAPS = (("channels",), ("workload", "set"), ("samples",), ("choices",))
WHOLE = {"ranks", "from", "to", "grid", "pieces", "root", "team", "stream", "nodes", "per_node",
         "ranks_per_node", "nodes_per_switch", "switches_per_group", "links_between_switches",
         "links_between_groups", "eager_limit_bytes", "buffered_bytes", "package", "numa",
         "gpu_numa"}


def walk(value, path=()):
    """Yields the path and the value of everything in a document."""
    yield path, value
    if isinstance(value, (dict, list)):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from walk(value[step], (*path, step))


def objects(kind):
    return [(path, value) for path, value in walk(FULL[kind]) if isinstance(value, dict)]


def numbers(kind):
    return [path for path, value in walk(FULL[kind]) if type(value) in (int, float)]


def last_key(path):
    return [step for step in path if isinstance(step, str)][-1]


def is_whole(kind, path):
    return last_key(path) in WHOLE or (kind, last_key(path)) == ("graph", "bytes")


def changed(kind, path, value):
    """The full document with another value at a path."""
    holder = document = [copy.deepcopy(FULL[kind])]
    *way, last = 0, *path
    for step in way:
        holder = holder[step]
    holder[last] = value
    return document[0]


class Case(harness.Case):
    def simulate(self, **replaced):
        """Runs the full documents, with some replaced."""
        inputs = self.folder.inputs(*{**FULL, **replaced}.values())
        return self.folder.run("simulate", *inputs, "--json")

    def refusal(self, kind, document):
        done = self.simulate(**{kind: document})
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assertIn(FILES[kind] + ": ", done.stderr)
        return done.stderr
