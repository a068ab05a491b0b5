import arviz
import emcee
import numpy as np
import pytest
import xarray
from loaded import column, contents, ln_likelihood, names, total

from sddr_chains import Refusal
from sddr_chains.common.errors import doubts_among
from sddr_chains.loaders import read_run

RNG = np.random.default_rng(0)
MU, THETA, LP = RNG.normal(size=(3, 40)), RNG.normal(size=(3, 40, 2)), RNG.normal(size=(3, 40))


def from_dict(groups, **options):
    """ArviZ 0.x takes the groups as keywords, and 1.x as one dictionary."""
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **options)
    return arviz.from_dict(groups, **options)


def inference_data(**stats):
    groups = {
        "posterior": {"mu": MU, "theta": THETA},
        "prior": {"mu": MU[:1] + 9},
        "sample_stats": {"lp": LP, **stats},
    }
    return from_dict(groups, coords={"school": ["a", "b"]}, dims={"theta": ["school"]})


def test_object_tree_and_file_agree_whatever_the_order_of_dimensions(tmp_path):
    data = inference_data()
    groups = {name: data[name] for name in ("posterior", "prior", "sample_stats")}
    groups = {name: xarray.Dataset(group.data_vars) for name, group in groups.items()}
    groups["posterior"] = groups["posterior"].transpose("school", "draw", "chain")
    data.to_netcdf(tmp_path / "run.nc")
    tree = xarray.DataTree.from_dict(groups)
    tree.to_netcdf(tmp_path / "tree.nc", engine="h5netcdf")
    for source in (data, tree, *tmp_path.iterdir()):
        run = read_run(source)
        assert names(run) == ["mu", "theta[a]", "theta[b]"] and len(run.tables) == 3
        assert np.array_equal(column(run, "theta[b]"), THETA[..., 1].ravel())
        assert np.array_equal(total(run, run.log_posterior), LP.ravel())
        assert np.array_equal(column(read_run(source, prior_draws=True), "mu"), MU[0] + 9)
    assert np.array_equal(column(read_run(data.posterior), "mu"), MU.ravel())


def test_a_hamiltonian_samplers_lp_is_used_only_on_request():
    data = inference_data(diverging=LP > 9)
    assert read_run(data).log_posterior is None
    assert contents(read_run(data, log_posterior="lp")) == contents(read_run(inference_data()))


def test_divergences_are_flagged_and_doubted(tmp_path):
    data = inference_data(diverging=LP > 1)
    data.to_netcdf(tmp_path / "run.nc")
    for run in map(read_run, (data, tmp_path / "run.nc")):
        assert names(run) == ["mu", "theta[a]", "theta[b]", "lp"]
        assert np.array_equal(total(run, {run.divergent: 1}), LP.ravel() > 1)
        assert f"{np.sum(LP > 1)} of the 120 draws diverged" in doubts_among(run.notes)[0]
    clean = inference_data(diverging=LP > 9)
    assert not doubts_among(read_run(clean).notes) and doubts_among(read_run([clean, data]).notes)


def test_chains_from_emcee_are_walkers():
    sampler = emcee.EnsembleSampler(8, 2, lambda p: ln_likelihood(*p))
    sampler.run_mcmc(RNG.normal(size=(8, 2)), 20)
    converted = read_run(arviz.from_emcee(sampler, var_names=["x", "y"]))
    assert contents(converted) == contents(read_run(sampler, names=["x", "y"]))


def test_prior_draws_alone_are_not_a_posterior(tmp_path):
    data = from_dict({"prior": {"mu": MU}})
    data.to_netcdf(tmp_path / "prior.nc")
    for source in (data, tmp_path / "prior.nc"):
        with pytest.raises(Refusal, match="no posterior group"):
            read_run(source)
