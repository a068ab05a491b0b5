import getdist
import numpy as np
import pytest
from loaded import column, contents, names, parameter, total, weights, write_rows
from scipy import stats

from sddr_chains import Refusal
from sddr_chains.loaders import read_run

RNG = np.random.default_rng(0)
CHAINS = [RNG.uniform(size=(rows, 3)) for rows in (50, 70)]
COUNTS = [RNG.integers(1, 5, len(chain)) for chain in CHAINS]
MINUS_LOGS = [chain[:, 0] ** 2 for chain in CHAINS]
INPUTS = """
temperature = 2
H0_min = 20
H0_prior =
param[w] = -1 -3 1 0.1 0.1
param[cal] = 1 0 1.1 0.1 0.1
param[lost] = 0 -1 1 0.1 0.1
param[wa] = 0.5 -3 2 0.1 0
param[nnu] = 3.046
prior[w] =
prior[cal] = 1 0.25
prior[nnu] = 3 1
linear_combination[SZ] = cal lost
linear_combination_weights[SZ] = 1 1.6
prior[SZ] = 9.5 3
"""


def samples(**options):
    return getdist.MCSamples(
        samples=CHAINS,
        weights=COUNTS,
        loglikes=MINUS_LOGS,
        names=["w", "cal", "H0*"],
        labels=["w_0", "y", "H_0"],
        ranges={"w": (-3, 1), "cal": (0, None), "fixed": (2, 2)},
        **options,
    )


@pytest.fixture
def root(tmp_path):
    for number, columns in zip((1, 12), zip(COUNTS, MINUS_LOGS, CHAINS, strict=True), strict=True):
        write_rows(tmp_path / f"run_{number}.txt", *columns, number="%.17g")
    samples().saveTextMetadata(str(tmp_path / "run"))
    return tmp_path / "run"


def test_text_and_object_agree_and_ranges_make_no_prior(root):
    for run in read_run(root), read_run(samples()):
        assert [len(table) for table in run.tables] == [50, 70]
        assert np.array_equal(column(run, "cal"), np.vstack(CHAINS)[:, 1])
        assert np.array_equal(total(run, run.log_posterior), -np.hstack(MINUS_LOGS))
        assert np.allclose(weights(run), np.hstack(COUNTS) / np.hstack(COUNTS).sum())
        assert names(run, derived=True) == ["H0"] and run.fixed == {"fixed": 2}
        w, cal, _ = run.parameters
        assert (w.label, w.low, w.high, cal.high) == ("w_0", -3, 1, np.inf)
        assert not run.prior.marginals


def test_inputparams(root):
    root.with_suffix(".inputparams").write_text(INPUTS)
    run = read_run(root)
    assert str(run.prior.marginals["w"]) == "uniform(-3, 1)"
    assert run.prior.marginals["cal"].logpdf(0.9) == pytest.approx(
        stats.truncnorm(-4, 0.4, 1, 0.25).logpdf(0.9)
    )
    (combination,) = run.prior.factors
    assert combination.log({"cal": 1.0, "lost": 2.0}) == pytest.approx(-0.5 * (5.3 / 3) ** 2)
    assert run.dropped == ("lost",) and parameter(run, "H0").low == 20
    assert list(map(str, run.theory_cuts)) == ["w + 0.5 < 0"]
    peer = samples()
    peer.cool(2)
    assert np.allclose(weights(run), peer.weights / peer.weights.sum())
    assert np.allclose(total(run, run.log_posterior), -peer.loglikes)


def test_properties_of_an_export(tmp_path):
    samples(ignore_rows=0.2, temperature=2).saveAsText(str(tmp_path / "out"))
    run = read_run(tmp_path / "out.txt")
    assert run.burn_in_removed and run.log_posterior == {1: -2}


def test_a_column_of_zeros_is_no_log_posterior(tmp_path):
    getdist.MCSamples(samples=CHAINS[0], names=list("abc")).saveAsText(str(tmp_path / "out"))
    assert read_run(tmp_path).log_posterior is None


def test_siblings_stay_apart(root):
    expected = contents(read_run(root))
    for sibling, chain in (("run_post_BAO", "run_post_BAO_1.txt"), ("run_10", "run_10.txt")):
        write_rows(root.parent / chain, np.ones((9, 3)))
        (root.parent / f"{sibling}.paramnames").write_text("other\n")
        assert names(read_run(root.parent / chain)) == ["other"]
    assert contents(read_run(root)) == contents(read_run(f"{root}_12.txt")) == expected


def test_two_sets_of_chains_need_a_choice(root):
    write_rows(root.with_suffix(".txt"), np.ones((9, 5)))
    with pytest.raises(Refusal, match=r"run\.txt, .*run_1\.txt"):
        read_run(root)
    assert len(read_run(f"{root}_1.txt").tables) == 2


def test_missing_or_wrong_names(root):
    root.with_suffix(".paramnames").write_text("a\nb\n")
    with pytest.raises(Refusal, match="names 2 parameters, but the samples have 3"):
        read_run(root)
    for ending in (".paramnames", ".ranges"):
        root.with_suffix(ending).unlink()
    with pytest.raises(Refusal, match=r"run\.paramnames is missing.*--names"):
        read_run(root)
    assert np.array_equal(column(read_run(root, names="a,b,c"), "a"), np.vstack(CHAINS)[:, 0])


def test_nothing_found_says_what_was_sought(tmp_path):
    (tmp_path / "notes.md").write_text("nothing")
    for path in (tmp_path, tmp_path / "notes.md"):
        with pytest.raises(Refusal, match=r"(?s)Looked for.*updated\.yaml.*paramnames"):
            read_run(path)
    with pytest.raises(Refusal, match="no file, folder or chain root"):
        read_run(tmp_path / "absent" / "run")
