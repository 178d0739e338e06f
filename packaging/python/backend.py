"""Builds the Python package for pip (PEP 517), with the command and the library inside it.

It needs only CMake and Python's own modules, since many clusters cannot reach a package index.
"""
import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

PROJECT = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
VERSION = re.findall(r"project\(Rehearse VERSION (\S+)",
                     Path("CMakeLists.txt").read_text("utf-8"))[0]
NAME = f"{PROJECT['name']}-{VERSION}"
# The library is called through ctypes, so any Python 3 of this platform will do.
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())


def metadata() -> str:
    lines = ["Metadata-Version: 2.1", f"Name: {PROJECT['name']}", f"Version: {VERSION}",
             f"Summary: {PROJECT['description']}", f"Requires-Python: {PROJECT['requires-python']}"]
    for extra, needs in PROJECT["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}",
                  *(f'Requires-Dist: {need}; extra == "{extra}"' for need in needs)]
    return "\n".join(lines) + "\n"


def install(package: Path, build: Path) -> None:
    shutil.copytree("library/python/rehearse", package,
                    ignore=shutil.ignore_patterns("__pycache__"))
    flags = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    for words in (["-B", str(build), "-DCMAKE_BUILD_TYPE=Release", "-DREHEARSE_TESTS=OFF", *flags],
                  ["--build", str(build), "--parallel", str(len(os.sched_getaffinity(0)))],
                  ["--install", str(build), "--prefix", str(package)]):
        subprocess.run(["cmake", *words], check=True)


def describe(info: Path) -> None:
    info.mkdir()
    (info / "METADATA").write_text(metadata(), "utf-8")
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n")
    (info / "entry_points.txt").write_text("[console_scripts]\n" + "".join(
        f"{name} = {function}\n" for name, function in PROJECT["scripts"].items()))


def record(path: Path, name: Path) -> str:
    data = path.read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    with (tempfile.TemporaryDirectory() as scratch,
          zipfile.ZipFile(Path(wheel_directory, f"{NAME}-{TAG}.whl"), "w", zipfile.ZIP_DEFLATED,
                          strict_timestamps=False) as wheel):
        top, info = Path(scratch, "wheel"), f"{NAME}.dist-info"
        install(top / PROJECT["name"], Path(scratch, "build"))
        describe(top / info)
        files = {path: path.relative_to(top) for path in sorted(top.rglob("*")) if path.is_file()}
        for path, name in files.items():
            wheel.write(path, name)
        wheel.writestr(f"{info}/RECORD",
                       "".join(map(record, files, files.values())) + f"{info}/RECORD,,\n")
    return f"{NAME}-{TAG}.whl"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    subprocess.run(["git", "archive", f"--prefix={NAME}/", "--format=tar.gz",
                    f"--add-virtual-file=\"{NAME}/PKG-INFO\":{metadata()}",
                    f"--output={sdist_directory}/{NAME}.tar.gz", "HEAD"], check=True)
    return f"{NAME}.tar.gz"
