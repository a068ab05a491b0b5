import gc
import math
import pickle

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from toy_runs import MNU, OMEGAM, WA, Toy, W, result, write_run, write_shelf_run

import sddr_chains as sddr
from sddr_chains import plots

SMOOTH = {"method": "smooth"}


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    root = tmp_path_factory.mktemp("plots") / "run"
    return sddr.load(write_run(root, rows=4000, w=W, wa=WA, mnu=MNU, omegam=OMEGAM))


@pytest.fixture
def ax():
    """Axes that pyplot does not know, drawn afterwards to show that all their text can be set."""
    settings, figures = dict(mpl.rcParams), pyplot.get_fignums()
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()
    assert (dict(mpl.rcParams), pyplot.get_fignums()) == (settings, figures)


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


def test_the_ratio_shows_both_densities_and_both_heights(chain, ax):
    assert plots.ratio(chain, {"w": -1}, ax=ax, **SMOOTH) is ax
    x, density = line(ax, "posterior $").get_data()
    bulk = np.abs(x - W.mean) < 2 * W.sd
    assert density[bulk] == pytest.approx(W.posterior.pdf(x[bulk]), rel=0.12)
    assert line(ax, "prior").get_ydata() == pytest.approx(0.25)
    heights = line(ax, "posterior there").get_ydata()[0] / line(ax, "prior there").get_ydata()[0]
    assert math.log(heights) == pytest.approx(sddr.savage_dickey(chain, {"w": -1}, **SMOOTH).ln_b01)
    assert (ax.get_xlabel(), ax.get_yscale()) == ("$w_0$", "linear")
    assert "base model" in ax.get_title()


def test_a_bound_is_drawn_as_a_limit_on_a_log_axis(chain, ax):
    plots.ratio(chain, {"w": -1.6}, ax=ax, **SMOOTH)
    assert ax.get_yscale() == "log"
    assert "<" in line(ax, "posterior there").get_label() and "<" in ax.get_title()
    x, density = line(ax, "posterior $").get_data()
    assert np.isnan(density[x < -1.4]).all()


def test_the_surrogate_carries_the_curve_into_the_tail(tmp_path, ax):
    plots.ratio(write_run(tmp_path / "run", w=W, wa=WA), {"w": -1.25}, ax=ax)
    x, density = next(line for line in ax.lines if line.get_linestyle() == ":").get_data()
    assert x[-1] == pytest.approx(-1.25)
    assert np.log(density) == pytest.approx(W.posterior.logpdf(x), abs=0.3)


def test_two_parameters_give_contours_with_the_point_and_the_cut(ax):
    plots.ratio(sddr.demo.ROOT, sddr.demo.LCDM, ax=ax, **SMOOTH)
    assert line(ax, "$w_0 = -1$").get_xydata().tolist() == [[-1, 0]]
    assert "cut by ${w_0} + {w_a} < 0$" in [text.get_text() for text in ax.get_legend().texts]


def test_contours_stop_at_a_new_cut(chain, ax):
    plots.ratio(chain, {"w": -1, "wa": 0}, new_cuts="w + wa < -0.9", ax=ax, **SMOOTH)
    assert ax.get_legend().texts[-1].get_text() == "cut by ${w_0} + {w_a} < -0.9$"
    innermost = ax.collections[0].get_paths()[-1]
    assert innermost.contains_point((-0.9, -0.03)) and not innermost.contains_point((-0.9, 0.2))


@pytest.mark.parametrize(
    ("point", "options"),
    [
        ({"mnu": 0}, {}),
        ({"w": -1, "wa": 0}, {"log": True}),
        ({"w": -1, "wa": 0, "omegam": 0.3}, {}),
        ({"w + wa": -1}, {}),
        ({"w": -1}, {"new_priors": {"w": "normal(-1, 0.2)"}, "prior_odds": 2}),
    ],
)
def test_the_curve_passes_through_the_marked_height(chain, ax, point, options):
    plots.ratio(chain, point, ax=ax, **SMOOTH, **options)
    (at, height), curve = line(ax, "posterior there").get_xydata()[0], line(ax, "posterior $")
    assert np.interp(at, *curve.get_data()) == pytest.approx(height, rel=0.03)


def test_a_shelf_is_drawn_at_its_height(tmp_path, ax):
    plots.ratio(write_shelf_run(tmp_path / "run"), {"log10_A": -math.inf}, ax=ax)
    assert line(ax, "shelf").get_ydata() == pytest.approx(1 / 4.03, rel=0.1)


def test_a_shelfs_bound_is_an_arrow_with_the_shelf_in_view(tmp_path, ax):
    root = write_run(tmp_path / "run", log10_A=Toy(-14.3, 0.15, -18, -11))
    plots.ratio(root, {"log10_A": -math.inf}, ax=ax)
    (arrow,), (x, height) = ax.texts, line(ax, "shelf").get_data()
    assert ax.get_xlim()[0] <= x[0] == -18 < arrow.xy[0] < x[-1] < -14.7
    assert ax.get_ylim()[0] < arrow.xy[1] == pytest.approx(height[0]) and arrow.xyann[1] < 0


def test_a_long_chains_curve_and_band_come_from_a_few_readings(ax):
    x = np.random.default_rng(0).normal(size=(150_000, 1))
    long = sddr.Chain.from_arrays(x, ["x"], priors={"x": (-9, 9)}, kind="independent")
    plots.ratio(long, {"x": 1}, ax=ax)
    x, density = line(ax, "posterior $").get_data()
    bulk = np.abs(x) < 3
    assert density[bulk] == pytest.approx(Toy(0, 1, -9, 9).posterior.pdf(x[bulk]), rel=0.05)
    edge = ax.collections[0].get_paths()[0].vertices
    low, high = np.sort(edge[edge[:, 0] == x[50], 1])[[0, -1]]
    assert 0.5 < np.log(high / low) / 2 / sddr.savage_dickey(long, {"x": x[50]}).error < 2


@pytest.mark.parametrize("kind", ["ratio", "contours", "curve"])
def test_data_sets_on_one_axis_keep_their_colours_names_and_ranges(chain, tmp_path, ax, kind):
    other = write_run(tmp_path / "run", w=Toy(-1.6, 0.3, -3, 1), wa=WA)
    point = {"w": -1, "wa": 0} if kind == "contours" else {"w": -1}
    for run, name in ((chain, "BAO"), (other, "SN")):
        if kind == "curve":
            plots.curve(sddr.scan(run, point, **SMOOTH), ax=ax, label=name)
        else:
            plots.ratio(run, point, ax=ax, label=name, **SMOOTH)
    legend = ax.get_legend()
    assert [text.get_text().split(":")[0] for text in legend.texts[:2]] == ["BAO", "SN"]
    assert len({key.get_color() for key in legend.legend_handles[:2]}) == 2
    assert ax.get_xlim()[0] < -2.3 and ax.get_xlim()[1] > -0.7
    if kind != "curve":
        number = f"{sddr.savage_dickey(chain, point, **SMOOTH).estimate}".split()[0]
        assert number in legend.texts[0].get_text() and number not in ax.get_title()


@pytest.mark.parametrize(("condition", "inside"), [("w < -1.4", -1.5), ("w + wa > -1", -0.7)])
def test_both_regions_are_shaded_with_their_border_in_view(chain, ax, condition, inside):
    plots.region(chain, condition, ax=ax)
    first, second = (tint.get_paths()[0] for tint in ax.collections[-2:])
    assert first.contains_point((inside, 0.1)) and not second.contains_point((inside, 0.1))
    assert second.contains_point((-1.15, 0.01))
    with pytest.raises(sddr.Refusal, match="two is the most"):
        plots.region(chain, "w + wa + mnu < -1", ax=ax)


def test_a_result_finds_its_chain_in_memory_or_in_its_files(tmp_path, ax):
    root = write_run(tmp_path / "run", w=W)
    answer = sddr.savage_dickey(root, {"w": -1}, new_priors={"w": (-2, 0)}, burn_in=0.3, **SMOOTH)
    pickle.loads(pickle.dumps(answer)).plot(ax=ax)
    height = line(ax, "posterior there").get_ydata()[0]
    assert height == pytest.approx(0.5 * math.exp(answer.ln_b01))
    rng, stated = np.random.default_rng(0), {"priors": {"x": (-9, 9)}, "burn_in": 0}
    kept = [sddr.load({"x": rng.normal(mean, 1, 1000)}, **stated) for mean in (0, 3)]
    answers = [sddr.region(each, "x > 1") for each in kept]
    x, density = line(answers[1].plot(ax=Figure().subplots()), "posterior $").get_data()
    assert x[np.nanargmax(density)] == pytest.approx(3, abs=0.3)


def test_a_result_is_drawn_without_its_base_run(ax):
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    extended = sddr.load({"x": x, "y": y}, priors={"x": (-5, 5)})
    answer = sddr.savage_dickey(extended, {"x": 0}, base=sddr.load({"y": y}))
    height = line(answer.plot(ax=ax), "posterior there").get_ydata()[0]
    assert height == pytest.approx(0.1 * math.exp(answer.ln_b01))


def test_a_result_whose_chain_has_changed_is_drawn_alone(tmp_path, ax):
    answer = sddr.savage_dickey(write_run(tmp_path / "run", w=W), {"w": -1}, burn_in=0, **SMOOTH)
    gc.collect()
    write_run(tmp_path / "run", seed=1, w=W)
    with pytest.warns(UserWarning, match="gone or has changed"):
        answer.plot(ax=ax)
    assert ax.containers[0].lines[0].get_xdata()[0] == answer.ln_b01


@pytest.mark.parametrize(
    "draw",
    [
        lambda chain: plots.ratio(chain, {"w": -1.6}, **SMOOTH),
        lambda chain: plots.ratio(chain, {"w": -1, "wa": 0}, log=True, **SMOOTH),
        lambda chain: plots.region(chain, "-1.1 < w < -0.9 and -0.5 < wa < 0.5"),
        lambda chain: plots.curve(sddr.sensitivity(chain, {"w": -1}, widths=[2, 4], **SMOOTH)),
        lambda chain: plots.forest({"DESI DR2 BAO + Planck + DES-Dovekie": result()}),
    ],
)
def test_nothing_is_cut_off_in_a_journals_column(chain, draw):
    with mpl.rc_context({"figure.figsize": (3.4, 2.6), "font.size": 9}):
        figure = draw(chain).figure
        figure.draw_without_rendering()
    texts = [text for text in figure.axes[0].texts if text.get_text()]
    for box in figure.axes[0].get_tightbbox(), *(text.get_window_extent() for text in texts):
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4
    assert figure.get_figwidth() == 3.4
    pyplot.close(figure)


def test_unusable_labels_fall_back_to_names_and_the_style_is_followed(tmp_path, ax):
    root = write_run(tmp_path / "run", a_b=Toy(0, 1, -5, 5, r"\nosuchcommand{"))
    with mpl.rc_context({"axes.prop_cycle": mpl.cycler(color=["red", "green"])}):
        plots.ratio(root, {"a_b": 0}, ax=ax, **SMOOTH)
    assert ax.get_xlabel() == "a_b"
    assert mpl.colors.same_color(line(ax, "prior").get_color(), "red")


def test_diagnostics_show_estimators_chains_length_and_burn_in():
    chain, axes = sddr.load(sddr.demo.ROOT), Figure().subplots(2, 2)
    estimators, chains, length, burn_in = plots.diagnostics(chain, {"wa": -1}, axes=axes, **SMOOTH)
    assert {"kde", "histogram", "gaussian"} < {x.get_text() for x in estimators.get_yticklabels()}
    second = sddr.savage_dickey(chain.only(1), {"wa": -1}, **SMOOTH)
    assert chains.containers[2].lines[0].get_xdata()[0] == pytest.approx(second.ln_b01)
    assert length.containers[-1].lines[0].get_xdata()[0] == len(chain)
    cuts = [line.get_xdata()[0] for line in burn_in.lines[2:12:3]]
    assert cuts == [segment.removed + 1 for segment in chain.segments]


@pytest.mark.parametrize("draw", [plots.chains, plots.length, plots.burn_in])
def test_diagnostics_say_when_they_do_not_apply(draw, ax):
    samples = np.random.default_rng(0).normal(size=(1000, 1))
    chain = sddr.Chain.from_arrays(samples, ["x"], priors={"x": (-9, 9)}, kind="independent")
    assert draw(chain, {"x": 0}, ax=ax).texts and not ax.lines


def test_a_new_diagnostics_figure_has_only_the_panels_that_apply(chain):
    axes = plots.diagnostics(chain.only(0), {"w": -1}, **SMOOTH)
    assert len(axes) == len(axes[0].figure.axes) == 3
    pyplot.close(axes[0].figure)


def test_the_sensitivity_curve_marks_the_flip_on_named_bands(chain, ax):
    curve = sddr.sensitivity(chain, {"w": -1.1}, **SMOOTH)
    plots.curve(curve, ax=ax)
    assert ax.containers[-1].lines[0].get_xdata()[0] == curve.flips[-1][0]
    assert "inconclusive" in [text.get_text() for text in ax.child_axes[0].get_yticklabels()]
    assert ax.get_xscale() == "log"


def test_the_forest_shows_estimates_bounds_and_failures(ax, tmp_path):
    runs = {"a $1$": result(2), "b": result(-6, 0, "upper"), "c": tmp_path / "absent"}
    plots.forest(sddr.table(runs, {"w": -1}), ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"a \$1\$", "b", "c"]
    assert ax.get_xlim()[0] < -6 and ax.get_xlim()[1] > 2
    assert "failed" in [text.get_text() for text in ax.texts]


def test_the_forest_groups_by_data_set_and_follows_the_tables_sign(ax):
    names = [("BAO", "wCDM"), ("SN", "wCDM"), ("BAO", "oCDM")]
    rows = [sddr.Row(*pair, result(number)) for number, pair in enumerate(names, 1)]
    plots.forest(sddr.Table(rows, columns=["ln_b10"]), ax=ax)
    assert [(text.get_text(), text.xy[1]) for text in ax.texts] == [("BAO", 0), ("SN", 3)]
    points = [bar.lines[0].get_xydata()[0].tolist() for bar in ax.containers]
    assert points == [[-1, 1], [-3, 2], [-2, 4]]


def test_getdist_marks_keep_each_number_in_its_data_sets_colour(chain):
    from getdist.plots import get_single_plotter

    plotter = get_single_plotter()
    plotter.plot_1d([chain.to_getdist()] * 2, "w", colors=["red", "green"])
    plotter.add_legend(["BAO", "SN"])
    (ax,) = plots.mark(plotter, result(2.5), label="SN")
    plots.mark(plotter, sddr.region(chain, "w < -1"), label="BAO")
    plotter.fig.draw_without_rendering()
    first, second = ax.texts
    assert "+2.5" in first.get_text() and "shaded" in second.get_text()
    assert (first.get_color(), second.get_color()) == ("green", "red")
    assert not first.get_window_extent().overlaps(second.get_window_extent())
    pyplot.close(plotter.fig)


def test_a_getdist_triangle_is_marked_and_widened(chain):
    from getdist.plots import get_subplot_plotter

    plotter = get_subplot_plotter()
    plotter.triangle_plot(chain.to_getdist(), ["omegam", "w", "wa"])
    marked = plots.mark(plotter, result(point={"w": -1.5, "wa": 0}))
    assert len(marked) == 5
    assert plotter.subplots[2, 1].get_xlim()[0] < -1.5
    assert plotter.subplots[2, 1].lines[-1].get_xydata().tolist() == [[-1.5, 0]]
    with pytest.raises(sddr.Refusal, match="No panel"):
        plots.mark(plotter, result(point={"mnu": 0}))
    pyplot.close(plotter.fig)
