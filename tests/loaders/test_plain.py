import pickle

import numpy as np
import pandas as pd
import pytest
from loaded import column, contents, names, total, weights

from sddr_chains import Refusal
from sddr_chains.loaders import read_run, run_from_arrays

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "w": RNG.normal(size=40),
        "omega m": RNG.normal(size=40) * 1e-7,
        "weight": RNG.integers(1, 5, 40).astype(float),
        "log_posterior": RNG.normal(size=40),
    }
)
CSV = FRAME.to_csv(index=False)
SAME = {
    "index": FRAME.to_csv(),
    "tabs": FRAME.to_csv(sep="\t", index=False),
    "spaces": FRAME.to_csv(sep=" ", index=False),
    "semicolons": FRAME.to_csv(sep=";", decimal=",", index=False),
    "quoted": FRAME.to_csv(quoting=1, decimal=",", index=False),
    "r": FRAME.rename(index=lambda i: i + 1).to_csv(sep=" ", index_label=False, quoting=2),
    "commented": "# made today\n# " + CSV,
    "spreadsheet": "\ufeffRun 3,,,,\r\n,,,,\r\n" + CSV.replace("\n", ",\r\n") + ",,,,\r\n",
    "padded": CSV.replace(",", ", "),
    "text_column": FRAME.assign(note=["a, b", ""] * 20).to_csv(index=False),
    "killed_after_a_comma": CSV + "1,2,3,",
    "killed": CSV + CSV.splitlines()[1][:25],
}


@pytest.mark.parametrize("name", SAME)
def test_text_tables_match_the_frame(tmp_path, name):
    (tmp_path / "table.csv").write_text(SAME[name], newline="")
    assert contents(read_run(tmp_path)) == contents(read_run(FRAME))


def test_arrays_on_disk_and_dictionaries_match_the_frame(tmp_path):
    columns = {name: FRAME[name].to_numpy() for name in FRAME}
    np.savez(tmp_path / "columns.npz", **columns)
    np.save(tmp_path / "records.npy", FRAME.to_records(index=False))
    block = {"samples": FRAME.to_numpy()[:, :2], "names": ["w", "omega m"]}
    np.savez(tmp_path / "block.npz", **block, weights=FRAME.weight, log_prob=FRAME.log_posterior)
    for source in (columns, *tmp_path.iterdir()):
        assert contents(read_run(source)) == contents(read_run(FRAME))
    np.save(tmp_path / "bare.npy", FRAME.to_numpy())
    pd.DataFrame(FRAME.to_numpy()).to_csv(tmp_path / "bare.csv")
    for name in ("bare.npy", "bare.csv"):
        assert contents(read_run(tmp_path / name, names=list(FRAME))) == contents(read_run(FRAME))


def test_recognised_columns():
    run = read_run(FRAME)
    assert names(run) == ["w", "omega m"]
    assert np.allclose(weights(run), FRAME.weight / FRAME.weight.sum())
    assert np.array_equal(total(run, run.log_posterior), FRAME.log_posterior)


def test_naming_the_columns():
    frame = FRAME[["w", "omega m"]].assign(n=np.log(FRAME.weight), c=-2 * FRAME.log_posterior)
    run = read_run(frame, weights="exp(n)", log_posterior="-0.5*c")
    assert np.allclose(weights(run), weights(read_run(FRAME))) and names(run) == ["w", "omega m"]
    assert np.array_equal(total(run, run.log_posterior), FRAME.log_posterior)
    with pytest.raises(Refusal, match=r"no column 'm'.*omega m, n, c"):
        read_run(frame, weights="m")


def test_values_beside_a_frame_but_not_beside_a_file(tmp_path):
    values = {"weights": FRAME.weight, "log_posterior": FRAME.log_posterior.to_numpy()}
    bare, block = FRAME[["w", "omega m"]], {"samples": FRAME.to_numpy()[:, :2]}
    for source in (bare, bare.to_dict("list"), block):
        assert contents(read_run(source, names=bare.columns, **values)) == contents(read_run(FRAME))
    bare.to_csv(tmp_path / "table.csv")
    with pytest.raises(Refusal, match="values only with arrays"):
        read_run(tmp_path, **values)


def test_a_stated_likelihood_leaves_the_posterior_unguessed():
    frame, ln_l = FRAME.assign(c=FRAME.w**2), -0.5 * FRAME.w.to_numpy() ** 2
    for run in (
        read_run(frame, log_likelihood="-0.5*c"),
        read_run(FRAME, log_likelihood=ln_l),
        read_run(FRAME.to_numpy(), names=FRAME.columns, log_likelihood=ln_l),
        run_from_arrays(FRAME.to_numpy(), names=FRAME.columns, log_likelihood=ln_l),
        run_from_arrays(frame.to_numpy(), names=frame.columns, log_likelihood="-0.5*c"),
    ):
        assert run.log_posterior is None and names(run, derived=False) == ["w", "omega m"]
        assert np.array_equal(total(run, run.log_likelihood), ln_l)


def test_an_arrays_names_mean_what_a_tables_do():
    for read in (read_run, run_from_arrays):
        assert contents(read(FRAME.to_numpy(), names=FRAME.columns)) == contents(read_run(FRAME))


def test_columns_keep_their_own_names():
    run = run_from_arrays(FRAME, names=["omega m", "w"], labels={"w": "w_0"})
    assert np.array_equal(column(run, "w"), FRAME.w)
    assert [p.label for p in run.parameters] == ["", "w_0"]
    assert names(read_run(FRAME.w)) == ["w"]
    assert len(read_run([FRAME.to_dict("list")] * 2).tables) == 2
    with pytest.raises(Refusal, match="columns' order"):
        read_run(FRAME.to_numpy(), names=set(FRAME))
    with pytest.raises(Refusal, match="both weight and mult"):
        read_run(FRAME.assign(mult=1))


def test_chain_and_walker_columns():
    run = read_run(FRAME.assign(chain=[4, 7] * 20, draw=range(40)))
    assert [table.name for table in run.tables] == ["chain 4", "chain 7"]
    assert np.array_equal(column(run, "w"), np.r_[FRAME.w[::2], FRAME.w[1::2]])
    assert read_run(FRAME.assign(walker=[0, 1, 2, 3] * 10)).walkers == 4


def test_a_gap_is_nan_in_its_own_column_only(tmp_path):
    gappy = FRAME.copy()
    gappy.loc[5, "w"] = np.nan
    gappy.to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    run = read_run(tmp_path)
    assert np.array_equal(column(run, "w"), gappy.w, equal_nan=True)
    assert np.array_equal(column(run, "omega m"), FRAME["omega m"])
    assert run.tables[0].locate(5) == "table.tsv, line 7"


def test_numbers_in_another_notation_are_refused_where_used(tmp_path):
    FRAME.assign(weight="1,000.0", day="2024-01-01").to_csv(tmp_path / "table.csv")
    with pytest.raises(Refusal, match=r"line 2, column 4: '1,000\.0' is not a number"):
        weights(read_run(tmp_path))


def test_a_list_of_tables_is_one_run(tmp_path):
    for number in (1, 2):
        FRAME.to_csv(tmp_path / f"part{number}.csv")
    paths = sorted(tmp_path.iterdir())
    assert contents(read_run(paths + paths)) == contents(read_run([FRAME, FRAME.copy()]))
    assert len(read_run(paths).tables) == 2
    with pytest.raises(Refusal, match="differ in their parameters"):
        read_run([FRAME, FRAME.rename(columns={"w": "v"})])


def test_pickles_are_never_opened(tmp_path):
    (tmp_path / "run.save").write_bytes(pickle.dumps(FRAME))
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    for path in tmp_path.iterdir():
        with pytest.raises(Refusal, match="pickle"):
            read_run(path)


def test_arrays_keep_chains_apart_and_are_copied():
    chains = [np.zeros((5, 2)), np.ones((1, 2)), np.ones((7, 2))]
    run = run_from_arrays(chains, names=["a", "b"], weights=np.arange(13), derived=["b"])
    chains[0] += 9
    assert [len(table) for table in run.tables] == [5, 7] and "chain 2 (one row)" in run.notes[0]
    assert column(run, "a").sum() == 7 and names(run, derived=True) == ["b"]
    assert total(run, {run.weight: 1}).tolist() == [0, 1, 2, 3, 4, *range(6, 13)]


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (np.zeros((2, 50)), {}, r"2 names .* shape \(2, 50\)"),
        (np.zeros((50, 2)), {"weights": np.ones(49)}, r"weights has shape \(49,\)"),
        (np.zeros((0, 2)), {}, "no samples"),
        ([[1, "a"], [2, 3]], {}, "not a rectangular array of numbers"),
        (np.zeros((50, 2)), {"derived": ["c"]}, "lists c"),
    ],
)
def test_bad_arrays(samples, options, cause):
    with pytest.raises(Refusal, match=cause):
        run_from_arrays(samples, names=["a", "b"], **options)
