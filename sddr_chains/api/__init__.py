"""The calls that users make, and every type that they receive."""

from ..chains import Chain, Segment, load
from ..common.errors import DoubtWarning, Refusal
from ..expressions import Expression
from ..loaders.run import Parameter
from ..priors import Distribution, Factor, Prior
from ..report.curve import Curve
from ..report.evidence import Comparison, Evidence
from ..report.result import Result
from ..report.table import Table
from ..report.table_layout import Row
from ..uncertainty import Estimate
from .bayes_factors import region, savage_dickey, shelf
from .curves import scan, sensitivity
from .evidences import compare, evidence
from .tables import table

__all__ = [  # noqa: RUF022 (calls, then answers, then the parts of a chain)
    "load", "savage_dickey", "shelf", "region", "evidence", "compare",
    "sensitivity", "scan", "table",
    "Result", "Evidence", "Comparison", "Estimate", "Curve", "Table", "Row",
    "Refusal", "DoubtWarning",
    "Chain", "Segment", "Parameter", "Prior", "Distribution", "Factor", "Expression",
]  # fmt: skip
