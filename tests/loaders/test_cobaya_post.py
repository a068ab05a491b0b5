import shutil

import cobaya
import numpy as np
import pytest
import yaml
from loaded import column, weights

from sddr_chains import Refusal
from sddr_chains.loaders import read_run

CUT = {"prior": {"cut": "lambda x, y: 0 if x + y < 0.4 else -np.inf"}}
NARROW = {"params": {"x": {"prior": {"min": 0, "max": 1}}}}
MORE = {"likelihood": {"more": "lambda x: -20 * x**2"}}


def settings(**mcmc):
    return {
        "params": {name: {"prior": [-2, 2], "ref": 0.1, "proposal": 0.3} for name in "xy"},
        "likelihood": {"data": "lambda x, y: -((x - 0.2) ** 2 + y**2) / 0.18"},
        "prior": {"soft": "lambda y: -y**2"},
        "sampler": {"mcmc": {"max_samples": 400, "seed": 1, "measure_speeds": False, **mcmc}},
    }


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("post")
    cobaya.run(settings() | {"output": str(folder / "a")})
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "copy")


def post(root, **block):
    return cobaya.post({"output": str(root), "post": {"suffix": "new", **block}})


def assert_weights(run, parent, change=0):
    """They are the parent's at the same points, times the exponential of `change`."""
    old = dict(zip(column(parent, "x"), weights(parent), strict=True))
    expected = np.array([old[x] for x in column(run, "x")]) * np.exp(change)
    assert np.allclose(weights(run), expected / expected.sum(), rtol=1e-4)


@pytest.mark.parametrize("add", [CUT, NARROW], ids=["cut", "narrower"])
def test_weights_after_dropped_rows_are_rebuilt_or_refused(folder, add):
    result = post(folder / "a", skip=0.1, add=add)
    for source in (folder / "a.post.new", result, result[1]):
        run = read_run(source)
        assert_weights(run, read_run(folder / "a"))
        assert str(folder / "a.1.txt") in run.files
    (folder / "a.1.txt").unlink()
    for source in (folder / "a.post.new", result, result[1].products(), result[1].samples()):
        with pytest.raises(Refusal, match="when post-processing drops rows"):
            read_run(source)


def test_a_post_run_of_a_post_run_is_mended_through_both(folder):
    post(folder / "a", add=CUT)
    post(folder / "a.post.new", add=MORE)
    run = read_run(folder / "a.post.new.post.new")
    assert_weights(run, read_run(folder / "a"), -20 * column(run, "x") ** 2)


def test_a_hot_parent_is_cooled_for_the_rebuilding(tmp_path):
    cobaya.run(settings(temperature=2, max_samples=200) | {"output": str(tmp_path / "a")})
    post(tmp_path / "a", add=CUT)
    assert_weights(read_run(tmp_path / "a.post.new"), read_run(tmp_path / "a"))


def test_a_thinned_run_is_rebuilt_without_favouring_heavy_rows(folder):
    post(folder / "a", thin=2, add=CUT)
    run, stored = read_run(folder / "a.post.new"), np.loadtxt(folder / "a.1.txt")
    counts = stored[np.isin(stored[:, 2], column(run, "x")), 0]
    assert np.allclose(weights(run) / weights(run).min(), np.maximum(counts / 2, 1))


@pytest.mark.parametrize(
    "block",
    [{"add": MORE}, {"add": MORE, "thin": 3}, {"add": MORE, "remove": {"prior": ["soft"]}}],
    ids=["added", "thinned", "replaced"],
)
def test_sound_weights_are_left_alone(folder, block):
    post(folder / "a", **block)
    stored = np.loadtxt(folder / "a.post.new.1.txt")[:, 0]
    with_parent = read_run(folder / "a.post.new")
    (folder / "a.1.txt").unlink()
    for run in (with_parent, read_run(folder / "a.post.new")):
        assert np.array_equal(weights(run), stored / stored.sum())


def test_old_versions_keep_the_changes_in_a_post_block(folder):
    added = {"prior": {"pull": "lambda x: -x**2"}, "params": {"y": {"prior": [-1.9, 1.9]}}}
    post(folder / "a", skip=0.1, add=added, remove={"prior": "soft"})
    new = read_run(folder / "a.post.new")
    (folder / "a.post.new.input.yaml").replace(folder / "a.post.new.updated.yaml")
    assert "soft" in yaml.safe_load((folder / "a.post.new.updated.yaml").read_text())["prior"]
    old = read_run(folder / "a.post.new")
    assert old.prior == new.prior and old.burn_in_removed
    assert old.prior.lines()[1:] == ("y ~ uniform(-1.9, 1.9)", "pull: ln density -x ** 2")


def test_a_post_run_made_in_memory_keeps_its_priors():
    info, sampler = cobaya.run(settings(max_samples=150))
    samples = [sampler.samples(), sampler.samples(skip_samples=10)]
    result = cobaya.post(info | {"post": {"add": MORE}}, samples)
    assert read_run(result).prior == read_run(sampler).prior
    for source in (result, result[1], result[1].products(), result[1].samples()):
        assert list(map(len, read_run(source).tables)) == [150, 140]
