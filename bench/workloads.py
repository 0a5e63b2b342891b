"""An app and the input that it is given."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    name: str
    app: str
    # 0 for the lines of the book.
    keys: int
    partitions: int = 8


COPY = Workload("copy", "copy", 10_000)
COUNT_10K = Workload("count-10k", "count", 10_000)
COUNT_1M = Workload("count-1m", "count", 1_000_000)
WORDCOUNT = Workload("wordcount", "wordcount", 0)
WORKLOADS = {each.name: each for each in (COPY, COUNT_10K, COUNT_1M, WORDCOUNT)}
