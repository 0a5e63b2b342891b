"""What needs a broker of its own: an outage, slowness, and a log cleaner that is quick."""
import signal

import pytest

from harness.client import Client, Record
from harness.process import wait_for
from harness.proxy import Impairment, Proxy
from harness.servers import Kafka, shared_servers

pytestmark = pytest.mark.slow

EAGER = {"cleanup.policy": "compact", "segment.ms": "50", "delete.retention.ms": "100",
         "min.cleanable.dirty.ratio": "0.0"}
# The promise is 20 s. This allows for a busy machine.
ENDS_WITHIN = 30


@pytest.fixture(scope="module")
def proxy():
    with Proxy() as own:
        yield own


@pytest.fixture(scope="module")
def kafka(tmp_path_factory, proxy):
    own = Kafka(tmp_path_factory.mktemp("kafka"), settings={"log.cleaner.backoff.ms": 100})
    own.put_behind(proxy)
    with own:
        yield own


@pytest.fixture(scope="module")
def servers(kafka):
    with shared_servers(kafka.address) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def client(kafka):
    return Client(kafka.address)


def test_deleted_keys_stay_deleted(new_trial, client):
    trial = new_trial("probe", 1, lone=True)
    changelog = trial.topic("changelog-counts")
    client.create_topic(changelog, 1, EAGER)
    trial.job.start("a")
    trial.command("fill 100")
    trial.finish()

    trial.job.start("b")
    trial.command("fill 0")

    def forgotten():
        trial.step()
        return not any(record.key[5] == 0xff for record in client.read(changelog))

    wait_for(forgotten, "the tombstones to expire")
    trial.job.stop()
    returned = trial.job.start("a")
    trial.command("check 0")
    trial.finish()
    assert "older than the changelog keeps tombstones" in returned.log()


def test_compaction_takes_the_last_record_read(new_trial, client):
    trial = new_trial("count", 1, lone=True)
    topic = trial.job.input
    client.set_topic_settings(topic, EAGER)
    trial.job.start()
    trial.write([Record(b"key", b"read")])
    trial.wait_until_exact()
    trial.job.stop()
    trial.write([Record(b"key", b"its successor")])

    def compacted():
        trial.write([Record(b"key %d" % trial.audit.expected, b"rolls a segment")])
        return client.read(topic)[0].offset > 0

    wait_for(compacted, "compaction")
    trial.job.start()
    trial.wait_until_exact()


def test_a_slow_broker(new_trial, proxy):
    trial = new_trial("copy", 1, lone=True)
    trial.job.start()
    trial.finish()
    proxy.impair("slow", Impairment(delay=0.1))
    trial.job.start("b", {"systems.kafka.producer.client.id": "slow"})
    trial.finish()


def test_outage(new_trial, kafka):
    trial = new_trial("wordcount", 4)
    job = trial.job
    *stayers, leaver = [job.start(host) for host in "abc"]
    job.wait_until_shared(4, *stayers, leaver)
    trial.step()
    trial.feed(20_000)
    kafka.kill()
    for processor in job.processors:
        processor.wait_for_log(f"WARN .*{kafka.address}")
    leaver.signal(signal.SIGTERM)
    assert leaver.wait(ENDS_WITHIN) == 0
    job.check_alive()
    kafka.start()
    for processor in stayers:
        processor.wait_for_log("is back")
    job.wait_until_shared(4, *stayers)
    trial.finish()
