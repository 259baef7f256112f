"""The namespace's names beyond the standard and the five operators. They load on first use."""

# ruff: noqa: I001 - `x as x` exports a name, and sorting would give each an import of its own

import aclnn_array.lib as lib  # noqa: F401
import aclnn_array.random as random  # noqa: F401
import aclnn_array.special as special  # noqa: F401
from aclnn_array._extensions.borrowed import (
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
from aclnn_array._extensions.calculus import gradient as gradient, trapezoid as trapezoid
from aclnn_array._extensions.callbacks import apply_along_axis as apply_along_axis
from aclnn_array._extensions.convolution import convolve as convolve, correlate as correlate
from aclnn_array._extensions.counting import (
    bincount as bincount,
    digitize as digitize,
    histogram as histogram,
)
from aclnn_array._extensions.diagonals import (
    diag as diag,
    diag_indices as diag_indices,
    diagonal as diagonal,
    fill_diagonal as fill_diagonal,
    identity as identity,
    tril_indices as tril_indices,
    triu_indices as triu_indices,
)
from aclnn_array._extensions.editing import delete as delete, insert as insert, rot90 as rot90
from aclnn_array._extensions.einstein import einsum as einsum
from aclnn_array._extensions.elementwise import (
    allclose as allclose,
    angle as angle,
    deg2rad as deg2rad,
    degrees as degrees,
    exp2 as exp2,
    isclose as isclose,
    nan_to_num as nan_to_num,
    rad2deg as rad2deg,
    radians as radians,
    sinc as sinc,
)
from aclnn_array._extensions.files import (
    load as load,
    save as save,
    savez as savez,
    savez_compressed as savez_compressed,
)
from aclnn_array._extensions.finding import (
    argwhere as argwhere,
    flatnonzero as flatnonzero,
    unique as unique,
)
from aclnn_array._extensions.index_tricks import (
    c_ as c_,
    diag_indices_from as diag_indices_from,
    indices as indices,
    ix_ as ix_,
    mgrid as mgrid,
    ogrid as ogrid,
    r_ as r_,
    tril_indices_from as tril_indices_from,
    triu_indices_from as triu_indices_from,
    unravel_index as unravel_index,
)
from aclnn_array._extensions.interpolation import interp as interp, polyval as polyval
from aclnn_array._extensions.memory import (
    may_share_memory as may_share_memory,
    shares_memory as shares_memory,
)
from aclnn_array._extensions.moments import (
    average as average,
    corrcoef as corrcoef,
    cov as cov,
    ptp as ptp,
)
from aclnn_array._extensions.nan_reductions import (
    nanargmax as nanargmax,
    nanargmin as nanargmin,
    nancumprod as nancumprod,
    nancumsum as nancumsum,
    nanmax as nanmax,
    nanmean as nanmean,
    nanmin as nanmin,
    nanprod as nanprod,
    nanstd as nanstd,
    nansum as nansum,
    nanvar as nanvar,
)
from aclnn_array._extensions.padding import pad as pad
from aclnn_array._extensions.partitions import argpartition as argpartition, partition as partition
from aclnn_array._extensions.products import (
    cross as cross,
    dot as dot,
    inner as inner,
    kron as kron,
    outer as outer,
    vdot as vdot,
)
from aclnn_array._extensions.quantiles import (
    median as median,
    nanmedian as nanmedian,
    nanpercentile as nanpercentile,
    nanquantile as nanquantile,
    percentile as percentile,
    quantile as quantile,
)
from aclnn_array._extensions.set_algebra import (
    intersect1d as intersect1d,
    setdiff1d as setdiff1d,
    union1d as union1d,
)
from aclnn_array._extensions.signals import (
    bartlett as bartlett,
    blackman as blackman,
    hamming as hamming,
    hanning as hanning,
    unwrap as unwrap,
)
from aclnn_array._extensions.spacing import geomspace as geomspace, logspace as logspace
from aclnn_array._extensions.spellings import (
    absolute as absolute,
    amax as amax,
    amin as amin,
    arccos as arccos,
    arccosh as arccosh,
    arcsin as arcsin,
    arcsinh as arcsinh,
    arctan as arctan,
    arctan2 as arctan2,
    arctanh as arctanh,
    around as around,
    array as array,
    ascontiguousarray as ascontiguousarray,
    bitwise_not as bitwise_not,
    bool_ as bool_,
    concatenate as concatenate,
    conjugate as conjugate,
    copy as copy,
    cumprod as cumprod,
    cumsum as cumsum,
    divmod as divmod,
    double as double,
    fabs as fabs,
    int_ as int_,
    intp as intp,
    invert as invert,
    iscomplexobj as iscomplexobj,
    isrealobj as isrealobj,
    left_shift as left_shift,
    mod as mod,
    ndarray as ndarray,
    ndim as ndim,
    power as power,
    right_shift as right_shift,
    rint as rint,
    shape as shape,
    single as single,
    size as size,
    swapaxes as swapaxes,
    transpose as transpose,
    true_divide as true_divide,
)
from aclnn_array._extensions.stacking import (
    append as append,
    array_split as array_split,
    atleast_1d as atleast_1d,
    atleast_2d as atleast_2d,
    atleast_3d as atleast_3d,
    column_stack as column_stack,
    dsplit as dsplit,
    dstack as dstack,
    fliplr as fliplr,
    flipud as flipud,
    hsplit as hsplit,
    hstack as hstack,
    ravel as ravel,
    split as split,
    vsplit as vsplit,
    vstack as vstack,
)
from aclnn_array._extensions.text import (
    array2string as array2string,
    loadtxt as loadtxt,
    savetxt as savetxt,
)
