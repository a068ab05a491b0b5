"""Small Cobaya-format runs with known Bayes factors, and ready-made results."""

import shutil
from typing import NamedTuple

import numpy as np
import yaml
from scipy import stats

from sddr_chains import Estimate, Result, demo


class Toy(NamedTuple):
    """A parameter with a Gaussian likelihood and a uniform prior."""

    mean: float
    sd: float
    low: float
    high: float
    label: str = ""

    @property
    def posterior(self):
        limits = (np.array([self.low, self.high]) - self.mean) / self.sd
        return stats.truncnorm(*limits, self.mean, self.sd)

    def ln_b01(self, at):
        return self.posterior.logpdf(at) + np.log(self.high - self.low)


OMEGAM = Toy(0.3, 0.02, 0.1, 0.5, r"\Omega_\mathrm{m}")
W = Toy(-0.9, 0.08, -3, 1, "w_0")
WA = Toy(-0.4, 0.4, -3, 2, "w_a")
OMK = Toy(0.02, 0.03, -0.3, 0.3, r"\Omega_k")
MNU = Toy(0, 0.08, 0, 5, r"\Sigma m_\nu")


def write_columns(root, toys, columns, log_posterior):
    """Two chains of the columns, under the priors of the toys."""
    root.parent.mkdir(parents=True, exist_ok=True)
    params = {
        name: {"prior": {"min": toy.low, "max": toy.high}, "latex": toy.label or name}
        for name, toy in toys.items()
    }
    settings = yaml.safe_dump({"params": params, "sampler": {"mcmc": {}}}, sort_keys=False)
    root.with_name(f"{root.name}.updated.yaml").write_text(settings)
    rows = np.column_stack([np.ones(len(log_posterior)), -log_posterior, *columns])
    header = " ".join(["weight", "minuslogpost", *toys])
    for number, half in enumerate(np.array_split(rows, 2), 1):
        np.savetxt(root.with_name(f"{root.name}.{number}.txt"), half, "%.8g", header=header)
    return root


def write_run(root, seed=0, rows=2000, **toys):
    rng = np.random.default_rng(seed)
    columns = [toy.posterior.rvs(rows, random_state=rng) for toy in toys.values()]
    level = sum(toy.posterior.logpdf(x) for toy, x in zip(toys.values(), columns, strict=True))
    return write_columns(root, toys, columns, level)


def write_shelf_run(root):
    """An undetected amplitude: the likelihood is flat until log10_A nears -14."""
    rng = np.random.default_rng(1)
    amplitude, gamma = rng.uniform(-18, -11, 8000), rng.uniform(0, 7, 8000)
    level = -0.5 * (10 ** (amplitude + 14)) ** 2
    kept = np.log(rng.uniform(size=8000)) < level
    toys = {"log10_A": Toy(0, 0, -18, -11, r"\log_{10} A"), "gamma": Toy(0, 0, 0, 7, r"\gamma")}
    return write_columns(root, toys, [amplitude[kept], gamma[kept]], level[kept])


def write_examples(folder):
    """The runs that the manual's examples name."""
    folder.mkdir()
    for file in demo.ROOT.parent.glob("bao_sn_*"):
        shutil.copy(file, folder / file.name.removeprefix("bao_sn_"))
    for seed, data in enumerate(["bao", "sn"]):
        write_run(folder / f"{data}_omk", seed, omegam=OMEGAM, omk=OMK)
        write_run(folder / f"{data}_w", seed, omegam=OMEGAM, w=W)
        write_run(folder / f"{data}_w0wa", seed, omegam=OMEGAM, w=W, wa=WA)
    write_run(folder / "mnu", omegam=OMEGAM, mnu=MNU)
    write_shelf_run(folder / "pta")


def result(value=1.5, error=0.02, bound=None, **fields):
    usual = {
        "point": {"w": -1.0},
        "kind": "point",
        "base_model": "w = -1",
        "extended_model": "w free",
        "ln_prior": -1.386,
        "prior": ("w ~ uniform(-3, 1)",),
        "labels": {"w": "w_0"},
    }
    return Result(Estimate(value, error, "smooth", bound), **usual | fields)
