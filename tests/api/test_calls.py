"""What every public call promises: spelled-out keywords, working examples and reused fits."""

import doctest
import gc
import inspect
import weakref

import numpy as np
import pytest
from matplotlib import pyplot
from samplers import chain_of, correlated_normals

import sddr_chains as sddr
from sddr_chains.estimators import fit

PUBLIC = {name: getattr(sddr, name) for name in sddr.__all__ if name not in ("demo", "plots")}
PUBLIC |= {f"plots.{name}": getattr(sddr.plots, name) for name in sddr.plots.__all__}
PUBLIC["Chain.from_arrays"] = sddr.Chain.from_arrays
CALLS = {name: each for name, each in PUBLIC.items() if not inspect.isclass(each)}
del CALLS["plots.mark"]  # It passes any keyword on to Matplotlib.


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name):
    text, scope = PUBLIC[name].__doc__, {"sddr": sddr, "np": np}
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, scope, name, "", 0)
    )
    pyplot.close("all")
    assert not outcome.failed
    assert inspect.isclass(PUBLIC[name]) or (outcome.attempted and "Returns" in text)


@pytest.mark.parametrize("name", CALLS)
def test_keywords_are_spelled_out_and_a_typo_gets_the_nearest(name):
    parameters = list(inspect.signature(CALLS[name]).parameters.values())
    assert all(p.kind != p.VAR_KEYWORD for p in parameters)
    with pytest.raises(TypeError, match=f"Did you mean '{parameters[-1].name}'"):
        CALLS[name](**{parameters[-1].name + "s": 1})


@pytest.fixture
def chain():
    x = correlated_normals(np.random.default_rng(0), 1000, 2)
    return chain_of(x, -0.5 * (x**2).sum(axis=-1))


@pytest.fixture
def fits(monkeypatch):
    """Every `Fit` that is made."""
    made, make = [], fit.Fit
    monkeypatch.setattr(fit, "Fit", lambda *given: made.append(make(*given)) or made[-1])
    return made


def test_a_second_test_reuses_the_fit(chain, fits):
    sddr.savage_dickey(chain, {"a": 2})
    sddr.savage_dickey(chain, {"b": 1})
    assert len(fits) == 1


def test_a_generator_seeds_a_whole_curve_once(chain, fits):
    rng, alone = np.random.default_rng(1), np.random.default_rng(1)
    curve = sddr.scan(chain, {"a": 0}, values=[0, 1, 2], rng=rng)
    assert len(fits) == 1
    assert curve.ln_b01[2] == sddr.savage_dickey(chain, {"a": 2}, rng=alone).ln_b01


def test_a_fit_goes_with_its_chain():
    x = correlated_normals(np.random.default_rng(0), 1000)
    chain = chain_of(x)
    sddr.savage_dickey(chain, {"a": 0})
    held = weakref.ref(fit.fit_of(chain))
    del chain
    gc.collect()
    assert held() is None


def test_the_manuals_other_names_work(chain):
    result = sddr.region(chain, "a > 1")
    assert (result.figure, result.hypothesis) == (result.estimate, "a > 1")
    assert (result.kind, result.extended_model) == ("region", "a <= 1")
    curve = sddr.scan(chain, {"a": 0}, values=[0], method="smooth")
    assert curve.figures == curve.estimates
