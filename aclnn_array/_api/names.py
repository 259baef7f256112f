"""The namespace's names beyond the standard and the five operators. They load on first use."""

# ruff: noqa: I001 - `x as x` exports a name, and sorting would give each an import of its own

import aclnn_array.lib as lib  # noqa: F401
import aclnn_array.random as random  # noqa: F401
import aclnn_array.special as special  # noqa: F401
from aclnn_array._api.numpy.reexports import (
    complexfloating as complexfloating,
    dtype as dtype,
    errstate as errstate,
    euler_gamma as euler_gamma,
    floating as floating,
    generic as generic,
    inexact as inexact,
    integer as integer,
    isscalar as isscalar,
    issubdtype as issubdtype,
    ndindex as ndindex,
    number as number,
    printoptions as printoptions,
    promote_types as promote_types,
    s_ as s_,
    set_printoptions as set_printoptions,
    seterr as seterr,
    signedinteger as signedinteger,
    unsignedinteger as unsignedinteger,
)
from aclnn_array._api.numpy.calculus import gradient as gradient
from aclnn_array._api.numpy.calculus import trapezoid as trapezoid
from aclnn_array._api.numpy.functional import apply_along_axis as apply_along_axis
from aclnn_array._api.numpy.convolution import convolve as convolve
from aclnn_array._api.numpy.convolution import correlate as correlate
from aclnn_array._api.numpy.histograms import bincount as bincount
from aclnn_array._api.numpy.histograms import digitize as digitize
from aclnn_array._api.numpy.histograms import histogram as histogram
from aclnn_array._api.numpy.diagonals import diag as diag
from aclnn_array._api.numpy.diagonals import diag_indices as diag_indices
from aclnn_array._api.numpy.diagonals import diagonal as diagonal
from aclnn_array._api.numpy.diagonals import fill_diagonal as fill_diagonal
from aclnn_array._api.numpy.diagonals import identity as identity
from aclnn_array._api.numpy.diagonals import tril_indices as tril_indices
from aclnn_array._api.numpy.diagonals import triu_indices as triu_indices
from aclnn_array._api.numpy.editing import delete as delete
from aclnn_array._api.numpy.editing import insert as insert
from aclnn_array._api.numpy.editing import rot90 as rot90
from aclnn_array._api.numpy.einsum import einsum as einsum
from aclnn_array._api.numpy.elementwise import allclose as allclose
from aclnn_array._api.numpy.elementwise import angle as angle
from aclnn_array._api.numpy.elementwise import deg2rad as deg2rad
from aclnn_array._api.numpy.elementwise import degrees as degrees
from aclnn_array._api.numpy.elementwise import exp2 as exp2
from aclnn_array._api.numpy.elementwise import isclose as isclose
from aclnn_array._api.numpy.elementwise import nan_to_num as nan_to_num
from aclnn_array._api.numpy.elementwise import rad2deg as rad2deg
from aclnn_array._api.numpy.elementwise import radians as radians
from aclnn_array._api.numpy.elementwise import sinc as sinc
from aclnn_array._api.io.npy import load as load
from aclnn_array._api.io.npy import save as save
from aclnn_array._api.io.npy import savez as savez
from aclnn_array._api.io.npy import savez_compressed as savez_compressed
from aclnn_array._api.numpy.searching import argwhere as argwhere
from aclnn_array._api.numpy.searching import flatnonzero as flatnonzero
from aclnn_array._api.numpy.searching import unique as unique
from aclnn_array._api.numpy.index_tricks import c_ as c_
from aclnn_array._api.numpy.index_tricks import diag_indices_from as diag_indices_from
from aclnn_array._api.numpy.index_tricks import indices as indices
from aclnn_array._api.numpy.index_tricks import ix_ as ix_
from aclnn_array._api.numpy.index_tricks import mgrid as mgrid
from aclnn_array._api.numpy.index_tricks import ogrid as ogrid
from aclnn_array._api.numpy.index_tricks import r_ as r_
from aclnn_array._api.numpy.index_tricks import tril_indices_from as tril_indices_from
from aclnn_array._api.numpy.index_tricks import triu_indices_from as triu_indices_from
from aclnn_array._api.numpy.index_tricks import unravel_index as unravel_index
from aclnn_array._api.numpy.interpolation import interp as interp
from aclnn_array._api.numpy.interpolation import polyval as polyval
from aclnn_array._api.numpy.memory import may_share_memory as may_share_memory
from aclnn_array._api.numpy.memory import shares_memory as shares_memory
from aclnn_array._api.numpy.statistics import average as average
from aclnn_array._api.numpy.statistics import corrcoef as corrcoef
from aclnn_array._api.numpy.statistics import cov as cov
from aclnn_array._api.numpy.statistics import ptp as ptp
from aclnn_array._api.numpy.nan_reductions import nanargmax as nanargmax
from aclnn_array._api.numpy.nan_reductions import nanargmin as nanargmin
from aclnn_array._api.numpy.nan_reductions import nancumprod as nancumprod
from aclnn_array._api.numpy.nan_reductions import nancumsum as nancumsum
from aclnn_array._api.numpy.nan_reductions import nanmax as nanmax
from aclnn_array._api.numpy.nan_reductions import nanmean as nanmean
from aclnn_array._api.numpy.nan_reductions import nanmin as nanmin
from aclnn_array._api.numpy.nan_reductions import nanprod as nanprod
from aclnn_array._api.numpy.nan_reductions import nanstd as nanstd
from aclnn_array._api.numpy.nan_reductions import nansum as nansum
from aclnn_array._api.numpy.nan_reductions import nanvar as nanvar
from aclnn_array._api.numpy.padding import pad as pad
from aclnn_array._api.numpy.sorting import argpartition as argpartition
from aclnn_array._api.numpy.sorting import partition as partition
from aclnn_array._api.numpy.products import cross as cross
from aclnn_array._api.numpy.products import dot as dot
from aclnn_array._api.numpy.products import inner as inner
from aclnn_array._api.numpy.products import kron as kron
from aclnn_array._api.numpy.products import outer as outer
from aclnn_array._api.numpy.products import vdot as vdot
from aclnn_array._api.numpy.quantiles import median as median
from aclnn_array._api.numpy.quantiles import nanmedian as nanmedian
from aclnn_array._api.numpy.quantiles import nanpercentile as nanpercentile
from aclnn_array._api.numpy.quantiles import nanquantile as nanquantile
from aclnn_array._api.numpy.quantiles import percentile as percentile
from aclnn_array._api.numpy.quantiles import quantile as quantile
from aclnn_array._api.numpy.sets import intersect1d as intersect1d
from aclnn_array._api.numpy.sets import setdiff1d as setdiff1d
from aclnn_array._api.numpy.sets import union1d as union1d
from aclnn_array._api.numpy.signals import bartlett as bartlett
from aclnn_array._api.numpy.signals import blackman as blackman
from aclnn_array._api.numpy.signals import hamming as hamming
from aclnn_array._api.numpy.signals import hanning as hanning
from aclnn_array._api.numpy.signals import unwrap as unwrap
from aclnn_array._api.numpy.ranges import geomspace as geomspace
from aclnn_array._api.numpy.ranges import logspace as logspace
from aclnn_array._api.numpy.aliases import absolute as absolute
from aclnn_array._api.numpy.aliases import amax as amax
from aclnn_array._api.numpy.aliases import amin as amin
from aclnn_array._api.numpy.aliases import arccos as arccos
from aclnn_array._api.numpy.aliases import arccosh as arccosh
from aclnn_array._api.numpy.aliases import arcsin as arcsin
from aclnn_array._api.numpy.aliases import arcsinh as arcsinh
from aclnn_array._api.numpy.aliases import arctan as arctan
from aclnn_array._api.numpy.aliases import arctan2 as arctan2
from aclnn_array._api.numpy.aliases import arctanh as arctanh
from aclnn_array._api.numpy.aliases import around as around
from aclnn_array._api.numpy.aliases import array as array
from aclnn_array._api.numpy.aliases import ascontiguousarray as ascontiguousarray
from aclnn_array._api.numpy.aliases import bitwise_not as bitwise_not
from aclnn_array._api.numpy.aliases import bool_ as bool_
from aclnn_array._api.numpy.aliases import concatenate as concatenate
from aclnn_array._api.numpy.aliases import conjugate as conjugate
from aclnn_array._api.numpy.aliases import copy as copy
from aclnn_array._api.numpy.aliases import cumprod as cumprod
from aclnn_array._api.numpy.aliases import cumsum as cumsum
from aclnn_array._api.numpy.aliases import divmod as divmod
from aclnn_array._api.numpy.aliases import double as double
from aclnn_array._api.numpy.aliases import fabs as fabs
from aclnn_array._api.numpy.aliases import int_ as int_
from aclnn_array._api.numpy.aliases import intp as intp
from aclnn_array._api.numpy.aliases import invert as invert
from aclnn_array._api.numpy.aliases import iscomplexobj as iscomplexobj
from aclnn_array._api.numpy.aliases import isrealobj as isrealobj
from aclnn_array._api.numpy.aliases import left_shift as left_shift
from aclnn_array._api.numpy.aliases import mod as mod
from aclnn_array._api.numpy.aliases import ndarray as ndarray
from aclnn_array._api.numpy.aliases import ndim as ndim
from aclnn_array._api.numpy.aliases import power as power
from aclnn_array._api.numpy.aliases import right_shift as right_shift
from aclnn_array._api.numpy.aliases import rint as rint
from aclnn_array._api.numpy.aliases import shape as shape
from aclnn_array._api.numpy.aliases import single as single
from aclnn_array._api.numpy.aliases import size as size
from aclnn_array._api.numpy.aliases import swapaxes as swapaxes
from aclnn_array._api.numpy.aliases import transpose as transpose
from aclnn_array._api.numpy.aliases import true_divide as true_divide
from aclnn_array._api.numpy.stacking import append as append
from aclnn_array._api.numpy.stacking import array_split as array_split
from aclnn_array._api.numpy.stacking import atleast_1d as atleast_1d
from aclnn_array._api.numpy.stacking import atleast_2d as atleast_2d
from aclnn_array._api.numpy.stacking import atleast_3d as atleast_3d
from aclnn_array._api.numpy.stacking import column_stack as column_stack
from aclnn_array._api.numpy.stacking import dsplit as dsplit
from aclnn_array._api.numpy.stacking import dstack as dstack
from aclnn_array._api.numpy.stacking import fliplr as fliplr
from aclnn_array._api.numpy.stacking import flipud as flipud
from aclnn_array._api.numpy.stacking import hsplit as hsplit
from aclnn_array._api.numpy.stacking import hstack as hstack
from aclnn_array._api.numpy.stacking import ravel as ravel
from aclnn_array._api.numpy.stacking import split as split
from aclnn_array._api.numpy.stacking import vsplit as vsplit
from aclnn_array._api.numpy.stacking import vstack as vstack
from aclnn_array._api.io.text import array2string as array2string
from aclnn_array._api.io.text import loadtxt as loadtxt
from aclnn_array._api.io.text import savetxt as savetxt
