"""Translates between the caller's vertex ids and the engine's."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubwire._errors import InputError
from hubwire._results.columns import Column, convert_to_numpy


@dataclass
class IdMap:
    """The default leaves the engine's integers, strings and UUIDs as they are."""

    #: The input's numeric type, to which results convert.
    dtype: np.dtype[Any] | None = None
    #: Ids of a type that the engine lacks, such as tuples. The engine has their indices.
    originals: NDArray[Any] | None = None
    #: The input's UUIDs are plain 16-byte values.
    is_binary: bool = False
    #: The input's ids had a pandas.ArrowDtype.
    has_arrow_dtype: bool = False

    @cached_property
    def indices(self) -> dict[Any, int]:
        assert self.originals is not None
        return {id: index for index, id in enumerate(self.originals.tolist())}

    def format_id(self, id: Any, role: str) -> str:
        """The engine's external id. `role` names the parameter in an error message."""
        if self.originals is not None:
            if id not in self.indices:
                raise InputError(f"{role} {id!r} is not in the graph")
            return str(self.indices[id])
        if self.is_binary and isinstance(id, bytes) and len(id) == 16:
            return str(uuid.UUID(bytes=id))
        return str(int(id) if isinstance(id, float | np.floating) and id.is_integer() else id)

    def restore_ids(self, column: Column) -> Column:
        """Converts a column of the engine's ids, which may have nulls, to the caller's."""
        if self.is_binary:
            return getattr(column, "storage", column)
        if self.originals is None and self.dtype is None:
            return column
        if self.originals is None:
            if isinstance(column, np.ndarray) or not column.null_count:
                return convert_to_numpy(column).astype(self.dtype, copy=False)
            return column.cast(str(self.dtype))
        if isinstance(column, np.ndarray) or not column.null_count:
            return self.originals.take(convert_to_numpy(column).astype(np.intp, copy=False))
        ids = self.originals.take(convert_to_numpy(column.fill_null(0)).astype(np.intp))
        ids[convert_to_numpy(column.is_null())] = None
        return ids
