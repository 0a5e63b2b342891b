"""A server is down when the processor starts. These tests have servers of their own."""
import re
import signal
import socket

import pytest

from harness.client import Client, Record
from harness.job import Job
from harness.process import Port
from harness.servers import Kafka, ZooKeeper

# weir's promises are 5 s and "at once". These allow for a busy machine, yet stay below what a wait
# on a library's timeout, or on the 20 s limit of a hand-over, would take.
TOLD_WITHIN = 15
ENDS_WITHIN = 10


def wait_for_complaint(processor, address):
    processor.wait_for_log(f"(WARN|ERROR) .*{re.escape(address)}", timeout=TOLD_WITHIN)


def assert_copied(processor, client, job):
    copies = processor.wait_until(lambda: client.read(job.output), "the copy")
    assert [record.value for record in copies] == [b"kept"]
    job.stop()


@pytest.mark.parametrize("silent", [False, True], ids=["refusing", "silent"])
@pytest.mark.parametrize("key", ["systems.kafka.producer.bootstrap.servers",
                                 "job.coordinator.zk.connect"])
def test_names_the_address_and_ends_on_ctrl_c(new_job, cleanup, key, silent):
    port = Port()
    if silent:
        cleanup.enter_context(socket.create_server(("127.0.0.1", port.number)))
    processor = new_job("copy", 1, settings={key: port.address}).start()
    wait_for_complaint(processor, port.address)
    assert processor.exit_code is None
    processor.signal(signal.SIGINT)
    assert processor.wait(ENDS_WITHIN) == 0


def test_keeps_trying_zookeeper(new_job, client, tmp_path):
    zookeeper = ZooKeeper(tmp_path / "zookeeper")
    job = new_job("copy", 1, settings={"job.coordinator.zk.connect": zookeeper.address})
    client.feed(job.input, [Record(value=b"kept")])
    processor = job.start()
    wait_for_complaint(processor, zookeeper.address)
    with zookeeper:
        assert_copied(processor, client, job)


def test_keeps_trying_kafka(tmp_path):
    with Kafka(tmp_path / "kafka") as kafka, Job(tmp_path, "late", "copy", kafka.address) as job:
        client = Client(kafka.address)
        client.create_topic(job.input)
        client.create_topic(job.output)
        client.feed(job.input, [Record(value=b"kept")])
        kafka.stop()
        processor = job.start()
        wait_for_complaint(processor, kafka.address)
        kafka.start()
        assert_copied(processor, Client(kafka.address), job)
