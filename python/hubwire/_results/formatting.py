"""The first rows of a table, as text and as HTML."""

from __future__ import annotations

from html import escape
from typing import Any

from hubwire._results.columns import convert_to_list
from hubwire._results.rows import Rows

_HEAD_ROW_COUNT = 10
_MAX_CELL_WIDTH = 40


def _format_cell(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else str(value)
    if not text.isprintable():
        text = repr(text)
    return text if len(text) <= _MAX_CELL_WIDTH else text[: _MAX_CELL_WIDTH - 3] + "..."


def _read_head(rows: Rows) -> list[list[str]]:
    """The header, the first rows, and a row of ellipses if there are more."""
    lines: list[list[str]] = []
    for batch in rows.stream_batches(_HEAD_ROW_COUNT):
        lines = lines or [list(map(_format_cell, batch))]
        values = zip(*map(convert_to_list, batch.values()), strict=True)
        lines += [list(map(_format_cell, row)) for row in values]
        if len(lines) > _HEAD_ROW_COUNT:
            break
    ellipses = [["..."] * len(lines[0])] * (rows.row_count > _HEAD_ROW_COUNT)
    return lines[: _HEAD_ROW_COUNT + 1] + ellipses


def format_text(title: str, rows: Rows) -> str:
    lines = _read_head(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join([f"<{title}>", *("  ".join(map(str.rjust, line, widths)) for line in lines)])


def format_html(title: str, rows: Rows) -> str:
    def format_row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    header, *lines = _read_head(rows)
    body = "".join(format_row(line, "td") for line in lines)
    return (
        f"<p>{escape(title)}</p>"
        f"<table><thead>{format_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    )
