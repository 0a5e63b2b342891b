"""Rule 7: a commit request that arrives after its retry must not end the next transaction."""
import threading

from harness.audit import CopyAudit
from harness.client import Client
from harness.job import Job
from harness.process import wait_for
from harness.proxy import PRODUCE, FirstCommit, Impairment, Proxy
from harness.servers import Kafka
from harness.traffic import Traffic, numbered_records

INVALID_PRODUCER_EPOCH, PRODUCER_FENCED = 47, 90


class StrandedOutput:
    """Lets the retried commit through, and from then on output but no checkpoint."""

    def __init__(self, job):
        self._checkpoints = f"{job.full_name}-checkpoints".encode()
        self.commit = FirstCommit()
        self.next_checkpoint = threading.Event()

    def __call__(self, request):
        if self.commit.request and request.key == PRODUCE and self._checkpoints in request.frame:
            self.next_checkpoint.set()
            return True
        return self.commit(request)


def test_commit_delivered_after_its_retry(tmp_path, cleanup):
    proxy = cleanup.enter_context(Proxy())
    kafka = Kafka(tmp_path / "kafka")
    [address] = kafka.put_behind(proxy)
    client = Client(cleanup.enter_context(kafka).address)
    job = cleanup.enter_context(Job(tmp_path, "late", "copy", address,
                                    settings={"job.container.thread.pool.size": 1}))
    client.create_topic(job.input)
    client.create_topic(job.output)
    traffic = cleanup.enter_context(Traffic(client, job, CopyAudit(), numbered_records(1)))
    victim = job.start(settings={"systems.kafka.producer.client.id": "victim"})
    traffic.wait_for_output()

    trap = StrandedOutput(job)
    proxy.impair("victim", Impairment(intercept=trap, reset_on_intercept=True))
    victim.wait_until(trap.next_checkpoint.is_set, "the transaction after the retried commit")
    wait_for(lambda: traffic.has_open_transaction({0}, client.end_offsets(job.output)),
             "output that has no checkpoint")
    victim.kill()
    # If this committed that output, the next processor would write it again.
    reply = proxy.deliver(trap.commit.request)

    job.start()
    traffic.wait_for_output()
    traffic.finish()
    # Up to version 2, an EndTxn reply ends with its error code.
    assert int.from_bytes(trap.commit.request.frame[6:8]) <= 2
    assert int.from_bytes(reply[-2:]) in (INVALID_PRODUCER_EPOCH, PRODUCER_FENCED)
    victim.wait_for_log("the request to commit had to be sent again")
