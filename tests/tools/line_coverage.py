"""usage: line_coverage.py ROOT BUILD

Prints which share of the product's lines the tests of a build for coverage have run, by folder,
and fails below 90%. BUILD/coverage.txt gets the lines that were not run, the worst file first.
"""
import collections
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

LEAST_PERCENT = 90
NOT_THE_PRODUCT = ("..", "tests", "bench")

Lines = dict[int, bool]  # by number: whether it was run


def read_lines(root: Path, build: Path) -> dict[Path, Lines]:
    """A line that is compiled several times has been run if any copy of it has."""
    files: dict[Path, Lines] = collections.defaultdict(dict)
    notes = [file for file in build.rglob("*.gcno") if file.with_suffix(".o").exists()]
    answer = subprocess.run(["gcov", "--json-format", "--stdout", *notes], capture_output=True)
    for unit in map(json.loads, answer.stdout.splitlines()):
        for source in unit["files"]:
            path = Path(unit["current_working_directory"], source["file"]).resolve()
            name = Path(os.path.relpath(path, root))
            if name.parts[0] in NOT_THE_PRODUCT or build in path.parents or not path.exists():
                continue
            for line in source["lines"]:
                number = line["line_number"]
                files[name][number] = files[name].get(number, False) or line["count"] > 0
    return files


def gaps(lines: Lines) -> str:
    runs = [list(run) for was_run, run in itertools.groupby(sorted(lines), lines.get)
            if not was_run]
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def row(name: object, were_run: list[bool]) -> str:
    run, count = sum(were_run), len(were_run)
    return f"{name!s:<12} {run:6} of {count:6} lines  {1000 * run // count / 10:5.1f}%"


def main(root: Path, build: Path) -> int:
    files = read_lines(root, build)
    if not files:
        print(f"{build} is no build for coverage")
        return 1
    worst = sorted(files.items(), key=lambda file: sum(file[1].values()) - len(file[1]))
    (build / "coverage.txt").write_text("".join(
        f"{row(name, list(lines.values()))}  {gaps(lines)}\n"
        for name, lines in worst if not all(lines.values())))
    folders: dict[str, list[bool]] = collections.defaultdict(list)
    for name, lines in sorted(files.items()):
        folders[name.parts[0]] += lines.values()
    everything = list(itertools.chain(*folders.values()))
    print(*itertools.starmap(row, folders.items()), row("total", everything), sep="\n")
    print(f"The lines that were not run are in {build / 'coverage.txt'}.")
    return 0 if 100 * sum(everything) >= LEAST_PERCENT * len(everything) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()))
