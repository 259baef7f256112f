"""`LocalDeviceCluster`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from distributed import LocalCluster, SpecCluster
from distributed.core import Status

from aclnn_array._core.device import DeviceLike
from aclnn_array.dask._client_defaults import client_defaults
from aclnn_array.dask._devices import worker_devices
from aclnn_array.dask._limits import DEFAULT_LIMIT, Limit, parse_limit
from aclnn_array.dask._nanny import (
    default_threads,
    device_nanny,
    inherited_options,
    require_fresh_processes,
)

_DECIDED_BY_DEVICES = ("n_workers", "processes", "worker_class")
# If no card can be opened again after a fault, a job fails after this long instead of hanging.
_NO_WORKERS_SECONDS = 300


def _on_loopback(address: str | int | None) -> str | None:
    """Dask takes a dashboard address without a host to mean every interface."""
    if address is None or address is False or address == "":
        return None
    parts = (part.strip() for part in str(address).split(","))
    return ",".join(
        f"127.0.0.1:{part.lstrip(':') or 0}" if re.fullmatch(r":?\d*", part) else part
        for part in parts
    )


class LocalDeviceCluster(LocalCluster):
    """A Dask cluster on this machine, with one worker process for each device.

    devices: by default every real card, or else the CPU. Worker `i` has `devices[i]` as its default
        device. Only "cpu" may be repeated.
    device_memory_limit: above this, a card's least recently used chunks spill to the host. Bytes,
        text such as "2GB", or a fraction of the card. With None they spill only when it is full.
    threads_per_worker: by default 1 for a card, and a share of the cores for the CPU.

    Other keywords are those of `distributed.LocalCluster`. Everything listens on loopback, unless
    `host` or `interface` names another place, or `dashboard_address` does for the dashboard.

    >>> from aclnn_array.dask import LocalDeviceCluster
    >>> with LocalDeviceCluster(["sim:a2"], dashboard_address=None) as cluster:
    ...     with cluster.get_client() as client:
    ...         print(client.submit(xp.ones, 3).result().sum())
    3.0
    """

    def __init__(
        self,
        devices: Iterable[DeviceLike] | DeviceLike | None = None,
        *,
        device_memory_limit: Limit = DEFAULT_LIMIT,
        threads_per_worker: int | None = None,
        dashboard_address: str | int | None = ":8787",
        worker_dashboard_address: str | int | None = None,
        **keywords: Any,
    ) -> None:
        self.status = Status.closed  # For `__del__`, if an argument is refused.
        for name in _DECIDED_BY_DEVICES:
            if name in keywords:
                raise TypeError(f"there is no {name} here: each of `devices` gets one process")
        if threads_per_worker is not None and threads_per_worker < 1:
            raise ValueError(f"threads_per_worker is at least 1, not {threads_per_worker}")
        require_fresh_processes()
        limit = parse_limit(device_memory_limit)
        self._devices = worker_devices(devices)
        self._threads = threads_per_worker
        self._defaults = ExitStack()
        # Read once, so that workers which are added later behave like the first.
        keywords["env"] = inherited_options() | (keywords.get("env") or {})
        if "dashboard_address" in (given := keywords.get("scheduler_kwargs") or {}):
            address = _on_loopback(given["dashboard_address"])
            keywords["scheduler_kwargs"] = given | {"dashboard_address": address}
        super().__init__(
            n_workers=len(self._devices),
            processes=True,
            threads_per_worker=threads_per_worker or 1,
            dashboard_address=_on_loopback(dashboard_address),
            worker_dashboard_address=_on_loopback(worker_dashboard_address),
            device_memory_limit=limit,
            **keywords,
        )

    def _spec_of(self, index: int) -> dict[str, Any]:
        device = self._devices[index]
        threads = self._threads or default_threads(device, self._devices)
        options = {**self.new_spec["options"], "device": device, "nthreads": threads}
        return {"cls": device_nanny, "options": options}

    async def _start(self) -> None:
        if self.status == Status.created:
            self.worker_spec.update({index: self._spec_of(index) for index in self.worker_spec})
            self._defaults.enter_context(client_defaults())
        await super()._start()
        self.scheduler.no_workers_timeout = self.scheduler.no_workers_timeout or _NO_WORKERS_SECONDS

    async def _close(self) -> None:
        try:
            await super()._close()
        finally:
            self._defaults.close()

    def new_worker_spec(self) -> dict[int, dict[str, Any]]:
        """Scaling up takes the first device that has no worker."""
        for index in range(len(self._devices)):
            if index not in self.worker_spec:
                return {index: self._spec_of(index)}
        raise ValueError(f"each of this cluster's {len(self._devices)} devices has its one worker")

    def scale(self, *args: Any, **keywords: Any) -> Any:
        """As `LocalCluster.scale`. More workers than devices is an error, and changes nothing."""
        before = dict(self.worker_spec)
        try:
            return super().scale(*args, **keywords)
        except ValueError:
            self.worker_spec.clear()
            self.worker_spec.update(before)
            raise

    scale_up = scale

    def adapt(self, *args: Any, maximum: float = math.inf, **keywords: Any) -> Any:
        """As `LocalCluster.adapt`, with at most one worker for each device."""
        return super().adapt(*args, maximum=min(maximum, len(self._devices)), **keywords)

    def _update_worker_status(self, op: str, msg: Any) -> None:
        name = self.scheduler_info["workers"][msg]["name"] if op == "remove" else None
        if name in self.workers and self.workers[name].status == Status.running:
            # Dask gives a nanny 15 seconds to replace its worker, and a card may take longer.
            super(SpecCluster, self)._update_worker_status(op, msg)
        else:
            super()._update_worker_status(op, msg)
