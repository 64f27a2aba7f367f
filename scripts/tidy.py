"""Runs clang-tidy on the translation units that hold or include the given files, unless it has passed them before.

A verdict is keyed by all that it depends on: clang-tidy and its settings, the unit's command, and the content of every
file that the unit includes. The key holds no path of the checkout, so checkouts share their verdicts.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
CLANG = "clang++-22"
ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    file: Path
    folder: Path
    flags: list[str]

    def sources(self) -> set[Path]:
        """The file itself or, if the build made it to join a folder's files, those."""
        if "unity" not in self.file.parts:
            return {self.file}
        return {ROOT / name for name in re.findall(r'#include "(.*)"', self.file.read_text())}

    def is_generated(self, build: Path) -> bool:
        return all(source.resolve().is_relative_to(build) for source in self.sources())


def units_of_build(build: Path, extra_flags: list[str]) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags = shlex.split(entry["command"])[1:]
        units.append(Unit(Path(entry["file"]), Path(entry["directory"]), flags[: flags.index("-o")] + extra_flags))
    return units


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def included_files(unit: Unit) -> list[Path] | None:
    """With those behind a precompiled header. None if the unit cannot even be preprocessed."""
    flags = shlex.split(re.sub(r"-Xclang -include-pch -Xclang ('[^']*'|\S+)", "", shlex.join(unit.flags)))
    scan = subprocess.run([CLANG, *flags, "-w", "-M", unit.file], cwd=unit.folder, capture_output=True, text=True)
    if scan.returncode != 0:
        return None
    return [unit.folder / name for name in shlex.split(scan.stdout.replace("\\\n", ""))[1:]]


def holds(unit: Unit, files: set[Path]) -> bool:
    if unit.sources() & files:
        return True
    headers = {file for file in files if file.suffix in (".hpp", ".cuh")}
    return bool(headers) and any(file.resolve() in headers for file in included_files(unit) or [])


def key_of(unit: Unit, tidy_version: str) -> str | None:
    files = included_files(unit)
    if files is None:
        return None
    settings = [file for folder in unit.file.parents if (file := folder / ".clang-tidy").exists()]
    lines = [tidy_version, *unit.flags, *(f"{file} {digest(file)}" for file in settings + files)]
    return hashlib.sha256("\n".join(lines).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, verdicts: Path, tidy_version: str) -> str:
    """Gives "unchanged", "passed" or "failed"."""
    key = key_of(unit, tidy_version)
    if key is not None and (verdicts / key).exists():
        (verdicts / key).touch()
        return "unchanged"
    command = [TIDY, "--quiet", str(unit.file), "--", *unit.flags]
    tidy = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True)
    if tidy.returncode != 0:
        print(tidy.stdout + tidy.stderr, end="", flush=True)
        return "failed"
    if key is not None:
        (verdicts / key).touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--verdicts", type=Path, required=True, help="where to note the units that have passed")
    parser.add_argument("--flag", action="append", default=[], help="for every unit of the build")
    parser.add_argument("--cuda-flag", action="append", default=[], help="for .cu files, which are skipped without")
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()

    files = {file.resolve() for file in arguments.files}
    build = arguments.build.resolve()
    units = [unit for unit in units_of_build(build, arguments.flag) if not unit.is_generated(build)]
    if arguments.cuda_flag:
        listing = subprocess.run(["git", "ls-files", "*.cu"], cwd=ROOT, capture_output=True, text=True).stdout
        kernels = {ROOT / name for name in listing.splitlines()} | {file for file in files if file.suffix == ".cu"}
        units += [Unit(file, ROOT, arguments.cuda_flag) for file in sorted(kernels)]
    units = [unit for unit in units if holds(unit, files)]
    for file in sorted(files.difference(*(unit.sources() for unit in units))):
        if file.suffix == ".cpp":
            print(f"Only the format of {file} is checked: it is not in this build")

    arguments.verdicts.mkdir(parents=True, exist_ok=True)
    tidy_version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, arguments.verdicts, tidy_version), units))
    counts = (f"{results.count(result)} {result}" for result in ("unchanged", "passed", "failed"))
    print(f"clang-tidy: {', '.join(counts)}")
    return 1 if "failed" in results else 0


if __name__ == "__main__":
    sys.exit(main())
