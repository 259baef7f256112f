"""`aclnn-array report`: merges result files into one page, or a CSV. See docs/studies.md."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from rich.console import Console

from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._report.page import page
from aclnn_array_conformance._report.reading import read_runs
from aclnn_array_conformance._report.sheet import sheet
from aclnn_array_conformance._results import require_writable, write_atomically


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="RUN.json",
        help="result files of conformance or bench",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="the page, report.html if absent; or only a CSV, if the name ends in .csv",
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a CSV as well")


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def run(arguments: argparse.Namespace, console: Console) -> int:
    outputs = [(arguments.output, sheet if arguments.output.suffix.lower() == ".csv" else page)]
    if arguments.csv:
        if _same_file(arguments.csv, arguments.output):
            raise UsageError("-o and --csv name the same file")
        outputs.append((arguments.csv, sheet))
    for path, _ in outputs:
        if any(_same_file(path, source) for source in arguments.files):
            raise UsageError(f"{printable(path)} is one of the inputs, and is not overwritten")
        # As in `report -o *.json`, where the first result file becomes the output.
        if path.suffix.lower() == ".json":
            raise UsageError(f"{printable(path)} is named like a result file: use .html or .csv")
        require_writable(path)
    runs = read_runs(list(dict.fromkeys(arguments.files)))
    for source in runs:
        devices = ", ".join(
            place.device + " (simulated)" * place.simulated for place in source.places
        )
        line = f"{source.label}: {source.kind} on {devices}" + ", PARTIAL" * source.partial
        console.print(printable(line), soft_wrap=True)
    for path, render in outputs:
        write_atomically(path, render(runs))
        console.print(f"Wrote {printable(path)}", soft_wrap=True)
    return 0
