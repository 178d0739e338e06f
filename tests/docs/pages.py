"""Reads the manual: its pages, and their blocks of code, commands, quoted words and links."""
import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REHEARSE_BUILD", ROOT / "build")).resolve()

FENCED = re.compile(r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```$", re.M | re.S)
INDENTED = re.compile(r"\n\n(?: {4}.*\n)+")
KEYWORDS = {"do", "done", "then", "fi"}


class Block(NamedTuple):
    language: str
    text: str

    def script(self):
        """What a user would type: all of an sh block, and what follows a console's prompts."""
        if self.language == "console":
            return "".join(re.findall(r"^\$ (.*\n)", self.text, re.M))
        return self.text if self.language == "sh" else ""

    def output(self):
        lines = self.text.splitlines() if self.language == "console" else []
        return [line for line in lines if not line.startswith("$ ")]

    def commands(self):
        """The words of each simple command, without the variables that are set before it."""
        for line in self.script().replace("\\\n", " ").splitlines():
            words = shlex.shlex(line, posix=True, punctuation_chars=";&|")
            words.whitespace_split = True
            command = []
            for word in (*words, ";"):
                if word in (";", "&&", "||", "|"):
                    yield from [command] if command else []
                    command = []
                elif command or not (word in KEYWORDS or re.match(r"\w+=", word)):
                    command.append(word)


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.name
        text = path.read_text("utf-8")
        self.blocks = [Block(found["language"], textwrap.dedent(found["text"]))
                       for found in FENCED.finditer(text)]
        self.prose = FENCED.sub("", text)

    def indented_blocks(self):
        return INDENTED.findall(self.prose)

    def spans(self):
        """All that stands between backticks."""
        return [" ".join(span.split()).replace("\\|", "|")
                for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", self.prose)

    def anchors(self):
        """Those that GitHub makes of the headings."""
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)$", self.prose, re.M)}

    def listing(self, containing):
        return next(block.text for block in self.blocks if containing in block.text)


PAGES = {path.name: Page(path) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
