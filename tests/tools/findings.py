"""usage: findings.py forget|report FOLDER

Empties the folder that the sanitizers log to, or prints the findings in it and fails if it has any.
"""
import re
import shutil
import sys
from pathlib import Path

# A log may also hold mere warnings, such as that about SimGrid's switching of stacks.
FINDING = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|Sanitizer:? CHECK failed")
MOST_SHOWN = 10


def forget(folder: Path) -> int:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return 0


def report(folder: Path) -> int:
    logs = [log for log in sorted(folder.iterdir())
            if FINDING.search(log.read_text(errors="replace"))]
    for log in logs[:MOST_SHOWN]:
        print(f"== {log.name}\n{log.read_text(errors='replace')}")
    print(f"processes with findings: {len(logs)}", *sorted({log.stem for log in logs}), sep="\n  ")
    return 1 if logs else 0


if __name__ == "__main__":
    sys.exit({"forget": forget, "report": report}[sys.argv[1]](Path(sys.argv[2])))
