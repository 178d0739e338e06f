"""usage: tidy.py BUILD [FILE...]

Runs clang-tidy, a process a core, on the files named, or on every C file that the build compiles.
"""
import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys


def main(build: pathlib.Path, named: list[str]) -> int:
    commands = json.loads((build / "compile_commands.json").read_text())
    # A file that several targets compile is checked once. clang-tidy cannot read nvcc's flags.
    once = {entry["file"]: entry for entry in reversed(commands)
            if entry["file"].endswith((".c", ".cpp"))
            and build.resolve() not in pathlib.Path(entry["file"]).parents}
    if named:
        wanted = {os.path.abspath(file) for file in named}
        once = {file: entry for file, entry in once.items() if file in wanted}
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(once.values())))

    def check(file: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["clang-tidy", "--quiet", "-p", folder, file],
                              capture_output=True, text=True)

    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = [run for run in pool.map(check, sorted(once)) if run.returncode]
    for run in failures:
        print(run.stdout or run.stderr)
    print(f"clang-tidy: {len(once)} files, {len(failures)} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(pathlib.Path(sys.argv[1]), sys.argv[2:]))
