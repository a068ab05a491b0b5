"""Small Cobaya runs on DESI BAO and Union3, for the demo, the docs and the notebooks.

That of the w0-wa model has four Metropolis chains, started at ΛCDM and thinned to every tenth step,
with burn-in left in. The priors are DESI's: w in [−3, 1], wa in [−3, 2] and w + wa < 0.
"""

from pathlib import Path

ROOT = Path(__file__).with_name("bao_sn_w0wa")
LCDM_ROOT, CURVED_ROOT = ROOT.with_name("bao_sn_lcdm"), ROOT.with_name("bao_sn_omk")
"""Runs of flat and of curved ΛCDM on the same data, with two chains each."""
LCDM = {"w": -1.0, "wa": 0.0}
CREDIT = (
    "DESI DR2 BAO (DESI Collaboration, arXiv:2503.14738) and Union3 supernovae "
    "(Rubin et al., arXiv:2311.12098)"
)
QUADRATURE = -0.488
"""ln B01 from integrating the same likelihood directly, converged to 0.001."""
