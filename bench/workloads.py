"""An app and the input that it is given."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    name: str
    app: str
    # 0 for the lines of the book.
    keys: int
    # Several seconds of work for an engine in C, and for one on a JVM, which reads the first part.
    records: int = 0
    peer_records: int = 0
    partitions: int = 8


COPY = Workload("copy", "copy", 10_000, 6_000_000, 6_000_000)
COUNT_10K = Workload("count-10k", "count", 10_000, 16_000_000, 6_000_000)
COUNT_1M = Workload("count-1m", "count", 1_000_000, 8_000_000, 2_000_000)
WORDCOUNT = Workload("wordcount", "wordcount", 0, 6_000_000, 300_000)
WORKLOADS = {each.name: each for each in (COPY, COUNT_10K, COUNT_1M, WORDCOUNT)}
