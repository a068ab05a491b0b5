import gzip
import shutil

import cobaya
import getdist
import numpy as np
import pytest
import yaml
from loaded import column, contents, names, parameter, total, weights, write_rows

from sddr_chains import Estimate, Refusal
from sddr_chains.loaders import read_run

PRIORS = {
    "x": {"min": -2, "max": 2},
    "pair": [0, 3],
    "shifted": {"loc": 1, "scale": 2},
    "gauss": {"dist": "norm", "loc": 0.5, "scale": 1e-1},
    "cropped": {"dist": "truncnorm", "loc": 0.5, "scale": 0.5, "min": 0, "max": 1},
    "sigmas": {"dist": "truncnorm", "loc": 1, "scale": 2, "a": -0.1, "b": 1},
    "log": {"dist": "loguniform", "a": 0.1, "b": 10},
    "stretched": {"dist": "beta", "a": 2, "b": 3, "min": -1, "max": 4},
    "unit": {"max": 0.7},
}


def sample(root, **mcmc):
    params = {name: {"prior": prior, "proposal": 0.1} for name, prior in PRIORS.items()}
    params["unit"] |= {"periodic": True, "drop": True, "latex": r"\phi"}
    params |= {
        "k": 2.0,
        "twice": {"value": "lambda unit, k: k * unit", "derived": False},
        "sum": {"derived": "lambda x, twice: x + twice", "min": 0, "max": 0.1},
    }
    used = ", ".join(name for name in [*PRIORS, "twice", "k"] if name != "unit")
    info = {
        "params": params,
        "likelihood": {"data": f"lambda {used}: -8 * (x - 0.2) ** 2"},
        "prior": {"edge": "lambda x, twice: np.log(x + twice < 2.5)"},
        "sampler": {"mcmc": {"max_samples": 150, "seed": 1, "measure_speeds": False, **mcmc}},
        "output": str(root),
    }
    return cobaya.run(info)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("cobaya") / "run"
    return root, sample(root)


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written[0].parent, tmp_path / "copy") / "run"


def test_rows_match_getdist_and_priors_match_cobaya(root):
    run, settings = read_run(root), root.with_suffix(".updated.yaml")
    info = yaml.safe_load(settings.read_text())
    for name in ("log", "unit"):  # GetDist cannot read these priors
        info["params"][name]["prior"] = {"min": 0, "max": 10}
    settings.write_text(yaml.safe_dump(info, sort_keys=False))
    peer = getdist.loadMCSamples(str(root), no_cache=True)
    assert names(run, derived=False) == list(PRIORS)
    assert np.array_equal(column(run, "sum"), peer["sum"])
    assert np.allclose(weights(run), peer.weights / peer.norm)
    assert np.array_equal(total(run, run.log_posterior), -peer.loglikes)
    ours = sum(shape.logpdf(column(run, name)) for name, shape in run.prior.marginals.items())
    assert np.allclose(ours, total(run, run.log_prior), atol=1e-5)
    assert np.allclose(total(run, run.log_likelihood), -8 * (peer["x"] - 0.2) ** 2, atol=1e-5)


def test_formulas_reach_down_to_sampled_parameters(root):
    run = read_run(root)
    derived, (cut,) = parameter(run, "sum"), run.prior.factors
    sampled = {name: column(run, name) for name in ("x", "unit")}
    assert np.allclose(derived.expression.evaluate(sampled), column(run, "sum"), atol=1e-6)
    assert (derived.low, derived.high) == (-np.inf, np.inf)  # its min and max are plotting hints
    assert set(cut.condition.names) == {"x", "unit"} and run.fixed == {"k": 2.0}
    assert parameter(run, "unit").periodic and parameter(run, "unit").label == r"\phi"


def test_the_live_sampler_gives_the_same_run(written):
    on_disk, live = read_run(written[0]), read_run(written[1])
    assert live.prior == on_disk.prior
    assert names(read_run(written[1][1].samples()), derived=False) == list(PRIORS)
    assert np.allclose(column(live, "x"), column(on_disk, "x"), rtol=1e-6)


def test_any_file_or_the_folder_means_the_run(root):
    shutil.copy(f"{root}.updated.yaml", f"{root}.minimize.updated.yaml")
    before = sorted(root.parent.iterdir())
    expected = contents(read_run(root))
    assert all(contents(read_run(path)) == expected for path in [root.parent, *before])
    assert sorted(root.parent.iterdir()) == before


def test_compressed_renumbered_and_saved_on_windows(root):
    expected = contents(read_run(root))
    for path in list(root.parent.iterdir()):
        text = "\ufeff" + path.read_text(errors="ignore").lstrip("#").replace("\n", "\r\n")
        path.unlink()
        name = path.name.replace(".1.", ".7.").removeprefix("run.")  # as with output: folder/
        (root.parent / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    (root.parent / "2.txt").touch()
    run = read_run(root.parent)
    assert contents(run) == expected and "2.txt (empty)" in run.notes[0]


def test_a_hot_chain_is_cooled_and_its_post_processed_child_is_not(tmp_path):
    sample(tmp_path / "hot", temperature=3)
    hot, stored = read_run(tmp_path / "hot"), np.loadtxt(tmp_path / "hot.1.txt")
    cold = total(hot, hot.log_likelihood) + total(hot, hot.log_prior)
    assert np.allclose(total(hot, hot.log_posterior), cold, atol=1e-5)
    expected = stored[:, 0] * np.exp(cold * (1 - 1 / 3))
    assert np.allclose(weights(hot), expected / expected.sum(), rtol=1e-4)

    added = {"likelihood": {"more": "lambda x: -x**2"}}
    post = {"suffix": "new", "skip": 0.2, "add": added}
    cobaya.post({"output": str(tmp_path / "hot"), "post": post})
    child = read_run(tmp_path / "hot.post.new")
    assert child.burn_in_removed and child.log_weight is None and child.format == "Cobaya post"
    assert contents(read_run(tmp_path / "hot")) == contents(hot)
    with pytest.raises(Refusal, match=r"2 runs.*hot\.post\.new"):
        read_run(tmp_path)


def test_missing_settings_are_named_and_can_be_waived(root):
    root.with_suffix(".updated.yaml").unlink()
    with pytest.raises(Refusal, match=r"run\.updated\.yaml is missing.*--weights"):
        read_run(root)
    assert not read_run(root, weights="weight").prior.marginals


def fixture(folder, **blocks):
    params = {"w": {"prior": [-3, 1]}, "wa": {"prior": [-3, 2]}}
    (folder / "run.updated.yaml").write_text(yaml.safe_dump({"params": params} | blocks))
    write_rows(folder / "run.1.txt", np.full((5, 4), 0.5), header="# weight minuslogpost w wa\n")
    return folder / "run"


@pytest.mark.parametrize(
    ("theory", "cuts"),
    [
        ({"camb": {"extra_args": {"dark_energy_model": "ppf"}}}, ["w + wa < 0"]),
        ({"camb": None}, ["w + wa < 0", "w >= -1", "w + wa >= -1"]),
        ({"emulator": None}, []),
    ],
)
def test_theory_cuts_are_kept_apart_from_the_prior(tmp_path, theory, cuts):
    run = read_run(fixture(tmp_path, theory=theory))
    assert list(map(str, run.theory_cuts)) == cuts and not run.prior.factors


@pytest.mark.parametrize(
    ("arguments", "likelihood", "cuts"),
    [
        ({}, "bao.desi", ["w + wa < 1 / 3"]),
        ({}, "planck_2018_lowl.TT", ["w + wa < 0"]),
        ({"output": "mPk", "use_ppf": "no"}, "own", ["w + wa < 0", "(w + 1) * (w + wa + 1) >= 0"]),
    ],
)
def test_class_is_stricter_once_it_computes_perturbations(tmp_path, arguments, likelihood, cuts):
    theory = {"classy": {"extra_args": arguments}}
    params = {"w0_fld": {"prior": [-3, 1]}, "wa_fld": {"prior": [-3, 2]}}
    root = fixture(tmp_path, theory=theory, params=params, likelihood={likelihood: None})
    header = "# weight minuslogpost w0_fld wa_fld\n"
    write_rows(tmp_path / "run.1.txt", np.ones((5, 4)), header=header)
    assert list(map(str, read_run(root, names=["w", "wa"]).theory_cuts)) == cuts


def test_no_theory_cut_is_made_up_for_a_parameter_that_was_not_stored(tmp_path):
    params = {"w": {"prior": [-3, 1]}, "wa": {"value": "lambda w: -w", "derived": False}}
    root = fixture(tmp_path, theory={"camb": None}, params=params)
    write_rows(tmp_path / "run.1.txt", np.ones((5, 3)), header="# weight minuslogpost w\n")
    assert not read_run(root).theory_cuts


def test_polychord_through_cobaya(tmp_path):
    (tmp_path / "run.logZ").write_text("logZ: -3.5\nlogZstd: 0.2\n")
    run = read_run(fixture(tmp_path, sampler={"polychord": None}, prior={"code": True}))
    assert (run.kind, run.ln_evidence) == ("nested", Estimate(-3.5, 0.2, "sampler"))
    assert run.contour == run.log_posterior != run.log_likelihood
    assert run.prior.factors[0].names is None


def test_a_dropped_column_is_recorded(tmp_path):
    params = {name: {"prior": [-3, 1]} for name in ("w", "wa", "lost")}
    assert read_run(fixture(tmp_path, params=params)).dropped == ("lost",)


def test_a_parameter_outranks_a_lambdas_default(root):
    text = "lambda x=0, k=9, width=4: -((x - k) / width) ** 2"
    settings = root.with_suffix(".updated.yaml")
    info = yaml.safe_load(settings.read_text()) | {"prior": {"pull": text}}
    settings.write_text(yaml.safe_dump(info))
    (factor,) = read_run(root).prior.factors
    model = cobaya.get_model({key: info[key] for key in ("params", "prior", "likelihood")})
    point = dict.fromkeys(PRIORS, 0.9) | {"unit": 0.1, "shifted": 2}
    assert factor.log(point) == pytest.approx(model.logpriors(point)[1])


def test_products_are_read_as_their_samples(written):
    products = written[1][1].products()
    assert contents(read_run(products)) == contents(read_run(products["sample"]))


def test_post_processing_cannot_lift_the_parents_limits(root):
    changes = {"remove": {"prior": ["edge"]}, "add": {"params": {"x": {"prior": [-1, 5]}}}}
    cobaya.post({"output": str(root), "post": {"suffix": "wide", **changes}})
    run = read_run(f"{root}.post.wide")
    assert list(map(str, run.prior.factors)) == [str(read_run(root).prior.factors[0]), "x <= 2.0"]
