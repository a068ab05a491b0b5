"""Parts of the w0-wa plane that theory codes reject without declaring a prior."""

from collections.abc import Iterable, Mapping

from ..priors import Expression

EARLY_MATTER = ("w + wa < 0",)  # CAMB, and CosmoSIS's w0wa_sum_prior
CAMB_FLUID = ("w >= -1", "w + wa >= -1")  # whenever wa is not zero
CLASS = ("w + wa < 1 / 3",)


def theory_cuts(
    conditions: Iterable[str], w: str, wa: str, columns: Iterable[str], fixed: Mapping[str, float]
) -> tuple[Expression, ...]:
    """The conditions in a run's own names for w and wa, if either has a column."""
    columns = set(columns)
    if not columns & {w, wa}:
        return ()
    values: dict[str, str | float] = {
        "w": w if w in columns else fixed.get(w, -1.0),
        "wa": wa if wa in columns else fixed.get(wa, 0.0),
    }
    if values["wa"] == 0:
        conditions = [text.replace(" + wa", "") for text in conditions if text not in CAMB_FLUID]
    cuts = (Expression.parse(text).renamed(values) for text in conditions)
    return tuple(cut for cut in cuts if cut.names)
