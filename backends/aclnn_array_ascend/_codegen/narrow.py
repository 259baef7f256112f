"""Elements of one or two bytes, which a lane holds as an int32 or a float32."""

from __future__ import annotations

from itertools import pairwise

from aclnn_array.backend.dtypes import DType
from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.tiles import Tile
from aclnn_array_ascend._codegen.words import Words

# The casts that the chip has, from memory to a lane. A uint16 comes as the int16 of its bits.
_PATHS = {
    "bool": ("u8", "f16", "i32"),
    "uint8": ("u8", "f16", "i32"),
    "int8": ("i8", "f16", "i32"),
    "int16": ("i16", "f32", "i32"),
    "uint16": ("i16", "f32", "i32"),
    "float16": ("f16", "f32"),
    "bfloat16": ("bf16", "f32"),
}


def widened(code: Words, tile: Tile, dtype: DType, scale: int = 1) -> Tile:
    for source, target in pairwise(_PATHS.get(dtype.name, ())):
        tile = code.cast(target, source, "RINT" if target == "i32" else "NONE", tile, scale)
    return tile


def narrowed(code: Words, word: Word, dtype: DType, scale: int = 1) -> Word:
    """Floats are rounded to nearest. Integers must be in range, since casts saturate (K28)."""
    path = _PATHS.get(dtype.name, ())[::-1]
    if dtype.itemsize == 1:
        path = ("i32", "f32", *path[1:])
    for source, target in pairwise(path):
        word = code.cast(target, source, "RINT", word, scale)
    return word
