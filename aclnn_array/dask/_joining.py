"""The workers of one machine, joined to a scheduler that runs elsewhere."""

from __future__ import annotations

import asyncio
import logging
import math
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Nanny, Security
from distributed.comm import connect, get_address_host, get_address_host_port, parse_address
from distributed.core import Status
from distributed.utils import get_ip, get_ip_interface
from distributed.worker_memory import parse_memory_limit

from aclnn_array.dask._devices import worker_devices
from aclnn_array.dask._limits import Limit, parse_limit
from aclnn_array.dask._nanny import (
    default_threads,
    device_nanny,
    inherited_options,
    require_fresh_processes,
)

logger = logging.getLogger("distributed.nanny")


class JoinError(Exception):
    """The scheduler cannot be reached, or a worker cannot be started."""


def tls(ca_file: Path | None, cert: Path | None, key: Path | None) -> Security:
    """Dask's configured security, with these files in place of its own."""
    given = {"tls_ca_file": ca_file, "tls_worker_cert": cert, "tls_worker_key": key}
    for path in given.values():
        if path and not path.is_file():
            raise ValueError(f"there is no file {path}")
    security = Security(**{name: str(path) for name, path in given.items() if path})
    if any(given.values()) and not (security.tls_ca_file and security.tls_worker_cert):
        raise ValueError("TLS needs both the authority's file and the workers' certificate")
    try:
        if (secret := key or cert) and b"ENCRYPTED" in secret.read_bytes():
            raise ValueError(f"the key in {secret} has a passphrase, which workers cannot ask for")
        security.get_connection_args("worker")
    except OSError as error:
        raise ValueError(f"the TLS files cannot be used: {error}") from None
    return security


def _full_address(address: str, security: Security) -> str:
    if "://" not in address:
        address = f"{'tls' if security.require_encryption else 'tcp'}://{address}"
    scheme = parse_address(address)[0]
    try:
        valid = scheme in ("tcp", "tls") and 0 < get_address_host_port(address)[1] < 2**16
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"a scheduler's address is tcp://HOST:PORT or tls://HOST:PORT: {address}")
    if scheme == "tcp" and security.require_encryption:
        raise ValueError(f"{address} is not encrypted: with TLS, the address begins with tls://")
    if scheme == "tls" and not security.tls_worker_cert:
        raise ValueError(f"{address} needs TLS files: the authority's, a certificate and its key")
    return address


class Workers:
    """Checks its arguments at once, and starts nothing until `run`."""

    def __init__(
        self,
        scheduler: str,
        devices: Sequence[str] | None,
        *,
        security: Security,
        threads: int | None,
        device_memory_limit: Limit,
        memory_limit: str,
        name: str | None,
        timeout: float,
        host: str | None,
        interface: str | None,
        local_directory: str | None,
    ) -> None:
        require_fresh_processes()
        if threads is not None and threads < 1:
            raise ValueError(f"a worker has at least 1 thread, not {threads}")
        if not 0 < timeout < math.inf:
            raise ValueError(f"the timeout is a positive number of seconds, not {timeout}")
        self._scheduler = _full_address(scheduler, security)
        self._security, self._timeout, self._threads, self._name = security, timeout, threads, name
        self._host = get_ip_interface(interface) if interface else host
        limit = parse_limit(device_memory_limit)
        self._devices = worker_devices(devices)
        host_limit = parse_memory_limit(memory_limit, 1, len(self._devices), logger=logger)
        if host_limit is not None and host_limit < 0:
            raise ValueError(f"a memory limit is a positive size, or 0 for none: {memory_limit}")
        self._keywords = {
            "device_memory_limit": limit,
            "memory_limit": host_limit,
            "local_directory": local_directory,
            "env": inherited_options(),
        }
        self._nannies: list[Nanny] = []

    def run(self, tell: Callable[[str], object]) -> bool:
        """Work until the scheduler closes, or a signal comes. Gives whether that was Ctrl-C."""
        return asyncio.run(self._run(tell))

    async def _run(self, tell: Callable[[str], object]) -> bool:
        serving = asyncio.create_task(self._serve(tell))
        received: list[int] = []

        def stop(number: int) -> None:
            received.append(number)
            serving.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        try:
            with suppress(asyncio.CancelledError):
                await serving
        finally:
            await asyncio.gather(*(nanny.close() for nanny in self._nannies))
        return signal.SIGINT in received

    async def _serve(self, tell: Callable[[str], object]) -> None:
        await self._reach_scheduler()
        try:
            self._nannies = [self._nanny(index) for index in range(len(self._devices))]
        except OSError as error:  # Such as a local directory that cannot be made.
            raise JoinError(f"the workers did not start: {error}") from None
        starting = asyncio.gather(*self._nannies, return_exceptions=True)
        try:
            outcomes = await asyncio.shield(starting)
        except asyncio.CancelledError:  # A nanny that is closed half-started leaves its process.
            await starting
            raise
        for device, outcome in zip(self._devices, outcomes, strict=True):
            if isinstance(outcome, BaseException) or outcome.status != Status.running:
                cause = getattr(outcome, "__cause__", None) or outcome
                raise JoinError(f"the worker for {device} did not start: {cause}")
        for device, nanny in zip(self._devices, self._nannies, strict=True):
            tell(f"{device} has joined {self._scheduler} as {nanny.worker_address}")
        await asyncio.gather(*(nanny.finished() for nanny in self._nannies))

    async def _reach_scheduler(self) -> None:
        keywords = self._security.get_connection_args("worker")
        try:
            comm = await connect(self._scheduler, timeout=self._timeout, **keywords)
        except OSError as error:
            raise JoinError(
                f"cannot reach a scheduler at {self._scheduler}: {error.__cause__ or error}"
            ) from None
        await comm.close()

    def _nanny(self, index: int) -> Nanny:
        device = self._devices[index]
        keywords: dict[str, Any] = self._keywords
        return device_nanny(
            self._scheduler,
            device=device,
            nthreads=self._threads or default_threads(device, self._devices),
            name=self._name and f"{self._name}-{index}",
            # Without a host, a worker would listen on every interface.
            host=self._host or get_ip(get_address_host(self._scheduler)),
            security=self._security,
            death_timeout=max(self._timeout, 60),
            **keywords,
        )
