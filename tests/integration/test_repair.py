"""weir startpoint, drain, run --until-end, reset and import, on real servers."""
import json
import struct
import time

from harness.client import Record


def counts(client, job):
    return {record.key: int(record.value) for record in client.read(job.output)}


def succeeds(result):
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def run_until_end(weir, job):
    succeeds(weir("run", job.file, "--until-end", f"job.logged.store.base.dir={job.folder}/state"))


def test_startpoints_and_runs_until_the_end(new_job, client, weir):
    job = new_job("count", 1, lone=True)
    now = int(time.time() - 60) * 1000
    client.feed(job.input, [Record(b"k", b"", time_ms=now + second * 1000) for second in range(5)])
    assert f"{job.input} 0:3" in succeeds(weir("startpoint", job.file, "--time", str(now + 2500)))
    run_until_end(weir, job)
    assert counts(client, job) == {b"k": 2}

    assert f"{job.input} 0:5" in succeeds(weir("startpoint", job.file, "--group", job.full_name))
    assert b"no offsets" in weir("startpoint", job.file, "--group", f"{job.full_name}-x").stderr
    number = succeeds(weir("startpoint", job.file, "--oldest")).split()[1].rstrip(",")
    succeeds(weir("startpoint", job.file, "--cancel", number))
    succeeds(weir("startpoint", job.file, "--topic", job.input, "--offset", "4"))
    run_until_end(weir, job)
    assert counts(client, job) == {b"k": 3}
    listed = succeeds(weir("startpoint", job.file))
    assert (listed.count("taken"), listed.count("cancelled")) == (3, 1)
    assert weir("startpoint", job.file, "--time", "2025-06-30T14:00:00").returncode == 2


def test_a_drain_ends_every_processor_and_a_reset_forgets_the_job(new_job, client, weir):
    job = new_job("wordcount", 1)
    client.feed(job.input, [Record(value=b"a b a")])
    processors = [job.start(host) for host in "ab"]
    job.wait_until_shared(1, *processors)
    for processor in processors:
        processor.processor_id()
    processors[0].wait_until(lambda: counts(client, job) == {b"a": 2, b"b": 1}, "the counts")
    assert b"is running" in weir("reset", job.file, "--yes").stderr

    assert "is drained" in succeeds(weir("drain", job.file))
    assert [processor.wait() for processor in processors] == [0, 0]

    def own_topics():
        return [topic for topic in client.topics() if topic.startswith(job.full_name)]

    unasked = weir("reset", job.file)
    assert unasked.returncode == 1 and b"--yes" in unasked.stderr
    assert len(own_topics()) == 4
    assert all(topic.encode() in unasked.stdout for topic in own_topics())
    succeeds(weir("reset", job.file, "--store", "counts", "--yes"))
    assert len(own_topics()) == 3
    succeeds(weir("reset", job.file, "--yes"))
    assert own_topics() == []
    assert client.group_offsets(job.full_name, job.input)[0] < 0
    succeeds(weir("reset", job.file, "--yes"))
    run_until_end(weir, job)
    assert counts(client, job) == {b"a": 2, b"b": 1}


def test_import_of_twelve_tasks(new_job, client, weir, cleanup):
    job = new_job("count", 12, lone=True)
    name = job.full_name.removesuffix("-1")
    checkpoints, changelog = f"__samza_checkpoint_ver_1_for_{name}_1", f"{name}.counts"
    client.create_topic(checkpoints)
    cleanup.callback(client.delete_topics, checkpoints)
    client.create_topic(changelog, 12)

    def entry(topic, partition, offset):
        return {f"SystemStreamPartition [kafka, {topic}, {partition}]": {
            "system": "kafka", "stream": topic, "partition": str(partition), "offset": offset}}

    records = []
    for place, task in enumerate(sorted(range(12), key=str)):
        key = b"k%d" % task
        records += [Record(key, b"", partition=task)] * 3
        records += [Record(key, struct.pack(">q", count), partition=place, topic=changelog)
                    for count in (100 + task, 500)]
        records.append(Record(
            json.dumps({"taskName": f"Partition {task}", "type": "checkpoint"}).encode(),
            json.dumps(entry(job.input, task, "1") | entry(changelog, place, "17-1:0")).encode(),
            topic=checkpoints))
    client.feed(job.input, records)

    succeeds(weir("import", job.file))
    run_until_end(weir, job)
    assert counts(client, job) == {b"k%d" % task: 101 + task for task in range(12)}
    assert (client.end_offsets(checkpoints), client.end_offsets(changelog)) == ([12], [2] * 12)
    assert b"has begun" in weir("import", job.file).stderr
