"""ArviZ: InferenceData, DataTree and their netCDF files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import Doubt, Refusal
from ..base import WHOLE_NAME, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root
from ..hdf5 import choose_group, groups_with, holding, open_hdf5, text_of
from ..run import Run
from .arrays import run_from_arrays

_ROWS = ("chain", "draw")
_TRANSFORMING = ("pymc", "stan", "pyro", "nutpie", "blackjax", "turing", "mcmcchains", "bambi")
_HAMILTONIAN = {"diverging", "energy", "tree_depth", "step_size"}


@dataclass(frozen=True)
class _Variable:
    values: Array
    axes: Mapping[str, Sequence[object]]  # These are the coordinates, in the array's order.

    def columns(self, name: str) -> dict[str, Array]:
        """One (chain, draw) array for each element, named as ArviZ names them."""
        if not set(_ROWS) <= set(self.axes) or self.values.dtype.kind not in "fiub":
            return {}
        values = np.moveaxis(self.values, [list(self.axes).index(axis) for axis in _ROWS], [0, 1])
        inner = [map(text_of, at) for axis, at in self.axes.items() if axis not in _ROWS]
        names = [f"{name}[{','.join(at)}]" if at else name for at in product(*inner)]
        flat = values.reshape(*values.shape[:2], len(names))
        return dict(zip(names, np.moveaxis(flat, 2, 0), strict=True))


def _describe(
    posterior: Mapping[str, _Variable], stats: Mapping[str, _Variable], library: str, source: str
) -> Run:
    columns = {key: v for name in posterior for key, v in posterior[name].columns(name).items()}
    if not columns:
        raise Refusal(f"{source} has no posterior variable with chain and draw dimensions.")
    shape = next(iter(columns.values())).shape
    lp, diverging = (_statistic(stats, name, shape) for name in ("lp", "diverging"))
    notes: tuple[str, ...] = ()
    if lp is not None and (_HAMILTONIAN & set(stats) or any(n in library for n in _TRANSFORMING)):
        columns["lp*"], lp = lp, None
        notes = (
            "The sampler's lp includes the Jacobians of any transformed parameters, so it is not "
            "used. If none is transformed, pass --log-posterior lp (Python: log_posterior='lp').",
        )
    if diverging is not None:
        columns["diverging*"] = diverging
    samples = np.stack(list(columns.values()), axis=-1)
    is_ensemble = library in ("emcee", "zeus")  # Then its chains are walkers.
    run = run_from_arrays(
        samples.swapaxes(0, 1) if is_ensemble else list(samples),
        names=list(columns),
        log_posterior=lp.T if is_ensemble and lp is not None else lp,
        kind="ensemble" if is_ensemble else "series",
    )
    run = replace(run, format="ArviZ", source=source).noting(*notes)
    return run if diverging is None else _with_divergences(run, diverging)


def _statistic(stats: Mapping[str, _Variable], name: str, shape: tuple[int, ...]) -> Array | None:
    """One value for each draw; None if it is absent, or the posterior was sliced without it."""
    values = stats[name].columns(name).get(name) if name in stats else None
    return values if values is not None and values.shape == shape else None


def _with_divergences(run: Run, diverging: Array) -> Run:
    """The run's last column flags them, and is no parameter."""
    *parameters, flags = run.parameters
    run = replace(run, parameters=tuple(parameters), divergent=flags.column)
    if not diverging.any():
        return run
    doubt = (
        f"{np.count_nonzero(diverging)} of the {diverging.size} draws diverged, so the sampler may "
        "have missed part of the posterior. Reparametrise the model or raise target_accept."
    )
    return run.noting(Doubt(doubt))


def _role(options: Options, has_prior: bool) -> str:
    return options.group or ("prior" if options.prior_draws and has_prior else "posterior")


def _read_file(root: Root, options: Options) -> Run:
    path = root.listing[root.prefix]
    with open_hdf5(path) as file:
        role = _role(options, "prior" in file)
        if options.group is None and role not in file and "/" not in groups_with(file, *_ROWS):
            raise Refusal(f"{path} has no posterior group. Name another with --group.")
        name = options.group or (role if role in file else "/")
        group = choose_group(file, path, name, *_ROWS)
        stats = group.parent.get("sample_stats", {}) if group.name.endswith("posterior") else {}
        library = text_of(group.attrs.get("inference_library", "")).lower()
        run = _describe(_from_netcdf(group), _from_netcdf(stats), library, str(path))
    return run.with_files(path)


def _from_netcdf(group: Any) -> dict[str, _Variable]:
    """netCDF keeps each dimension as an HDF5 scale, whose values are its coordinates."""

    def coordinates(scale: Any) -> Sequence[object]:
        is_bare = text_of(scale.attrs.get("NAME", "")).startswith("This is a netCDF dimension")
        return range(len(scale)) if is_bare else scale[:].tolist()

    return {
        name: _Variable(
            data[:], {axis[0].name.rpartition("/")[2]: coordinates(axis[0]) for axis in data.dims}
        )
        for name, data in group.items()
        if "DIMENSION_LIST" in data.attrs
    }


def _read_object(source: Any, options: Options) -> Run:
    is_tree = not is_instance(source, "xarray", "Dataset") and not getattr(source, "has_data", 0)
    role = _role(options, hasattr(source, "prior"))
    posterior = getattr(source, role, None) if is_tree else source
    if posterior is None:
        raise Refusal(f"This ArviZ data has no {role} group.")
    stats = getattr(source, "sample_stats", None) if role == "posterior" else None
    library = str(posterior.attrs.get("inference_library", "")).lower()
    return _describe(_from_xarray(posterior), _from_xarray(stats), library, "ArviZ data")


def _from_xarray(group: Any) -> dict[str, _Variable]:
    return {
        str(name): _Variable(data.values, {axis: data[axis].values.tolist() for axis in data.dims})
        for name, data in getattr(group, "data_vars", {}).items()
    }


def _is_data(source: Any) -> bool:
    inference_data = is_instance(source, "arviz", "InferenceData")
    return inference_data or is_instance(source, "xarray", "DataTree", "Dataset")


FILES = FileFormat(
    "ArviZ: a netCDF-4 file with a posterior group",
    WHOLE_NAME,
    lambda root: holding(root, *_ROWS),
    _read_file,
)
OBJECTS = ObjectFormat("ArviZ InferenceData or an xarray DataTree", _is_data, _read_object)
