"""Instructions per record through `weir local`, by callgrind: a figure that noise cannot move."""
import json
import re
import subprocess
from collections.abc import Iterator

from bench.programs import native
from bench.report import Figure, Scorecard, Table, at_most
from bench.rig import Rig
from bench.workloads import COPY, COUNT_10K, WORDCOUNT, Workload
from harness import ROOT
from harness.job import WEIR
from harness.process import Process

BASELINE = ROOT / "bench" / "instructions.json"
TOLERANCE = 1.03
# Twice the book, and enough to meet every key.
RECORDS = 24_000
# How many commits a slowed-down run makes is a matter of chance, so it makes only the last.
SETTINGS = {"task.commit.ms": 60_000, "job.container.thread.pool.size": 1}


def _instructions(rig: Rig, workload: Workload, records: int) -> int:
    lines, profile = rig.folder / "lines.txt", rig.folder / "callgrind.out"
    with lines.open("wb") as file:
        subprocess.run(native("feed", topic="-", keys=workload.keys, first=0, records=records),
                       stdout=file, check=True)
    process = Process(["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}",
                       WEIR, "local", workload.app, lines,
                       *(f"{key}={value}" for key, value in SETTINGS.items())],
                      rig.folder / "callgrind.log")
    if code := process.wait():
        raise process.failure(f"exited with {code}")
    [total] = re.findall(r"^summary: (\d+)", profile.read_text(), re.MULTILINE)
    return int(total)


def _per_record(rig: Rig, workload: Workload) -> float:
    """A difference of two runs, which leaves out the start, new keys and the end."""
    return (_instructions(rig, workload, 3 * RECORDS)
            - _instructions(rig, workload, RECORDS)) / (2 * RECORDS)


def run(rig: Rig) -> Iterator[Table]:
    baseline: dict[str, int] = json.loads(BASELINE.read_text())
    card = Scorecard("Instructions per record")
    for workload in rig.choices.pick_workloads([COPY, COUNT_10K, WORDCOUNT]):
        figure = Figure(_per_record(rig, workload) for _ in range(rig.choices.runs or 1))
        known = baseline.get(workload.name)
        card.add(workload.name, figure, at_most(known * TOLERANCE) if known else None)
        baseline[workload.name] = round(figure.median)
    if rig.choices.new_baseline:
        BASELINE.write_text(json.dumps(baseline, indent=2) + "\n")
    yield card
