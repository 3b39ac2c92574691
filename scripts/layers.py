#!/usr/bin/env python3
"""Fails if a file includes one from a later layer, or one pool includes another.

The layers are those of docs/architecture.md.
"""

import re
import sys
from fnmatch import fnmatch
from pathlib import Path

# Rank, name, headers under include/weir without ".hpp", and files under src. The first match counts,
# so what no earlier layer names is "built on the pools". Layers of one rank are independent.
LAYERS = [
    (1, "vocabulary",
     "count duration error hook reason_counts status task thread_label version "
     "detail/callable detail/chain detail/export detail/recycler",
     "count.cpp error.cpp wording.*"),
    (2, "platform", "detail/*platform", "platform/*"),
    (3, "parts",
     "future detail/future_state detail/identity_ref detail/slot detail/spin "
     "detail/wait_list",
     "parts/*"),
    (4, "thread pool", "thread_pool* observer task_info task_options detail/make_state", "thread_pool/*"),
    (4, "object pool", "object_pool* lease* detail/pool_handle detail/pool_recipe detail/seat",
     "object_pool/*"),
    (4, "channel", "channel detail/channel_base", "channel/*"),
    (5, "built on the pools", "*", "*"),
]
COMPONENT_RANK = 6
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(file):
    if file.parts[0] == "components":
        return COMPONENT_RANK, f"component {file.parts[1]}"
    for rank, name, headers, sources in LAYERS:
        patterns = [f"include/weir/{header}.hpp" for header in headers.split()]
        patterns += [f"src/{source}" for source in sources.split()]
        if any(fnmatch(file.as_posix(), pattern) for pattern in patterns):
            return rank, name
    sys.exit(f"weir: {file} is in no layer")


def complaint(file, included):
    (rank, name), (other_rank, other_name) = layer_of(file), layer_of(included)
    if other_name != name and other_rank >= rank:
        return f"'{name}' may not include {included}, which is in '{other_name}'"
    if included.parts[0] == "src" and file.parts[0] != "src":
        return f"{included} is private to src"
    return None


def complaints(root):
    folders = [root / "include", root / "src", *root.glob("components/*/include"),
               *root.glob("components/*/src")]
    for path in sorted(path for folder in folders for path in folder.rglob("*.[ch]pp")):
        file = path.relative_to(root)
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if not (match := INCLUDE.match(line)):
                continue
            candidates = ((folder / match[1]).resolve() for folder in [path.parent, *folders])
            included = next((each for each in candidates if each.is_file()), None)
            if included and (problem := complaint(file, included.relative_to(root))):
                yield f"{file}:{number}: {problem}"


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit("\n".join(complaints(tree.resolve())) or None)
