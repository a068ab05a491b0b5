import math

import pytest

from sddr_chains import Curve, Estimate


def test_a_data_frame_keeps_bounds_and_gaps_apart_from_values():
    estimates = Estimate(1.5, 0.1), Estimate(-4, bound="upper"), None
    frame = Curve("point", "w", "", "w", "w = -1", (-1, -2, -3), estimates).to_frame()
    assert frame.point.tolist() == [-1, -2, -3]
    assert frame.ln_b01.tolist() == pytest.approx([1.5, math.nan, math.nan], nan_ok=True)
    assert frame.high.tolist() == pytest.approx([1.696, -4, math.nan], abs=1e-3, nan_ok=True)
