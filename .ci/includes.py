#!/usr/bin/env python3
"""Fails if the product's #include lines break the layering.

Usage: includes.py FILE... with every source and header, by its path from the top of the project.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
DRAWING_LIBRARY = re.compile("cairo|pango")
# weft-collect is built without Cairo and Pango, and a picture's model is worked out without them.
DRAWING_FOLDERS = ("render/picture/draw/", "render/picture/sections/", "render/picture/views/")
# These show pictures, so they may include a view, but not the libraries themselves.
VIEWING_FOLDERS = ("cli/", "render/html/")
APART = {"collect", "analyze"}

Includes = dict[str, list[str]]


def parting_folders(source: str, header: str) -> tuple[str, str] | None:
    """The two folders at which the paths part. A folder's own files count as one more folder within it."""
    own, other = Path(source).parent.parts, Path(header).parent.parts
    if own == other:
        return None
    depth = 1
    while own[:depth] == other[:depth]:
        depth += 1
    return "/".join(own[:depth]), "/".join(other[:depth])


def find_cycles(includes: Includes) -> Iterator[str]:
    examples: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for source, headers in includes.items():
        for header in headers:
            if header in includes and (folders := parting_folders(source, header)):
                examples[folders[0]].setdefault(folders[1], f"{source} includes {header}")
    while True:
        try:
            TopologicalSorter(examples).prepare()
            return
        except CycleError as error:
            cycle: list[str] = error.args[1][::-1]
            steps = [examples[own][other] for own, other in pairwise(cycle)]
            yield "\n  ".join([f"Folders include each other: {' -> '.join(cycle)}", *steps])
            del examples[cycle[0]][cycle[1]]


def find_crossings(includes: Includes) -> Iterator[str]:
    for source, headers in includes.items():
        for header in headers:
            if {Path(source).parts[0], Path(header).parts[0]} == APART:
                yield f"{source} includes {header}, but only a recording may pass between their folders"


def draws(path: str, includes: Includes, seen: set[str]) -> bool:
    if path not in includes:
        return DRAWING_LIBRARY.match(path) is not None
    seen.add(path)
    return any(draws(header, includes, seen) for header in includes[path] if header not in seen)


def find_stray_drawing(includes: Includes) -> Iterator[str]:
    for source, headers in includes.items():
        if source.startswith(DRAWING_FOLDERS):
            continue
        for header in headers:
            if draws(header, includes, set()) and not (source.startswith(VIEWING_FOLDERS) and header in includes):
                yield f"{source} includes {header}, but Cairo and Pango belong in {', '.join(DRAWING_FOLDERS)}"


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    includes = {path: INCLUDE.findall(Path(path).read_text(encoding="utf-8")) for path in sys.argv[1:]}
    faults = [*find_cycles(includes), *find_crossings(includes), *find_stray_drawing(includes)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
