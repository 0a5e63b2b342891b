"""SIGKILL, always while the victim has a transaction open."""
import shutil

import pytest


def kill_in_transaction(traffic, processor):
    traffic.freeze_in_transaction(processor)
    processor.kill()


@pytest.mark.parametrize("app", ["wordcount", "copy"])
def test_restart_on_the_same_folder(three_processors, app):
    traffic, a, b, c = three_processors(app)
    kill_in_transaction(traffic, b)
    again = traffic.job.start("b")
    traffic.job.wait_until_shared(6, a, again, c)
    traffic.wait_for_output()
    traffic.finish()


def test_restart_with_the_state_folder_deleted(three_processors):
    traffic, a, b, c = three_processors("wordcount")
    kill_in_transaction(traffic, b)
    assert list(b.state_folder.glob("*/*/task-*/*"))
    shutil.rmtree(b.state_folder)
    again = traffic.job.start("b")
    traffic.job.wait_until_shared(6, a, again, c)
    traffic.wait_for_output()
    traffic.finish()


@pytest.mark.tsan
def test_survivors_take_over(three_processors):
    traffic, a, b, c = three_processors("wordcount")
    kill_in_transaction(traffic, a)
    traffic.job.wait_until_shared(6, b, c)
    traffic.wait_for_output()
    traffic.finish()
