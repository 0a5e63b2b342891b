"""Rule 7: a commit request that arrives after its retry must not end the next transaction."""
import threading

from harness.audit import CopyAudit
from harness.process import wait_for
from harness.proxy import PRODUCE, FirstCommit, Impairment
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


def test_commit_delivered_after_its_retry(proxied_job, cleanup):
    job, proxy, client = proxied_job("copy")
    traffic = cleanup.enter_context(Traffic(client, job, CopyAudit(), numbered_records(1)))
    victim = job.start()
    traffic.wait_for_output()

    trap = StrandedOutput(job)
    proxy.impair("copy", Impairment(intercept=trap, reset_on_intercept=True))
    victim.wait_until(trap.next_checkpoint.is_set, "the transaction after the retried commit")
    wait_for(lambda: traffic.has_open_transaction({0}, client.end_offsets(job.output)),
             "output that has no checkpoint")
    victim.kill()
    # If this committed that output, the next processor would write it again.
    reply = proxy.deliver(trap.commit.request)

    proxy.heal("copy")
    job.start()
    traffic.wait_for_output()
    traffic.finish()
    # Up to version 2, an EndTxn reply ends with its error code.
    assert int.from_bytes(trap.commit.request.frame[6:8]) <= 2
    assert int.from_bytes(reply[-2:]) in (INVALID_PRODUCER_EPOCH, PRODUCER_FENCED)
    victim.wait_for_log("the request to commit had to be sent again")
