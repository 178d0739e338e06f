"""All that the manual names exists: pages, files, functions, variables, commands and flags."""
import functools
import re
import subprocess
import unittest

from pages import BUILD, PAGES, ROOT

SOURCE_FOLDERS = {path.name for path in ROOT.iterdir()
                  if path.is_dir() and not re.match(r"build|out$|docs$|\.git$|\.mypy", path.name)}
# What the pages name, but only a user, a tool or another project has.
OTHERS_FILES = {"tests/page/node_modules"}
OTHERS_FLAGS = {"--allow-run-as-root", "--oversubscribe", "--completion"}


@functools.cache
def source_files():
    inside = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    return [path for path in (ROOT / "run", ROOT / "CMakeLists.txt", *inside)
            if path.is_file() and not {"node_modules", "docs"} & set(path.relative_to(ROOT).parts)]


@functools.cache
def source_words():
    return {word.decode() for path in source_files()
            for word in re.findall(rb"(?:rh|RH|REHEARSE)_\w+", path.read_bytes())}


def rehearse(*words):
    return subprocess.run([BUILD / "bin/rehearse", *words], capture_output=True, text=True)


@functools.cache
def flags_by_command():
    return {command: set(re.findall(r"^  (-\S+)", rehearse(command, "--help").stdout, re.M))
            for command in re.findall(r"^  ([a-z]+) ", rehearse("--help").stdout, re.M)}


def flags_in(text):
    """Not those of a launcher, which are quoted, nor those of a program that follows `--`."""
    own = re.sub(r'"[^"]*"', "", text).partition(" -- ")[0]
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-o\b)", own))


def has_its_flags(_, call):
    known = flags_by_command().get(call.split()[0])
    return known and flags_in(call) <= known


def every(part):
    return [(page.name, item) for page in PAGES.values() for item in part(page)]


def commands_of(page):
    return [command for block in page.blocks for command in block.commands()]


def quoted(page):
    """The spans, and the commands of the blocks."""
    return page.spans() + [" ".join(command) for command in commands_of(page)]


class Names(unittest.TestCase):
    maxDiff = None

    def assert_all(self, found, holds):
        self.assertTrue(found, "the manual has none of these")
        self.assertEqual([(page, item) for page, item in found if not holds(page, item)], [])

    def test_blocks_are_fenced_and_have_a_language_so_that_no_command_is_missed(self):
        self.assertEqual(every(lambda page: page.indented_blocks()), [])
        self.assert_all(every(lambda page: page.blocks), lambda _, block: block.language)

    def test_links_lead_to_a_file_and_to_its_heading(self):
        def leads_somewhere(name, link):
            file, _, anchor = link.partition("#")
            target = PAGES[name].path.parent / (file or name)
            return target.exists() and (not anchor or anchor in PAGES[target.name].anchors())
        self.assert_all([(page, link) for page, link in every(lambda page: page.links())
                         if "://" not in link], leads_somewhere)

    def test_readme_leads_to_every_page(self):
        self.assertLessEqual({f"docs/{name}" for name in PAGES if name != "README.md"},
                             set(PAGES["README.md"].links()))

    def test_paths_in_the_source_tree_exist(self):
        def paths(page):
            return [word for text in quoted(page) for word in text.split()
                    if "/" in word and word.split("/")[0] in SOURCE_FOLDERS
                    and not re.search(r"\b[A-Z]{3,}\b", word) and word not in OTHERS_FILES]
        endings = {"/".join(path.parts[-2:]) for path in source_files()}
        self.assert_all(every(paths), lambda _, path: any(ROOT.glob(path.rstrip("/")))
                        or path in endings)

    def test_source_files_that_the_architecture_names_exist(self):
        self.assert_all(
            [("architecture.md", span) for span in PAGES["architecture.md"].spans()
             if re.fullmatch(r"[a-z_/.-]+\.(c|h|js|py|cmake|txt)", span)],
            lambda _, name: any(str(path).endswith("/" + name) for path in source_files()))

    def test_functions_constants_and_variables_are_in_the_source(self):
        def names(page):
            return re.findall(r"(?:\b|(?<=-D))(?:rh|RH|REHEARSE)_\w+", page.path.read_text("utf-8"))
        self.assert_all(every(names), lambda _, name: name in source_words())

    def test_run_has_the_commands_and_the_benchmarks_that_are_named(self):
        usage = subprocess.run([ROOT / "run"], capture_output=True, text=True).stdout
        known = {*re.findall(r"^  ([a-z-]+) ", usage, re.M),
                 *(f"bench {path.stem}" for path in ROOT.glob("bench/*.py"))}
        self.assert_all(every(lambda page: re.findall(r"\./run (bench [a-z_]+|[a-z-]+)",
                                                      "\n".join(quoted(page)))),
                        lambda _, command: command in known)

    def test_rehearse_accepts_the_words_of_every_command_in_a_block(self):
        def is_accepted(_, command):
            end = command.index("--") if "--" in command else len(command)
            return rehearse(*command[1:end], "--help").returncode == 0
        self.assert_all([(page, command) for page, command in every(commands_of)
                         if command[0].endswith("rehearse")], is_accepted)

    def test_quoted_commands_have_their_flags(self):
        flags = flags_by_command()
        calls = [(page, span.removeprefix("rehearse ")) for page, span in every(lambda p: p.spans())
                 if re.match(r"rehearse [a-z]", span) or span.split(" ")[0] in flags]
        self.assert_all(calls, has_its_flags)

    def test_slurm_scripts_and_the_man_pages_examples_have_their_flags(self):
        def calls(path):
            text = path.read_text().replace("\\\n", " ").replace("\\-", "-")
            return [(path.name, call) for call in re.findall(r"^rehearse ([a-z].*)", text, re.M)]
        paths = (ROOT / "docs/rehearse.1", *ROOT.glob("examples/slurm/*"))
        self.assert_all([call for path in paths for call in calls(path)], has_its_flags)

    def test_slurm_scripts_that_are_submitted_exist(self):
        self.assert_all(every(lambda page: re.findall(r"[\w-]+\.slurm", " ".join(quoted(page)))),
                        lambda _, name: (ROOT / "examples/slurm" / name).is_file())

    def test_packages_to_install_by_hand_are_those_of_run_but_for_the_tests(self):
        by_hand = next(command[3:] for command in commands_of(PAGES["install.md"])
                       if command[:3] == ["sudo", "apt-get", "install"])
        by_run = re.search(r"^build_packages=\(([^)]*)", (ROOT / "run").read_text(), re.M)[1]
        self.assertEqual(set(by_hand), set(by_run.split()) - {"libcmocka-dev", "python3"})

    def test_quoted_flags_are_those_of_rehearse_and_none_is_left_out(self):
        known = set().union(*flags_by_command().values())
        spans = every(lambda page: page.spans())
        self.assert_all([(page, span) for page, span in spans if span.startswith("--")],
                        lambda _, span: flags_in(span) <= known | OTHERS_FLAGS)
        self.assertEqual(known.difference(*(flags_in(span) for _, span in spans)), set())

    def test_every_command_has_a_row(self):
        rows = re.findall(r"^\| `([a-z]+)", PAGES["commands.md"].prose, re.M)
        self.assertIn("tune", flags_by_command())
        self.assertLessEqual(set(flags_by_command()), set(rows))


if __name__ == "__main__":
    unittest.main()
