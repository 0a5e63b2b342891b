"""Silences in an output, as a read_committed reader saw them. Times are seconds since 1970."""
from collections.abc import Collection

from bench.programs import Output

# The checker does not report shorter ones.
SHORTEST = 0.05


def longest(output: Output, start: float, end: float, partitions: Collection[int]) -> float:
    """The whole length of the longest silence in `partitions` that overlaps the period."""
    return max([SHORTEST, *((until - since) / 1000 for partition, since, until in output.gaps
                            if partition in partitions
                            and until >= start * 1000 and since <= end * 1000)])


def resumed_after(output: Output, restart: float) -> float:
    """From a restart until the last partition has output again. The job must have been down long
    enough for all earlier output to be read."""
    return max(until / 1000 - restart for _, since, until in output.gaps
               if since <= restart * 1000 <= until)
