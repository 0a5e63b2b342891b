"""Wrong calls and job files get one clear line, and odd but valid files work."""
import os
import re

import pytest

from harness.client import Record
from harness.process import Port, wait_for


@pytest.fixture
def good_lines():
    nowhere = Port()
    yield ["job.name=words", "app.class=wordcount", "task.inputs=kafka.lines",
           "app.output=kafka.counts", f"systems.kafka.producer.bootstrap.servers={nowhere.address}"]


def assert_refused(result, *parts):
    [line] = result.stderr.decode().splitlines()
    assert line.startswith("weir: ")
    for part in parts:
        assert part in line
    assert (result.returncode, result.stdout) == (2, b"")


def test_help(weir):
    result = weir("--help")
    assert (result.returncode, result.stderr) == (0, b"")
    for word in b"weir run", b"weir local", b"copy", b"wordcount":
        assert word in result.stdout


def test_version(weir):
    result = weir("--version")
    assert result.returncode == 0
    assert re.match(rb"weir \d+\.\d+\.\d+\s", result.stdout)


@pytest.mark.parametrize("arguments, part", [
    (["rnu"], "rnu"), (["run"], "run"), (["local"], "local"),
    (["run", "absent.properties"], "absent.properties"), (["run", "."], "directory"),
    (["local", "wordcont"], "wordcount"), (["local", "wordcount", "absent.txt"], "absent.txt"),
    (["local", "wordcount", "task.comit.ms=5"], "task.commit.ms"),
])
def test_wrong_call(weir, arguments, part):
    assert_refused(weir(*arguments), part)


@pytest.mark.parametrize("index, key", enumerate(
    ["job.name", "app.class", "task.inputs", "app.output", "bootstrap.servers"]))
def test_missing_key(weir, tmp_path, good_lines, index, key):
    del good_lines[index]
    (tmp_path / "job").write_text("\n".join(good_lines))
    assert_refused(weir("run", "job"), "job:", key)
    assert os.listdir(tmp_path) == ["job"]


@pytest.mark.parametrize("number, line, parts", [
    (6, "task.comit.ms=50", ["task.comit.ms", "task.commit.ms"]),
    (1, "job.nmae=words", ["job.nmae", "job.name"]),
    (6, "task.commit.ms=soon", ["task.commit.ms", "soon"]),
    (6, "task.commit.ms=100ms", ["task.commit.ms", "100ms"]),
    (6, "task.commit.ms=-1", ["task.commit.ms", "-1"]),
    (6, "task.commit.ms=99999999999999999999", ["task.commit.ms"]),
    (2, "app.class=wordcont", ["wordcont", "wordcount"]),
])
def test_bad_line(weir, tmp_path, good_lines, number, line, parts):
    good_lines[number - 1:number] = [line]
    (tmp_path / "job.properties").write_text("\n".join(good_lines))
    assert_refused(weir("run", "job.properties"), f"job.properties:{number}:", *parts)


def test_job_file_over_one_mebibyte(weir, tmp_path, good_lines):
    (tmp_path / "job").write_text("\n".join(good_lines + ["#" * 1023] * 1024))
    assert_refused(weir("run", "job"), "job", "limit")


def test_endless_job_file(weir):
    assert_refused(weir("run", "/dev/zero"), "/dev/zero", "limit")


def assert_copies_after_all(client, job):
    job.start()
    wait_for(lambda: job.check_alive() or client.read(job.output), "the copy")
    job.stop()
    assert [record.value for record in client.read(job.output)] == [b"kept"]


def assert_failed(result, part):
    lines = result.stderr.decode().splitlines()
    assert [line for line in lines if " INFO " not in line] == lines[-1:]
    assert part in lines[-1]
    assert result.returncode in (1, 2)


def test_missing_input_topic(weir, new_job, client):
    job = new_job("copy", 1, lone=True)
    client.delete_topics(job.input)
    assert_failed(weir("run", job.file), job.input)
    assert job.input not in client.topics()

    client.create_topic(job.input)
    client.feed(job.input, [Record(value=b"kept")])
    assert_copies_after_all(client, job)


@pytest.mark.parametrize("obstacle", ["file", "permissions"])
def test_unwritable_state_folder(weir, new_job, client, tmp_path, obstacle):
    job = new_job("copy", 1, lone=True)
    client.feed(job.input, [Record(value=b"kept")])
    folder = tmp_path / "unwritable"
    if obstacle == "file":
        folder.touch()
    else:
        folder.mkdir(0o555)
    # Without this capability, root heeds permissions as other users do.
    wrapper = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    assert_failed(weir("run", job.file, f"job.logged.store.base.dir={folder}", wrapper=wrapper),
                  str(folder))
    assert_copies_after_all(client, job)


def test_job_file_from_another_editor(new_job, client):
    job = new_job("copy", 1, lone=True)
    client.feed(job.input, [Record(value=b"kept")])
    job.file.write_bytes((
        f"\ufeffjob.name : {job.input.removesuffix('-in')}  \r\n"
        "! a comment\r\n"
        "\r\n"
        "  app.class   copy\t\r\n"
        f"task.inputs = kafka.\\\r\n    {job.input} \r\n"
        f"app.output:kafka.{job.output}\r\n"
        f"systems.kafka.producer.\\\r\n\tbootstrap.servers {client.address} ").encode())
    assert_copies_after_all(client, job)
    assert f"{job.full_name}-checkpoints" in client.topics()
