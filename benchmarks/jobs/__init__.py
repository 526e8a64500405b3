"""A job for every public function, method and command. Each module has `jobs()`, which lists its own.

A first run is timed with its imports, so these modules import SciPy's parts, our own and those of the other
peers only inside the calls. `import scipy` and `import outof` load none of them.
"""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

Given = TypeVar("Given")

VALUES, ROWS = (1, 100, 10_000, 1_000_000), (100, 10_000, 1_000_000)
# A new process is timed with the cache of kernels empty, and with it full.
IN_A_LOOP, AS_A_PROCESS = ("loop",), ("empty", "full")


class Job(NamedTuple, Generic[Given]):
    """One thing that a user asks for, and the other ways to get it.

    Attributes:
        given: Makes the input of a size, from a seed. That is not timed.
        in_r: The same job in R, on the input's arrays.
        runs: A command has no loop, and a job that needs a server is timed only in one.
    """

    name: str
    given: Callable[[int, int], Given]
    ours: Callable[[Given], object]
    peers: Mapping[str, Callable[[Given], object]]
    sizes: tuple[int, ...] = VALUES
    in_r: str = ""
    runs: tuple[str, ...] = (*IN_A_LOOP, *AS_A_PROCESS)
