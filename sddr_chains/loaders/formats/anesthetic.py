"""anesthetic's weighted, labelled data frames."""

from dataclasses import replace
from typing import Any

from ..base import ObjectFormat, Options, is_instance
from ..parameters import label
from ..run import Run
from .plain import from_columns


def _read(samples: Any, options: Options) -> Run:
    plain = samples.drop_labels()
    columns = {str(name): plain[name].to_numpy() for name in plain.columns}
    if "logP" in columns:
        columns["log_posterior"] = columns.pop("logP")
    if "logL" in columns and "logL_birth" not in columns and options.log_likelihood is None:
        # Read from GetDist's layout, the column that anesthetic calls logL includes the prior.
        is_posterior = getattr(samples, "root", None) and "log_posterior" not in columns
        columns["log_posterior" if is_posterior else "log_likelihood"] = columns.pop("logL")
    if samples.isweighted() and options.weights is None:
        columns["weight"] = samples.get_weights()
    run = from_columns(columns, "anesthetic samples", options)
    texts = samples.get_labels() if samples.islabelled() else ()
    labels = dict(zip(map(str, plain.columns), texts, strict=False))
    parameters = tuple(replace(p, label=label(labels.get(p.name))) for p in run.parameters)
    return replace(run, format="anesthetic", parameters=parameters)


OBJECTS = ObjectFormat(
    "anesthetic samples", lambda source: is_instance(source, "anesthetic", "Samples"), _read
)
