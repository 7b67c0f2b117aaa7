"""Graph algorithms and vertex programs, on one core or a cluster."""

from hubwire._core import version as __version__
from hubwire._errors import InputError, IterationLimitWarning, ProgramError, RunError
from hubwire._graph import Graph
from hubwire._inputs.files import read
from hubwire._inputs.tables import from_arrow, from_edges, from_networkx, from_pandas, from_scipy
from hubwire._pregel import PregelX
from hubwire._programs.driver import pregelX
from hubwire._programs.result import Compiled, ProgramResult
from hubwire._results.result import Result

__all__ = [
    "Compiled",
    "Graph",
    "InputError",
    "IterationLimitWarning",
    "PregelX",
    "ProgramError",
    "ProgramResult",
    "Result",
    "RunError",
    "__version__",
    "from_arrow",
    "from_edges",
    "from_networkx",
    "from_pandas",
    "from_scipy",
    "pregelX",
    "read",
]
