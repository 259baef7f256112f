"""The standard's Fourier transform extension.

Results keep the precision of the input: integers count as float64, and 16-bit floats as float32.
An input is cut or padded with zeros to the length `n`, or the lengths `s`, where -1 means all of an
axis. `norm` says which direction divides by the number of points; "ortho" divides both by its root.
An infinity or NaN spoils its own transform, in a pattern that may differ by device.
"""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.standard.fft import (
    fft, fftfreq, fftn, fftshift, hfft, ifft, ifftn, ifftshift, ihfft, irfft, irfftn, rfft,
    rfftfreq, rfftn,
)
import typing as _typing
from aclnn_array._core import lazy as _lazy

if _typing.TYPE_CHECKING:
    from aclnn_array._api.numpy.fft import fft2, ifft2, irfft2, rfft2
else:
    __getattr__, __dir__ = _lazy.lazy_names(globals(), {
        "aclnn_array._api.numpy.fft": "fft2, ifft2, irfft2, rfft2",
    })

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]
