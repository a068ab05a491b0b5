import numpy as np
from toy_runs import result

from sddr_chains import Chain, table
from sddr_chains.common import markup

NAME = "<b>&x"


def test_names_stay_text_in_every_html_display():
    chain = Chain.from_arrays(np.random.default_rng(0).normal(size=(500, 1)), [NAME])
    answer = result(point={NAME: 0}, base_model=NAME, notes=(NAME,))
    for shown in (chain, answer, table({NAME: answer}, caption=NAME)):
        assert "&lt;b&gt;&amp;x" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_long_lines_wrap_under_their_heading():
    text = markup.text_fields([("Notes", ["word " * 30, "next"]), ("None", [])])
    first, wrapped, last = text.splitlines()
    assert first.startswith("Notes  word") and len(first) <= 100
    assert (wrapped[:13], last) == (" " * 9 + "word", "       next")
