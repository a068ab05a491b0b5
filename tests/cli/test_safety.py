"""No chain is lost, and the command ends cleanly."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from toy_runs import W, write_run

import sddr_chains as sddr
from sddr_chains.cli import main

TEST = ["--at", "w=-1", "--method", "smooth", "--jobs", "1"]
COMMAND = [sys.executable, "-m", "sddr_chains"]


@pytest.mark.parametrize("prior", [["--prior", "w=uniform(-3,1)"], []], ids=["answered", "failed"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(("option", "name"), [("--output", "t.tex"), ("--plot", "t.pdf")])
def test_a_chain_is_not_overwritten_under_any_name(tmp_path, prior, link, option, name):
    run = tmp_path / "run.csv"
    np.savetxt(run, np.random.default_rng(0).normal(-1, 0.1, 500), header="w")
    before = run.read_bytes()
    if link:
        link(run, tmp_path / name)
    output = [option, str(tmp_path / name)] if link else ["--output", str(run)]
    assert main(["table", str(run), *TEST, *prior, *output]) == 2
    assert run.read_bytes() == before


def test_unread_files_of_the_run_are_kept_but_our_own_output_is_renewed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run", w=W)
    (tmp_path / "run.minimum.txt").write_text("1 2 3\n")
    result = sddr.savage_dickey("run", {"w": -1}, method="smooth")
    monkeypatch.chdir(tmp_path.parent)
    for answer in (result, sddr.table([result])):
        for name in ("run.1.txt", "run.minimum.txt"):
            with pytest.raises(sddr.Refusal, match="would destroy"):
                answer.save(tmp_path / name)
        answer.save(tmp_path / "run.json")
        answer.save(tmp_path / "run.json")
    saved = str(tmp_path / "run.json")
    assert main(["table", saved, "--output", saved]) == 2


def test_a_closed_standard_output_gives_no_traceback():
    command = [*COMMAND, "info", str(sddr.demo.ROOT)]
    done = subprocess.run(command, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_workers_end_with_a_terminated_command():
    runs = [str(sddr.demo.ROOT)] * 200
    command = subprocess.Popen([*COMMAND, "table", *runs, "--at", "w=-1", "--jobs", "2"])
    parent = psutil.Process(command.pid)
    while sum("Loky" in " ".join(child.cmdline()) for child in parent.children()) < 2:
        assert command.poll() is None
        time.sleep(0.05)
    workers = [child for child in parent.children() if "Loky" in " ".join(child.cmdline())]
    command.send_signal(signal.SIGTERM)
    command.wait()
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
