"""Every key, number and list of a graph, a machine and a schedule is checked."""
import json
import shutil
import unittest

from samples import (FROZEN, FULL, KINDS, MAPS, Case, changed, is_whole, last_key, numbers,
                     objects, walk)

MARK = "@@"


def spliced(document, text):
    """The document's JSON, with text that Python would not write in place of the mark."""
    return json.dumps(document).replace(f'"{MARK}"', text).encode()


def each_key():
    for kind in KINDS:
        for path, value in objects(kind):
            yield from ((kind, path, value, key) for key in value if key != "$schema")


class Keys(Case):
    def test_a_misspelt_key_gets_the_right_suggestion(self):
        for kind, path, value, key in each_key():
            if path in MAPS:
                continue
            slip = key[:-2] + key[-1] + key[-2] if key[-1] != key[-2] else key[:-1]
            with self.subTest(path=path, key=key):
                renamed = {slip if name == key else name: value[name] for name in value}
                message = self.refusal(kind, changed(kind, path, renamed))
                self.assertIn(f'"{slip}"', message)
                self.assertIn(f'did you mean "{key}"?', message)

    def test_a_repeated_key_is_named(self):
        for kind, path, value, key in each_key():
            with self.subTest(path=path, key=key):
                twice = spliced(changed(kind, path, {**value, MARK: value[key]}), f'"{key}"')
                self.assertIn(f'"{key}" is given twice', self.refusal(kind, twice))

    def test_every_object_but_a_workloads_parameters_may_have_a_comment(self):
        def commented(item, key=None):
            if isinstance(item, dict) and key != "set":
                return {"comment": "why", **{name: commented(item[name], name) for name in item}}
            return [commented(one) for one in item] if isinstance(item, list) else item

        done = self.simulate(**{kind: commented(FULL[kind]) for kind in KINDS})
        self.assertEqual((done.returncode, done.stdout), (0, self.simulate().stdout), done.stderr)


class Values(Case):
    def test_a_number_is_finite_not_negative_and_whole_where_it_counts(self):
        for kind in KINDS:
            for path in numbers(kind):
                wrong = {"1e999": "finite", "-1e7": ""}
                wrong.update({"1.5": "whole number"} if is_whole(kind, path) else {})
                for text, cause in wrong.items():
                    if (path[-2:], text) == ((1, "fixed_us"), "-1e7"):
                        continue  # A later piece of a curve may start below zero, and then rise.
                    with self.subTest(path=path, number=text):
                        message = self.refusal(kind, spliced(changed(kind, path, MARK), text))
                        self.assertIn(last_key(path), message)
                        self.assertIn(cause, message)

    def test_null_is_no_value(self):
        for kind, path, _, key in each_key():
            with self.subTest(path=path, key=key):
                self.assertIn(key, self.refusal(kind, changed(kind, (*path, key), None)))

    def test_a_list_of_numbers_has_the_right_length(self):
        for kind in KINDS:
            for path, value in walk(FULL[kind]):
                if isinstance(value, list) and type(value[0]) in (int, float):
                    for wrong in ([], value[1:], value + [2]):
                        with self.subTest(path=path, list=wrong):
                            self.refusal(kind, changed(kind, path, wrong))

    def test_a_piece_of_a_curve_is_not_below_zero_all_along(self):
        curve = [{"fixed_us": 1}, {"from_bytes": 10, "fixed_us": -3, "us_per_byte": 0.1},
                 {"from_bytes": 20, "fixed_us": 1}]
        self.assertIn('gap[1]: "fixed_us" makes a negative time',
                      self.refusal("machine", changed("machine", ("network", "gap"), curve)))

    def test_a_long_name_is_not_cut_short(self):
        for key, value in (("name", "é" * 101), ("samples", {"a" * 64: {}})):
            self.assertIn("limit", self.refusal("machine", changed("machine", (key,), value)))


class Results(Case):
    def test_a_time_that_is_lost_or_infinite_is_not_taken_for_one(self):
        for name, old, new, cause in (
                ("search", '"predicted_us"', '"predicted"', '"predicted_us" is missing'),
                ("search", '"predicted_us": 105', '"predicted_us": 1e999', "finite"),
                ("timelines", '"start_us"', '"start"', '"start_us" is missing')):
            folder = shutil.copytree(FROZEN / "results", self.folder.path / "out",
                                     dirs_exist_ok=True)
            path = folder / f"{name}.json"
            path.write_text(path.read_text().replace(old, new))
            done = self.folder.run("rules" if name == "search" else "report", folder)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, f"{name}.json: .*{cause}")


if __name__ == "__main__":
    unittest.main()
