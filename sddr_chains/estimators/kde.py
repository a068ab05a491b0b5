"""Kernel estimates, corrected at the boundary: GetDist's own wherever it applies."""

import contextlib

import numpy as np

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..density.frame import Frame
from ..density.sample import Sample
from ..uncertainty import Estimate
from .fit import Fit


def estimate(fit: Fit, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    return fit.positions(target).cross_check(_ln_density, point, denominator)


def _ln_density(frame: Frame, point: Array) -> Estimate:
    sample, centre = frame.sample, frame.whiten(point)
    width = frame.sample.size ** (-1 / (4 + len(point)))
    # Two widths are combined so that their leading biases cancel (Terrell and Scott 1980).
    narrow, wide = (_renormalised(frame, centre, h) for h in (width, 2**0.5 * width))
    value = 2 * narrow.value - wide.value + float(frame.ln_jacobian(point))
    if len(point) <= 2 and not _near_cut(frame, centre, 2 * width):
        density = _getdist(sample, point)  # It corrects its bias likewise, so is about as noisy.
        value = np.log(density) if density > 0 else value  # Its grid ends before the samples do.
    return Estimate(value, method="kde", influence=2 * narrow.influence - wide.influence)


def _near_cut(frame: Frame, centre: Array, radius: float) -> bool:
    """Whether a joint cut, which GetDist cannot know of, passes within `radius`."""
    steps = np.vstack([np.eye(len(centre)), -np.eye(len(centre))])
    probes = np.clip(frame.colour(centre + radius * steps), frame.sample.low, frame.sample.high)
    return not frame.sample.contains(probes).all()


def _getdist(sample: Sample, point: Array) -> float:
    from getdist import MCSamples

    chain, names = sample.chain, [f"p{j}" for j in range(len(point))]
    scale = chain.multiplicities @ chain.importance_weights  # GetDist wants them unnormalised.
    ranges = {
        name: [end if np.isfinite(end) else None for end in ends]
        for name, *ends in zip(names, sample.low, sample.high, strict=True)
    }
    with contextlib.redirect_stdout(None):  # GetDist reports on burn-in there.
        samples = MCSamples(
            samples=sample.x.copy(),
            weights=sample.weights * scale,
            names=names,
            ranges=ranges,
            sampler="mcmc" if chain.is_markov else "nested",
        )
        density = samples.get1DDensity(*names) if len(names) == 1 else samples.get2DDensity(*names)
    density.normalize()
    low, high = np.reshape(density.bounds(), (-1, 2)).T
    slack = 1e-9 * (high - low)
    if np.any((point < low - slack) | (point > high + slack)):
        return 0.0
    return float(np.squeeze(density.Prob(*np.clip(point, low, high))))


def _renormalised(frame: Frame, centre: Array, width: float) -> Estimate:
    """ln of a Gaussian kernel's sum over the samples, over its integral inside the edges."""
    nodes, volume = frame.nodes(centre - 4 * width, centre + 4 * width, 50_000, around=centre)
    at_rows, at_nodes = (
        np.exp(-0.5 * ((z - centre) ** 2).sum(1) / width**2) for z in (frame.z, nodes)
    )
    held = frame.sample.weights @ at_rows
    return Estimate(np.log(held / (volume @ at_nodes)), influence=at_rows / held)
