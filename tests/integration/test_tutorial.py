"""Follows docs/tutorial.md against an installed weir: writes its files and runs its commands."""
import os
import re
import subprocess

from harness import ROOT
from harness.job import WEIR
from harness.process import DIE_WITH_PARENT

TEXT = (ROOT / "docs/tutorial.md").read_text()
FILES = dict(re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```", TEXT, re.M | re.S))
# The last command needs a cluster at the usual ports.
BEGIN, BUILD, _ = re.findall(r"^```sh\n(.*?)^```", TEXT, re.M | re.S)
[(TRY, RESULTS)] = re.findall(r"^```console\n\$ (.*?)\n(.*?)^```", TEXT, re.M | re.S)
BUILD_SECONDS = 600


def shell(script, folder, prefix):
    env = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
           "CMAKE_PREFIX_PATH": str(prefix), "CFLAGS": "-Wall -Wextra -Werror",
           "CTEST_OUTPUT_ON_FAILURE": "1"}
    result = subprocess.run([*DIE_WITH_PARENT, "bash", "-eo", "pipefail", "-c", script], cwd=folder,
                            env=env, capture_output=True, text=True, timeout=BUILD_SECONDS)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_tutorial(tmp_path):
    prefix, project = tmp_path / "installed", tmp_path / "myjob"
    subprocess.run(["cmake", "--install", WEIR.parent, "--prefix", prefix], check=True)
    shell(BEGIN, tmp_path, prefix)
    assert {"myjob.c", "myjob_test.c", "myjob.properties"} <= FILES.keys()
    for name, text in FILES.items():
        (project / name).write_text(text)
    assert "100% tests passed" in shell(BUILD, project, prefix)
    assert shell(TRY, project, prefix) == RESULTS
