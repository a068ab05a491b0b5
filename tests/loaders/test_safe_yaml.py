import numpy as np
import pytest
import yaml

from sddr_chains import Refusal
from sddr_chains.loaders.safe_yaml import read_yaml


def read(folder, text):
    (folder / "run.yaml").write_text(text)
    return read_yaml(folder / "run.yaml")


def test_numbers_without_a_point_are_numbers(tmp_path):
    content = read(tmp_path, "a: 1e-3\nb: -2E5\nc: 1.e2\nd: '1e-3'\ne: 1e5x")
    assert content == {"a": 1e-3, "b": -2e5, "c": 100.0, "d": "1e-3", "e": "1e5x"}


def test_numpy_scalars_and_tuples_keep_their_values(tmp_path):
    text = yaml.dump({"min": np.float64(-0.3), "n": np.int64(4), "range": (1, 2), "v": np.ones(2)})
    content = read(tmp_path, text)
    assert (content["min"], content["n"], content["range"]) == (-0.3, 4, [1, 2])


def test_tags_run_nothing(tmp_path):
    made = tmp_path / "made"
    content = read(tmp_path, f"a: !!python/object/apply:os.mkdir ['{made}']\nb: !defaults x")
    assert content["b"] == "x" and not made.exists()


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ALIASES, "200,000 values"),
        ("a: &a [*a]", "200,000 values"),
        ("a: " + "[" * 60 + "]" * 60, "50 levels"),
        ("a: " + "x" * 2_000_000, "2 MB"),
        ("a: [1\nb: 2", "line 2"),
        ("", "empty"),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, text)
