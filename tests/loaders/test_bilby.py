import json

import bilby
import numpy as np
import pandas
import pytest
from bilby.core import prior as shapes
from loaded import (
    CENTRE,
    SIGMA,
    check_answer,
    column,
    contents,
    ln_likelihood,
    mean,
    names,
    parameter,
    total,
)
from scipy import stats

import sddr_chains as sddr
from sddr_chains import Estimate
from sddr_chains.loaders import read_run
from sddr_chains.loaders.formats.bilby_priors import entries_of, prior_of


class Toy(bilby.Likelihood):
    def log_likelihood(self, parameters=None):
        return ln_likelihood(parameters["x"], parameters["y"])


def sample(folder, sampler, **options):
    bilby.core.utils.random.seed(0)
    priors = {
        "x": shapes.Uniform(-2, 2, latex_label="$x_0$", boundary="periodic"),
        "y": shapes.Gaussian(0, 2),
        "k": 3.0,
    }
    return bilby.run_sampler(Toy(), priors, sampler=sampler, outdir=folder, save=False, **options)


def saved(result, folder):
    for extension, gzip in (("json", False), ("json", True), ("hdf5", False)):
        result.save_to_file(outdir=folder, extension=extension, gzip=gzip, overwrite=True)
    return [result, *folder.glob("*_result.*")]


def test_nested_result_in_each_form(tmp_path):
    np.random.seed(0)  # noqa: NPY002 (UltraNest draws from the global generator)
    result = sample(
        tmp_path, "ultranest", nlive=100, show_status=False, viz_callback=False, min_ess=0
    )
    result.posterior["note"] = "x" * 1000  # a long file, whose list of parameters comes late
    runs = list(map(read_run, saved(result, tmp_path)))
    assert len(runs) == 4 and all(contents(run) == contents(runs[0]) for run in runs)
    run = runs[-1]
    assert run.kind == "nested" and mean(run, "x") == pytest.approx(CENTRE, abs=0.1)
    assert run.prior.lines() == ("x ~ uniform(-2, 2)", "y ~ normal(0, 2)")
    assert run.ln_evidence == Estimate(result.log_evidence, result.log_evidence_err, "sampler")
    assert parameter(run, "x").periodic and parameter(run, "x").label == "x_0"
    assert run.fixed == {"k": 3.0}
    check_answer(run)

    result.posterior["sum"] = result.posterior.x + result.posterior.y
    run = read_run(result)
    assert run.kind == "independent" and names(run, derived=True) == ["sum"]
    x, y = column(run, "x"), column(run, "y")
    expected = ln_likelihood(x, y) + stats.norm.logpdf(y, 0, 2) - np.log(4)
    assert np.allclose(total(run, run.log_posterior), expected)
    check_answer(run)


def test_emcee_result_has_each_log_beside_its_point(tmp_path):
    result = sample(tmp_path, "emcee", nwalkers=8, nsteps=40, nburn=10, verbose=False)
    run = read_run(result)
    assert (run.kind, run.walkers) == ("ensemble", 8)
    assert np.array_equal(column(run, "x"), result.walkers[:, 10:, 0].T.ravel())
    expected = ln_likelihood(column(run, "x"), column(run, "y"))
    assert np.allclose(total(run, run.log_likelihood), expected)


def parsed(priors):
    entries = entries_of({name: json.loads(prior.to_json()) for name, prior in priors.items()})
    return prior_of(entries, list(priors), {})


@pytest.mark.parametrize(
    "shape",
    [
        *(shapes.PowerLaw(alpha, 0.5, 4) for alpha in (-2.5, -1, -0.5, 2)),
        shapes.LogUniform(0.1, 5),
        shapes.Normal(1, 2),
        shapes.TruncatedNormal(1, 2, 0, 3),
        shapes.HalfNormal(2),
        shapes.LogNormal(0.5, 2),
        shapes.Exponential(2),
        shapes.Cosine(minimum=-1),
        shapes.Sine(maximum=2),
        shapes.StudentT(3, 1, 2),
        shapes.Beta(2, 3, -1, 4),
        shapes.Logistic(1, 2),
        shapes.Lorentzian(1, 2),
        shapes.Gamma(2, 3),
        shapes.ChiSquared(3),
        shapes.Triangular(1, 0, 4),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_priors_match_bilbys_own(shape):
    x = shape.rescale(np.array([0.1, 0.5, 0.9]))
    assert np.allclose(parsed({"x": shape}).marginals["x"].cdf(x), [0.1, 0.5, 0.9])
    from_text = prior_of(entries_of({"x": repr(shape)}), ["x"], {})
    assert from_text == parsed({"x": shape})


def test_joint_priors_constraints_and_unknown_classes():
    covariance = np.array([[1, 0.8], [0.8, 4]])
    joint = shapes.MultivariateGaussianDist(["a", "b"], mus=[1, -2], covs=covariance)
    prior = parsed({name: shapes.MultivariateGaussian(joint, name) for name in "ab"})
    points = np.random.default_rng(0).normal(size=(5, 2))
    exact = stats.multivariate_normal([1, -2], covariance).logpdf(points)
    assert np.ptp(prior.log(dict(zip("ab", points.T, strict=True))) - exact) < 1e-9

    prior = parsed({"m": shapes.Constraint(1, 2), "f": shapes.FermiDirac(1, mu=2)})
    assert not prior.marginals
    assert prior.factors[0].log_density is None


def test_a_tabulated_prior_is_bilbys_density_or_what_its_nested_samplers_draw():
    shape = shapes.Interped(np.array([0.0, 1, 2, 3]), np.array([0.0, 2, 1, 1]))
    entries = entries_of({"x": json.loads(shape.to_json(), object_hook=unwrapped)})
    x, q = np.linspace(0.1, 2.9, 9), np.linspace(0.05, 0.95, 9)
    smooth = prior_of(entries, ["x"], {}).marginals["x"]
    assert np.allclose(smooth.logpdf(x), shape.ln_prob(x))
    assert np.allclose(smooth.cdf(smooth.ppf(q)), q)
    assert smooth.truncated(2, 3).logpdf(2.5) == pytest.approx(0)
    stepped = prior_of(entries, ["x"], {}, nested=True).marginals["x"]
    assert np.allclose(stepped.ppf(q), shape.rescale(q))


def unwrapped(item):
    return item["content"] if "__array__" in item else item


def drawn(priors=(), keep=None, **derived):
    """Exact draws of the toy posterior as a result, with columns that are functions of x and y."""
    x, y = np.random.default_rng(0).normal([[CENTRE], [0]], SIGMA, (2, 3000))
    frame = pandas.DataFrame({"x": x, "y": y, "log_likelihood": ln_likelihood(x, y)})
    frame = frame.assign(log_prior=0.0, **{name: f(x, y) for name, f in derived.items()})
    box = {name: shapes.Uniform(-2, 2) for name in "xy"}
    return bilby.result.Result(
        sampler="dynesty",
        search_parameter_keys=["x", "y"],
        priors=shapes.PriorDict(box | dict(priors)),
        posterior=frame if keep is None else frame[keep(x, y)],
        meta_data={},
    )


def test_a_constraint_on_a_saved_column_is_part_of_the_prior():
    priors = {"z": shapes.Constraint(-1.9, 1.9)}
    result = drawn(priors, keep=lambda x, y: abs(x - y) < 1.9, z=lambda x, y: x - y)
    answer = sddr.savage_dickey(result, {"x": 0})
    prior_at_zero = 3.8 / (16 - 2.1**2)
    exact = stats.norm.logpdf(0, CENTRE, SIGMA) - np.log(prior_at_zero)
    assert abs(answer.ln_b01 - exact) < 3 * answer.error < 0.2


@pytest.mark.parametrize(
    "formula",
    [lambda x, y: x * y, lambda x, y: -2 * x / y, np.hypot, lambda x, y: 1 + x - y**2],
)
def test_a_constraints_formula_is_recovered(formula):
    run = read_run(drawn({"z": shapes.Constraint(-1e9, 1e9)}, z=formula))
    far = {"x": np.array([-1.9, 1.5]), "y": np.array([1.8, 1.7])}
    assert np.allclose(parameter(run, "z").expression.evaluate(far), formula(*far.values()))


def test_a_constraint_whose_formula_is_unknown_is_not_ignored():
    result = drawn({"z": shapes.Constraint(-2, 2)}, z=lambda x, y: np.sin(5 * x) * y)
    with pytest.raises(sddr.Refusal, match="'z'"):
        sddr.savage_dickey(result, {"x": 0})


def test_a_marginalised_parameter_keeps_its_prior():
    restored = np.random.default_rng(1).uniform(0, 5, 3000)
    result = drawn({"phase": shapes.Uniform(0, 5)}, phase=lambda x, y: restored)
    answer = sddr.savage_dickey(result, {"phase": 2})
    assert abs(answer.ln_b01) < 3 * answer.error < 0.4


def test_only_the_posterior_counts_after_reweighting_or_under_an_unknown_prior(tmp_path):
    result = drawn()
    result.nested_samples = result.posterior.assign(weights=1 / 3000)
    assert read_run(result).kind == "nested"
    result.priors["y"] = shapes.FermiDirac(1, mu=2)
    assert read_run(result).log_posterior
    result.priors["y"] = shapes.Uniform(-2, 2)
    new = shapes.PriorDict({"x": shapes.Uniform(-2, 2), "y": shapes.Normal(0, 2)})
    result = bilby.result.reweight(result, new_prior=new)
    for run in map(read_run, saved(result, tmp_path)):
        assert len(run.tables[0]) == len(result.posterior) < 3000
