"""What hubwire raises."""

import re
from typing import Any

_SWITCHES = {
    "--bipartite": "bipartite=True",
    "--directed": "directed=True",
    "--drop-missing": "drop_missing=True",
    "--header": "header=True",
    "--no-header": "header=False",
    "--predecessors": "predecessors=True",
    "--undirected": "directed=False",
    "--weighted": "weighted=True",
}
_FLAG = re.compile(
    # Quoted user data, shell commands and srun's own messages are matched only to be skipped.
    r"""(?P<verbatim>(?<!\w)'[^'\n]*'|"[^"\n]*"|`[^`\n]*`|^srun:.*|prepare it again with \S+)"""
    r"|--columns SOURCE,TARGET\[,WEIGHT\]"
    r"|--columns (?P<columns>[^\s,;]+(?:,[^\s,;]+){1,2})"
    r"|--(?P<name>format|ids|provider|encoding|placement) (?!does|is|must|takes)(?P<value>[\w-]+)"
    r"|(?<![^\s(])--[a-z]+(?:-[a-z]+)*(?![\w=/-]|\.\w)",
    re.MULTILINE,
)


def translate_flags(message: str) -> str:
    """Rewrites the command-line flags in an engine message as Python keyword arguments."""

    def translate_match(match: re.Match[str]) -> str:
        if match["verbatim"]:
            return match[0]
        if match["columns"]:
            columns = match["columns"].split(",")
            return f"columns={tuple(int(c) if c.isdecimal() else c for c in columns)}"
        if match["name"]:
            return f'{match["name"]}="{match["value"]}"'
        if match[0].startswith("--columns "):
            return "columns=(source, target[, weight])"
        return _SWITCHES.get(match[0], match[0][2:].replace("-", "_") + "=")

    return _FLAG.sub(translate_match, message)


class InputError(ValueError):
    """Bad input or options."""


class RunError(RuntimeError):
    """A run that failed on good input: a lost rank or runner, a full disk, no convergence."""


class ProgramError(RunError):
    """A vertex program's method raised the exception that is this one's `__cause__`."""

    def __init__(self, message: str, method: str = "", vertex: Any = None) -> None:
        super().__init__(message)
        self.method = method
        self.vertex = vertex


class IterationLimitWarning(RuntimeWarning):
    """A vertex program was stopped while vertices were still active."""
