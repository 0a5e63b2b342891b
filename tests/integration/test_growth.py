"""Inputs that gain partitions, or differ in their number."""
from functools import partial

import pytest

from harness.trial import assert_stops, side_by_side

pytestmark = pytest.mark.slow


def test_growth(new_trial, client):
    def case(app, counts, tasks):
        trial = new_trial(app)
        job = trial.job
        processors = [job.start("a"), job.start("b")]
        trial.step()
        client.grow_topic(job.input, counts[0])
        trial.step()
        job.wait_until_shared(tasks[0], *processors)
        job.stop()
        client.grow_topic(job.input, counts[1])
        trial.feed()
        job.wait_until_shared(tasks[1], job.start("a"))
        trial.finish()

    def uneven():
        trial = new_trial("count", 4)
        job = trial.job
        processors = [job.start("a"), job.start("b")]
        job.wait_until_shared(4, *processors)
        trial.step()
        client.grow_topic(job.input, 6)
        complaint = "grew from 4 to 6 partitions", "to go on"
        for processor in processors:
            assert_stops(processor, *complaint)
        trial.feed()
        client.grow_topic(job.input, 8)
        assert_stops(job.start("a"), *complaint)
        trial.audit_the_rest()

    side_by_side({"stateless": partial(case, "copy", (3, 5), (3, 5)),
                  "keyed": partial(case, "count", (4, 6), (2, 2)),
                  "shuffled": partial(case, "wordcount", (3, 5), (2, 2)),
                  "uneven": uneven})


def test_inputs_of_one_store_differ(new_trial, client):
    trial = new_trial("count", lone=True)
    job = trial.job
    client.create_topic(f"{job.input}2", 3)
    both = {"task.inputs": f"kafka.{job.input},kafka.{job.input}2"}
    assert_stops(job.start("a", both), f"{job.input}2 has 3", "put a shuffle before the store")
    job.start("a", both | {"app.class": "wordcount"})
    trial.finish()
