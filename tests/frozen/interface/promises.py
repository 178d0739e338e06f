"""Holds what the commands offer against commands.json."""
import json
from pathlib import Path

from commands import CommandTest

PROMISED = json.loads(Path(__file__).with_name("commands.json").read_text())


def paths(value, prefix=""):
    """Each key as "outer.inner", where the items of a list are "list[]"."""
    if isinstance(value, list):
        return {path for item in value for path in paths(item, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    inner = {f"{prefix}.{key}".lstrip("."): item for key, item in value.items()}
    return set(inner).union(*(paths(item, path) for path, item in inner.items()))


class PromiseTest(CommandTest):
    def assert_keys(self, name, result):
        self.assertEqual(set(PROMISED["keys"][name]) - paths(result), set(), name)

    def assert_prints(self, name, command, *words, status=0):
        run = self.rehearse(command, "--json", *words, status=status)
        self.assert_keys(name, json.loads(run.stdout))
