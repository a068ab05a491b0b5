"""What must hold whatever the input: invariances of the answer, and refusals for damage."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pytest
import yaml
from cases import metropolis, pair
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import sddr_chains as sddr


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
    )


NAMES = ("x", "y", "z")
BOX = np.array([(0, 3), (-3, 3), (-5, 5)])
TILTED = pair((0.4, 0.3), (0.3, 0.5), 0.5)


def density(x, y, z):
    """Correlated, curved, and cut off by the prior at x = 0."""
    inside = np.all((BOX[:, :1] < [x, y, z]) & (BOX[:, 1:] > [x, y, z]), axis=0)
    return TILTED(x, y) * np.exp(-2 * (z - y * y / 2) ** 2) * inside


@dataclass(frozen=True)
class Files:
    """One Metropolis run, and a way of writing it down in Cobaya's format."""

    chains: tuple  # rows of weight, -ln posterior, x, y and z
    has_log_posterior: bool
    scale: tuple = (1, 1, 1)
    offset: tuple = (0, 0, 0)
    order: tuple = (0, 1, 2)

    def converted(self, values):
        return np.asarray(values, float) * self.scale + self.offset

    def write(self, root):
        limits = np.sort(self.converted(BOX.T), axis=0).T.tolist()
        params = {NAMES[i]: {"prior": limits[i]} for i in self.order}
        info = yaml.safe_dump({"params": params, "sampler": {"mcmc": {}}}, sort_keys=False)
        root.with_suffix(".updated.yaml").write_text(info)
        kept = [0, *[1] * self.has_log_posterior, *(2 + i for i in self.order)]
        header = " ".join(("weight", "minuslogpost", *NAMES)[i] for i in kept)
        for number, rows in enumerate(self.chains, 1):
            level = rows[:, 1] + np.log(np.abs(self.scale)).sum()
            table = np.column_stack([rows[:, 0], level, self.converted(rows[:, 2:])])
            np.savetxt(root.with_suffix(f".{number}.txt"), table[:, kept], "%.17g", header=header)
        return root

    def answer(self, folder, point):
        values = dict(zip(NAMES, self.converted([point.get(n, 0) for n in NAMES]), strict=True))
        at = {NAMES[i]: values[NAMES[i]] for i in self.order if NAMES[i] in point}
        return sddr.savage_dickey(self.write(folder / "run"), at)


def with_multiplicities(path, levels):
    starts = np.flatnonzero(np.diff(levels, prepend=np.inf))
    return np.column_stack([np.diff(starts, append=len(levels)), -levels[starts], path[starts]])


@pytest.fixture(scope="module")
def chains():
    paths, levels = metropolis(
        density, (0.4, 0.3, 0), (0.3, 0.5, 0.5), 2500, np.random.default_rng(0)
    )
    return tuple(map(with_multiplicities, paths, levels))


@pytest.fixture(scope="module", params=[False, True], ids=["positions", "log-posterior"])
def assert_unchanged(request, chains, tmp_path_factory):
    """Checks one of the points against the plainly written run's answer."""
    files, folder = Files(chains, request.param), tmp_path_factory.mktemp("run")
    plain = [files.answer(folder, point) for point in POINTS]
    assert (plain[0].error < 0.01) == request.param

    def check(index, **changes):
        result, expected = replace(files, **changes).answer(folder, POINTS[index]), plain[index]
        assert result.status == expected.status
        assert (
            abs(result.estimate.value - expected.estimate.value)
            < TOLERANCE * expected.estimate.error
        )
        assert result.estimate.error == pytest.approx(expected.estimate.error, rel=TOLERANCE)

    return check


POINTS = [{"y": 0}, {"x": 0}, {"x": 0.2, "y": -0.3}, {"y": 2.6}]  # the last is in a far tail
TOLERANCE = 0.01  # of the error bar
points = st.sampled_from(range(len(POINTS)))


def triples(values):
    return st.tuples(values, values, values)


@examples(5)
@given(points, triples(st.floats(-12, 12)), triples(st.floats(-1000, 1000)))
def test_units_do_not_matter(assert_unchanged, point, decades, origin):
    scale = 10.0 ** np.array(decades)
    assert_unchanged(point, scale=scale, offset=scale * origin)


@examples(5)
@given(points, st.permutations(range(3)))
def test_column_order_does_not_matter(assert_unchanged, point, order):
    assert_unchanged(point, order=order)


@examples(5)
@given(points, st.permutations(range(4)))
def test_file_order_does_not_matter(assert_unchanged, chains, point, order):
    assert_unchanged(point, chains=[chains[i] for i in order])


@examples(5)
@given(points, st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_multiplicities_may_be_written_out(assert_unchanged, chains, point, which):
    def written_out(rows):
        return np.repeat(
            np.column_stack([np.ones(len(rows)), rows[:, 1:]]), rows[:, 0].astype(int), 0
        )

    mixed = [written_out(rows) if out else rows for rows, out in zip(chains, which, strict=True)]
    assert_unchanged(point, chains=mixed)


SIDECARS = {
    "cobaya": {
        "run.updated.yaml": """\
params:
  x: {prior: {min: 0, max: 3}, latex: x_1}
  y: {prior: {dist: truncnorm, loc: 0, scale: 50, min: -3, max: 3}, periodic: false}
  z: {prior: [-5, 5]}
  k: 2.0
  s: {derived: 'lambda x, k: k * x'}
prior: {edge: 'lambda x, y: np.log(x + y < 5)'}
theory: {camb: {extra_args: {dark_energy_model: ppf}}}
sampler: {mcmc: {temperature: 1}}
"""
    },
    "cosmomc": {
        "run.paramnames": "x  x_1\ny  y\nz  z\n",
        "run.ranges": "x 0 3\ny -3 3\nz -5 N\n",
        "run.inputparams": "param[x] = 1 0 3 1 1\nparam[y] = 0 -3 3 1 1\nparam[z] = 0 -5 5 1 1\n"
        "prior[y] = 0 50\nlinear_combination[s] = x y\nlinear_combination_weights[s] = 1 1\n"
        "prior[s] = 0 50\ntemperature = 1\n",
        "run.properties.ini": "burn_removed = T\nsampler = mcmc\n",
    },
    "cosmosis": {},
    "table": {},
}
COSMOSIS = """\
#a--x\ta--y\ta--z\tpost
#sampler=metropolis
#n_varied=3
## START_OF_PARAMS_INI
## [runtime]
## sampler = metropolis
## END_OF_PARAMS_INI
## START_OF_VALUES_INI
## [a]
## x = 0 1 3
## y = -3 0 3
## z = -5 0 5
## END_OF_VALUES_INI
## START_OF_PRIORS_INI
## [a]
## y = gaussian 0 50
## END_OF_PRIORS_INI"""


@pytest.fixture(scope="module", params=SIDECARS)
def sound(request, tmp_path_factory):
    """A folder with one small run, and the options that give an answer from it."""
    folder, kind, rng = tmp_path_factory.mktemp("sound"), request.param, np.random.default_rng(0)
    x = rng.normal([1.5, 0, 0], 0.3, (300, 3))
    level = -0.5 * np.sum(((x - [1.5, 0, 0]) / 0.3) ** 2, axis=1)
    weighted = np.column_stack([rng.integers(1, 4, len(x)), -level, x])
    name, header, rows, delimiter = {
        "cobaya": ("run.1.txt", "# weight minuslogpost x y z", weighted, " "),
        "cosmomc": ("run_1.txt", "", weighted, " "),
        "cosmosis": ("run.txt", COSMOSIS, np.column_stack([x, level]), "\t"),
        "table": ("run.csv", "weight,minuslogpost,x,y,z", weighted, ","),
    }[kind]
    np.savetxt(folder / name, rows, "%.6g", delimiter, header=header, comments="")
    for name, text in SIDECARS[kind].items():
        (folder / name).write_text(text)
    options = {"priors": {"y": (-3, 3)}} if kind == "table" else {}
    assert sddr.savage_dickey(folder, {"y": 0}, **options).status == "estimate"
    return folder, options


JUNK = ["", "nan", "inf", "-inf", "1e308", "1e-320", "9e99", "-1", "null"]
JUNK += "0Nxy[]{}():,=#'*&-!`é \n\t\0"
edits = st.lists(
    st.tuples(st.integers(0, 10**6), st.integers(0, 6), st.sampled_from(JUNK)),
    min_size=1,
    max_size=2,
)


def damaged(text, edits, reach):
    """The text with a few characters replaced, somewhere in its first `reach`."""
    for place, length, junk in edits:
        start = place % max(min(len(text), reach), 1)
        text = text[:start] + junk + text[start + length :]
    return text


def assert_answers_or_refuses(test, *args, **options):
    with suppress(sddr.Refusal):
        result = test(*args, **options)
        assert np.isfinite([result.estimate.value, result.estimate.error]).all()
        assert sddr.Result.from_dict(result.to_dict()).estimate == result.estimate


@examples(35)
@given(st.integers(0, 9), edits, st.sampled_from([400, 10**6]))
def test_a_damaged_file_gives_an_answer_or_a_refusal(sound, tmp_path_factory, which, edits, reach):
    folder = shutil.copytree(sound[0], tmp_path_factory.mktemp("damaged"), dirs_exist_ok=True)
    files = sorted(folder.iterdir())
    file = files[which % len(files)]
    file.write_text(damaged(file.read_text(), edits, reach), encoding="utf-8")
    assert_answers_or_refuses(sddr.savage_dickey, folder, {"y": 0}, **sound[1])


ASKED = {
    "0.5 * x + y**1": lambda chain, text: sddr.savage_dickey(chain, {text: 0.5}),
    "0.1 < abs(y) < 1.0 or x > 1": sddr.region,
    "x + 1.0 * y < 5.0": lambda chain, text: sddr.savage_dickey(chain, {"y": 0}, cuts=text),
    "normal(0.1, 2.0, low=-3.0)": lambda chain, text: sddr.savage_dickey(
        chain, {"y": 0}, new_priors={"y": text}
    ),
    "uniform(0.0, 2.0)": lambda chain, text: sddr.savage_dickey(
        chain, {"y": 0}, base_priors={"x": text}
    ),
}


@pytest.fixture(scope="module")
def small(chains, tmp_path_factory):
    return sddr.load(Files(chains[:2], False).write(tmp_path_factory.mktemp("small") / "run"))


@pytest.mark.parametrize("text", ASKED)
@examples(30)
@given(edits)
def test_a_damaged_expression_gives_an_answer_or_a_refusal(small, text, edits):
    assert_answers_or_refuses(ASKED[text], small, damaged(text, edits[:1], len(text)))
