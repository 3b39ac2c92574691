#!/usr/bin/env python3
"""Shows that the model checker can fail: plants each fault of tests/model/faults.ini, and fails
if one goes unnoticed or no longer applies.

All faults go into one copy of the tree, each behind a run-time switch, so there is a single build.
"""

import argparse
import configparser
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NEEDED = ["CMakeLists.txt", "cmake", "include", "src", "tests/CMakeLists.txt", "tests/model",
          "tests/support/routine.hpp"]  # fmt: skip
SWITCH = """#include <cstdlib>
extern const int planted_fault = std::atoi(std::getenv("WEIR_PLANTED_FAULT"));
"""
NO_FAULT = 0
PATIENCE = 600  # seconds


@dataclass
class Fault:
    number: int
    name: str
    file: str
    context: str
    old: str
    new: str
    caught_by: str

    def offset_in(self, source):
        pattern = r"\n *".join(map(re.escape, self.context.splitlines()))
        found = list(re.finditer(pattern, source))
        if len(found) != 1 or found[0].group().count(self.old) != 1:
            return None
        return found[0].start() + found[0].group().index(self.old)

    def switched(self):
        is_on = f"::planted_fault == {self.number}"
        if self.old.endswith(";"):
            return f"{{ if ({is_on}) {{ {self.new} }} else {{ {self.old} }} }}"
        return f"({is_on} ? ({self.new}) : ({self.old}))"


def read_faults():
    table = configparser.ConfigParser(interpolation=None, comment_prefixes="#")
    table.read_string((ROOT / "tests/model/faults.ini").read_text())
    entries = (table[name] for name in table.sections())
    return [
        Fault(number, e.name, e["file"], e["in"], e.get("old", e["in"]), e["new"], e["caught_by"])
        for number, e in enumerate(entries, start=NO_FAULT + 1)
    ]


def read_tree():
    paths = (path for name in NEEDED for path in [ROOT / name, *(ROOT / name).rglob("*")])
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths if path.is_file()}


def plant(faults, tree):
    """Changes the tree, and returns the faults that do not apply to it."""
    offsets = {fault.number: fault.offset_in(tree.get(fault.file, "")) for fault in faults}
    sound = [fault for fault in faults if offsets[fault.number] is not None]
    # From the end of each file, so that the other offsets stay true.
    for fault in sorted(sound, key=lambda fault: -offsets[fault.number]):
        source, start = tree[fault.file], offsets[fault.number]
        if not source.startswith(fault.old, start):
            sys.exit(f"weir: '{fault.name}' overlaps another fault")
        tree[fault.file] = source[:start] + fault.switched() + source[start + len(fault.old) :]
    for file in {fault.file for fault in sound}:
        tree[file] = "extern const int planted_fault;\n#line 1\n" + tree[file]
    tree["src/planted_fault.cpp"] = SWITCH
    return [fault for fault in faults if fault not in sound]


def write_tree(tree, folder):
    """Leaves unchanged files alone, so that the next build is incremental."""
    for path in folder.rglob("*"):
        if path.is_file() and str(path.relative_to(folder)) not in tree:
            path.unlink()
    for name, text in tree.items():
        path = folder / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def build(source, folder):
    configure = ["-S", source, "-B", folder, "-G", "Ninja", "-DWEIR_BUILD_EXAMPLES=OFF"]
    for arguments in configure, ["--build", folder, "--target", "weir_model"]:
        if subprocess.run(["cmake", *arguments], stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("weir: the tree with the faults does not build")
    return folder / "tests/model/weir_model"


def failure_of(checker, selection, number):
    """The checker's verdict, or None if the scenarios pass."""
    environment = os.environ | {"WEIR_PLANTED_FAULT": str(number)}
    run = subprocess.run([checker, selection], env=environment, stdout=subprocess.PIPE, text=True,
                         timeout=PATIENCE, check=False)
    if run.returncode == 0:
        return None
    verdict = run.stdout.rstrip().rpartition("\n")[2]
    if not verdict.startswith("FAILED "):
        sys.exit(f"weir: the checker gave no verdict on {selection}")
    return verdict.removeprefix("FAILED ")


def main():
    parser = argparse.ArgumentParser(prog="./run mutants", description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build/mutants")
    folder = parser.parse_args().build_dir

    faults, tree = read_faults(), read_tree()
    stale = plant(faults, tree)
    for fault in stale:
        print(f"NO LONGER APPLIES  {fault.name}\n    {fault.file}: {fault.context}", flush=True)
    write_tree(tree, folder / "source")
    checker = build(folder / "source", folder / "build")

    def judge(fault):
        verdict = failure_of(checker, fault.caught_by, fault.number)
        if verdict is None:
            return "SURVIVED", f"{fault.caught_by} passes"
        if failure_of(checker, verdict.partition(":")[0], NO_FAULT) is not None:
            return "FAILS ANYWAY", verdict
        return "caught", verdict

    caught = 0
    planted = [fault for fault in faults if fault not in stale]
    with ThreadPoolExecutor(int(os.environ.get("CTEST_PARALLEL_LEVEL", "1"))) as runners:
        for fault, (outcome, detail) in zip(planted, runners.map(judge, planted)):
            print(f"{outcome}  {fault.name}\n    {detail}", flush=True)
            caught += outcome == "caught"
    print(f"{caught} of {len(faults)} faults caught")
    return 0 if caught == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
