"""emcee: HDF5 files, backends and live samplers.

Files are read with h5py, not with emcee's own backend. That backend cannot open a compressed file,
and it locks the file, which fails while a sampler is writing and can stop the sampler's next write.
"""

from dataclasses import replace
from typing import Any

from ...common.errors import Refusal
from ..base import WHOLE_NAME, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root
from ..hdf5 import choose_group, holding, open_hdf5
from ..run import Run
from .arrays import run_from_arrays

_DATASETS = ("chain", "log_prob")


def _read_file(root: Root, options: Options) -> Run:
    path = root.listing[root.prefix]
    with open_hdf5(path) as file:
        group = choose_group(file, path, options.group, *_DATASETS)
        steps = int(group.attrs.get("iteration", len(group["chain"])))  # Later rows are zeros.
        if not steps:
            raise Refusal(f"{path} holds no samples: it has taken no steps. Run it first.")
        chain, log_prob = group["chain"][:steps], group["log_prob"][:steps]
    run = _ensemble(chain, log_prob, options, str(path), path.name)
    return run.with_files(path)


def _read_object(source: Any, options: Options) -> Run:
    backend = getattr(source, "backend", source)
    if not (backend.initialized and backend.iteration):
        raise Refusal("The emcee sampler holds no samples: it has taken no steps. Run it first.")
    chain, log_prob = backend.get_chain(), backend.get_log_prob()
    run = _ensemble(chain, log_prob, options, "emcee sampler", "the ensemble")
    positions = getattr(source, "parameter_names", None) or {}
    names = {index: name for name, index in positions.items() if isinstance(index, int)}
    named = (replace(p, name=names.get(p.column, p.name)) for p in run.parameters)
    return replace(run, parameters=tuple(named))


def _ensemble(chain: Any, log_prob: Any, options: Options, source: str, name: str) -> Run:
    logs = {"log_posterior": log_prob} | options.values  # The user may know ln L, as from blobs.
    run = run_from_arrays(chain, names=None, kind="ensemble", **logs)
    return replace(run, format="emcee", source=source, tables=(replace(run.tables[0], name=name),))  # type: ignore[type-var]


FILES = FileFormat(
    "emcee: an HDF5 file with chain and log_prob",
    WHOLE_NAME,
    lambda root: holding(root, *_DATASETS),
    _read_file,
)
OBJECTS = ObjectFormat(
    "an emcee sampler or backend",
    lambda source: is_instance(source, "emcee", "EnsembleSampler", "Backend"),
    _read_object,
)
