"""The JSON Schemas accept what Rehearse ships and writes, and know the keys that it knows."""
import json
import os
import re
import sys
import unittest

from samples import (FROZEN, FULL, KINDS, MAPS, Case, changed, harness, is_whole, last_key, numbers,
                     objects)

SYSTEM_PYTHON = "/usr/bin/python3"
SKIPPED = 77

try:
    from jsonschema import Draft7Validator
except ImportError:
    # Debian installs the validator for its own Python, which need not be the first on the PATH.
    if sys.executable != SYSTEM_PYTHON and os.path.exists(SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv])
    print("skipped: this needs python3-jsonschema")
    sys.exit(SKIPPED)

SCHEMAS = {kind: json.loads((harness.ROOT / f"schemas/{kind}.schema.json").read_bytes())
           for kind in KINDS}
VALIDATORS = {kind: Draft7Validator(SCHEMAS[kind]) for kind in KINDS}
STRANGER = "z" * 30


def complaints(errors):
    for error in errors:
        yield error
        yield from complaints(error.context)


class Schemas(Case):
    def assert_valid(self, text, source):
        document = json.loads(text)
        kind = re.fullmatch(r"rehearse-(\w+)/1", document["format"])[1]
        self.assertEqual([error.message for error in VALIDATORS[kind].iter_errors(document)], [],
                         source)

    def test_they_are_schemas(self):
        for schema in SCHEMAS.values():
            Draft7Validator.check_schema(schema)

    def test_shipped_and_frozen_files_are_valid(self):
        for pattern in ("platforms/*.json", "examples/graphs/*.json", "tests/frozen/*.json",
                        "tests/frozen/*/graph.json", "tests/frozen/*/winner.json"):
            paths = list(harness.ROOT.glob(pattern))
            self.assertTrue(paths, pattern)
            for path in paths:
                self.assert_valid(path.read_bytes(), path)

    def test_the_examples_in_the_manual_are_valid(self):
        manual = (harness.ROOT / "docs/formats.md").read_text("utf-8")
        examples = [text for text in re.findall(r"```json\n(.*?)```", manual, re.DOTALL)
                    if json.loads(text)["format"][9:-2] in KINDS]
        self.assertGreaterEqual(len(examples), len(KINDS))
        for text in examples:
            self.assert_valid(text, text)

    def test_files_that_rehearse_writes_are_valid(self):
        self.folder.result("search", FROZEN / "graph.json", "--machine", FROZEN / "machine.json",
                           "--evaluations", 30, "--jobs", 1, "-o", "out", "--json")
        for name in ("graph", "machine", "winner"):
            self.assert_valid((self.folder.path / f"out/{name}.json").read_bytes(), name)

    def test_schemas_and_readers_know_the_same_keys(self):
        for kind in KINDS:
            for path, value in objects(kind):
                if path in MAPS:
                    continue
                with self.subTest(path=path):
                    document = changed(kind, path, {**value, STRANGER: 0})
                    known = re.findall(r'"(\w+)"', self.refusal(kind, document).split("known:")[1])
                    published = [
                        set(error.schema["properties"])
                        for error in complaints(VALIDATORS[kind].iter_errors(document))
                        if error.validator == "additionalProperties" and STRANGER in error.message]
                    self.assertEqual(published, [set(known)])

    def test_schemas_and_readers_know_the_same_words(self):
        for kind, path in (("graph", ("ops", 0, "kind")), ("graph", ("ops", 1, "to")),
                           ("graph", ("ops", 8, "call")), ("machine", ("network", "progress")),
                           ("machine", ("network", "rendezvous"))):
            document = changed(kind, path, STRANGER)
            known = re.findall(r'"(\w+)"', self.refusal(kind, document).split("known:")[1])
            self.assertEqual([set(error.validator_value) for error
                              in VALIDATORS[kind].iter_errors(document)], [set(known)])

    def test_negative_numbers_and_fractions_are_flagged(self):
        for kind in KINDS:
            for path in {last_key(path): path for path in numbers(kind)}.values():
                wrong = 1.5 if is_whole(kind, path) else -2e10
                self.assertFalse(VALIDATORS[kind].is_valid(changed(kind, path, wrong)), path)
            self.assertTrue(VALIDATORS[kind].is_valid(FULL[kind]))


if __name__ == "__main__":
    unittest.main()
