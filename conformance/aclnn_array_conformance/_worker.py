"""`aclnn-array worker`: a Dask worker for each card, which joins a scheduler. See docs/dask.md."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from aclnn_array._core.lazy import lazy_module
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import INTERRUPTED, UsageError

if TYPE_CHECKING:
    from aclnn_array.dask import _joining
else:
    _joining = lazy_module("aclnn_array.dask._joining")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Whoever can reach the scheduler or a worker can run code on this machine."
    add = parser.add_argument
    add(
        "scheduler",
        metavar="SCHEDULER",
        help="the scheduler's address, such as tcp://10.0.0.1:8786",
    )
    add(
        "--devices",
        metavar="A,B",
        help="such as ascend:0 (default: every real card, or else the CPU)",
    )
    add("--nthreads", type=int, metavar="N", help="threads of each worker (default for a card: 1)")
    add(
        "--device-memory-limit",
        default="auto",
        metavar="SIZE",
        help="a card's chunks spill to the host above this: 2GB, or a fraction (default: 0.7)",
    )
    add("--memory-limit", default="auto", metavar="SIZE", help="host memory for each worker")
    add("--local-directory", metavar="FOLDER", help="where chunks spill to disk")
    add("--name", metavar="NAME", help="the workers are NAME-0, NAME-1 and so on")
    add(
        "--death-timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="give up if the scheduler is not reached in this time (default: 60)",
    )
    place = parser.add_mutually_exclusive_group().add_argument
    place("--host", help="the address to listen on (default: the one that faces the scheduler)")
    place("--interface", help="the interface to listen on, such as eth0")
    tls = parser.add_argument_group("TLS", "PEM files, as for `dask worker`.").add_argument
    tls("--tls-ca-file", type=Path, metavar="FILE", help="the authority that signed every party")
    tls("--tls-cert", type=Path, metavar="FILE", help="the workers' certificate")
    tls("--tls-key", type=Path, metavar="FILE", help="its key, unless that is in the same file")


def run(arguments: argparse.Namespace, console: Console) -> int:
    names = None if arguments.devices is None else arguments.devices.split(",")
    try:
        workers = _joining.Workers(
            arguments.scheduler,
            names and [name.strip() for name in names if name.strip()],
            security=_joining.tls(arguments.tls_ca_file, arguments.tls_cert, arguments.tls_key),
            threads=arguments.nthreads,
            device_memory_limit=arguments.device_memory_limit,
            memory_limit=arguments.memory_limit,
            name=arguments.name,
            timeout=arguments.death_timeout,
            host=arguments.host,
            interface=arguments.interface,
            local_directory=arguments.local_directory,
        )
    except ModuleNotFoundError as error:  # Dask is optional.
        raise UsageError(str(error)) from None
    except ValueError as error:
        raise UsageError(printable(error)) from None
    try:
        interrupted = workers.run(lambda line: console.print(printable(line), soft_wrap=True))
    except _joining.JoinError as error:
        Console(stderr=True).out(f"aclnn-array: {printable(error)}", highlight=False)
        return 1
    return INTERRUPTED if interrupted else 0
