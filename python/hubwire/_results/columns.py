"""Operations on a column, which is a NumPy array or an Arrow array.

Numbers and a few strings stay NumPy arrays, so that a small job need not import pyarrow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = Any
#: Columns of equal length, by name.
Batch: TypeAlias = dict[str, Column]


def make_object_array(items: Sequence[Any]) -> NDArray[Any]:
    """Unlike np.array, it does not unpack tuples."""
    return np.fromiter(items, object, len(items))


def is_number_array(array: Any) -> bool:
    """Whether an Arrow array has the engine's number types and no nulls."""
    return str(array.type) in ("int64", "uint64", "double") and not array.null_count


def convert_to_numpy(column: Column) -> NDArray[Any]:
    """Strings, UUIDs and columns with nulls become object arrays. The result may be read-only."""
    if isinstance(column, np.ndarray):
        return column
    if is_number_array(column) and len(column):
        # Array.to_numpy would import pandas.
        dtype = np.dtype(str(column.type))
        return np.frombuffer(column.buffers()[1], dtype, len(column), 8 * column.offset)
    if column.null_count or hasattr(column, "storage"):
        return make_object_array(column.to_pylist())
    array: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    return array


def convert_to_list(column: Column) -> list[Any]:
    items: list[Any] = convert_to_numpy(column).tolist()
    return items


def convert_to_arrow(column: Column) -> Any:
    import pyarrow as pa

    if not isinstance(column, np.ndarray):
        return column
    if column.dtype.kind not in "iuf":
        array = pa.array(column)
        return array.cast(pa.large_string()) if array.type == pa.string() else array
    # pa.array would import pandas.
    buffer = pa.py_buffer(np.ascontiguousarray(column))
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [None, buffer])


def convert_to_pandas(column: Column, has_arrow_dtype: bool) -> Any:
    """The result shares no writable memory with `column`. `has_arrow_dtype` applies to UUIDs."""
    import pandas as pd
    import pyarrow as pa

    if isinstance(column, np.ndarray):
        return column.copy()
    if has_arrow_dtype and column.type in (pa.uuid(), pa.binary(16)):
        return pd.arrays.ArrowExtensionArray(column)
    if hasattr(column, "storage"):
        return convert_to_numpy(column)
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        is_null = convert_to_numpy(column.is_null()).copy()
        if pa.types.is_boolean(column.type):
            return pd.arrays.BooleanArray(convert_to_numpy(column.fill_null(False)).copy(), is_null)
        return pd.arrays.IntegerArray(convert_to_numpy(column.fill_null(0)).copy(), is_null)
    return column.to_pandas().copy()


def format_objects(column: Column) -> Column:
    """Replaces Python objects and binary values by their text."""
    is_numpy = isinstance(column, np.ndarray)
    if not (column.dtype == object if is_numpy else "binary" in str(column.type)):
        return column
    return make_object_array([None if x is None else str(x) for x in convert_to_list(column)])


def concatenate_columns(parts: Sequence[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    is_numpy = [isinstance(part, np.ndarray) for part in parts]
    if all(is_numpy):
        return np.concatenate(parts)
    import pyarrow as pa

    return pa.concat_arrays(list(map(convert_to_arrow, parts)))


def take_rows(column: Column, rows: NDArray[np.intp]) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else column.take(convert_to_arrow(rows))


def get_item(column: Column, row: int) -> Any:
    return column.item(row) if isinstance(column, np.ndarray) else column[row].as_py()


def factorize_column(column: Column) -> NDArray[np.intp]:
    """A code from 0 for each row, equal for equal values."""
    if not isinstance(column, np.ndarray):
        storage: Any = getattr(column, "storage", column)
        encoded = storage.dictionary_encode(null_encoding="encode")
        return convert_to_numpy(encoded.indices).astype(np.intp)
    if column.dtype != object:
        return np.unique(column, return_inverse=True)[1]
    codes: dict[Any, int] = {}
    return np.fromiter((codes.setdefault(x, len(codes)) for x in column), np.intp, len(column))


def find_equal_rows(column: Column, value: Any) -> NDArray[np.bool_]:
    if isinstance(column, np.ndarray) and column.dtype == object:
        return np.asarray(column == make_object_array([value]))
    if isinstance(column, np.ndarray):
        is_number = isinstance(value, int | float | np.number | np.bool_)
        return np.asarray(column == value) if is_number else np.zeros(len(column), bool)
    import pyarrow as pa
    import pyarrow.compute as pc

    column = getattr(column, "storage", column)
    try:
        scalar = pa.scalar(getattr(value, "bytes", value), column.type)
    except (pa.ArrowException, OverflowError, TypeError):
        return np.zeros(len(column), bool)
    return convert_to_numpy(pc.equal(column, scalar).fill_null(False))
