import gzip
import subprocess
import sys

import emcee
import numpy as np
import pytest
from loaded import column, contents, ln_likelihood, names, total

from sddr_chains import Refusal
from sddr_chains.loaders import read_run


def sample(backend=None, steps=300, stop=None):
    sampler = emcee.EnsembleSampler(
        12, 2, lambda p: ln_likelihood(*p.T), backend=backend, vectorize=True
    )
    start = emcee.State(
        np.random.default_rng(0).normal(size=(12, 2)),
        random_state=np.random.RandomState(0).get_state(),
    )
    for _ in sampler.sample(start, iterations=steps):
        if sampler.iteration == stop:
            break
    return sampler


def test_file_backend_and_sampler_agree_after_an_early_stop(tmp_path):
    sampler = sample(emcee.backends.HDFBackend(tmp_path / "run.h5", name="my/run"), stop=20)
    (tmp_path / "packed.gz").write_bytes(gzip.compress((tmp_path / "run.h5").read_bytes()))
    for source in (sampler, sampler.backend, tmp_path / "run.h5", tmp_path / "packed.gz"):
        run = read_run(source, names=["x", "y"])
        assert (run.kind, run.walkers) == ("ensemble", 12)
        assert np.array_equal(column(run, "y"), sampler.get_chain(flat=True)[:, 1])
        assert np.array_equal(total(run, run.log_posterior), sampler.get_log_prob(flat=True))


def test_several_groups_need_a_choice(tmp_path):
    for name, steps in (("short", 3), ("long", 5)):
        sample(emcee.backends.HDFBackend(tmp_path / "run.h5", name=name), steps)
    with pytest.raises(Refusal, match=r"--group.*long, short"):
        read_run(tmp_path)
    assert len(read_run(tmp_path, group="long").tables[0]) == 60


def test_names_are_asked_for_and_counted():
    assert "--names" in read_run(sample(steps=5)).notes[0]
    assert names(read_run(emcee_with_names())) == ["a", "b"]
    with pytest.raises(Refusal, match="3 names were given"):
        read_run(sample(steps=5), names=["a", "b", "c"])


def emcee_with_names():
    sampler = emcee.EnsembleSampler(8, 2, lambda p: -(p["a"] ** 2), parameter_names=["a", "b"])
    sampler.run_mcmc(np.random.default_rng(0).normal(size=(8, 2)), 3)
    return sampler


def test_empty_and_truncated_files(tmp_path):
    emcee.backends.HDFBackend(tmp_path / "run.h5").reset(8, 2)
    with pytest.raises(Refusal, match=r"run\.h5 holds no samples"):
        read_run(tmp_path)
    (tmp_path / "run.h5").write_bytes((tmp_path / "run.h5").read_bytes()[:2000])
    with pytest.raises(Refusal, match=r"run\.h5"):
        read_run(tmp_path)


def test_walkers_are_found_again_in_a_flattened_chain(tmp_path):
    sampler = sample()
    np.save(tmp_path / "flat.npy", sampler.get_chain(flat=True))
    flat, whole = read_run(tmp_path), read_run(sampler.get_chain())
    assert flat.walkers == 12 and contents(flat) == contents(whole)
    assert read_run(sampler.get_chain().swapaxes(0, 1).reshape(-1, 2)).kind == "series"


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    emcee.backends.HDFBackend(tmp_path / "run.h5").reset(8, 2)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(Refusal, match=r"sddr-chains\[hdf5\]"):
        read_run(tmp_path / "run.h5")


def test_readers_import_no_heavy_library():
    heavy = "{'scipy', 'pandas', 'h5py', 'getdist', 'emcee'}"
    code = f"import sys, sddr_chains.loaders; print(*{heavy} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
