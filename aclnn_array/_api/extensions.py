"""Importing this defines every public function, and so fills `PUBLIC`."""

# Written by `make names`, from here on.
# ruff: noqa: F401
# fmt: off
import aclnn_array._api.io.npy
import aclnn_array._api.io.pickling
import aclnn_array._api.io.text
import aclnn_array._api.numpy.assembling
import aclnn_array._api.numpy.bits
import aclnn_array._api.numpy.calculus
import aclnn_array._api.numpy.creation
import aclnn_array._api.numpy.einsum
import aclnn_array._api.numpy.fft
import aclnn_array._api.numpy.floating_point
import aclnn_array._api.numpy.histograms
import aclnn_array._api.numpy.indexing
import aclnn_array._api.numpy.insertion
import aclnn_array._api.numpy.interpolation
import aclnn_array._api.numpy.linalg
import aclnn_array._api.numpy.logic
import aclnn_array._api.numpy.manipulation
import aclnn_array._api.numpy.mathematical
import aclnn_array._api.numpy.memory
import aclnn_array._api.numpy.nan_reductions
import aclnn_array._api.numpy.padding
import aclnn_array._api.numpy.polynomials
import aclnn_array._api.numpy.quantiles
import aclnn_array._api.numpy.selection
import aclnn_array._api.numpy.sets
import aclnn_array._api.numpy.sorting
import aclnn_array._api.numpy.statistics
import aclnn_array._api.numpy.stride_tricks
import aclnn_array._api.numpy.vectorizing
import aclnn_array._api.numpy.windows
import aclnn_array._api.random.device_stream
import aclnn_array._api.random.generators
import aclnn_array._api.special
import aclnn_array._api.standard.fft
import aclnn_array._api.standard.inspection
import aclnn_array._api.standard.linalg
import aclnn_array._api.standard.sets
import aclnn_array._api.testing
import aclnn_array._api.ufunc_methods
from aclnn_array._core.public import PUBLIC

__all__ = ["PUBLIC"]
