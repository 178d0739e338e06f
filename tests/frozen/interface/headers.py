"""What the public headers declare."""
import re

from commands import ROOT


def without_comments(paths):
    return re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in paths), flags=re.S)


def public_text(*left_out):
    return without_comments(path for path in (ROOT / "include/rehearse").glob("*.h")
                            if path.name not in left_out)


def public_functions(*left_out):
    return set(re.findall(r"^RH_(?:API|HOOK) [^;(]*\b(rh_\w+)\(", public_text(*left_out), re.M))
