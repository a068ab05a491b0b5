import gzip
import lzma
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loaded import contents

from sddr_chains import Refusal
from sddr_chains.loaders import read_run, seekable, text
from sddr_chains.loaders.text import TextTable

VALUES = np.random.default_rng(0).normal(size=(300, 7)) * 10.0 ** np.arange(-9, 12, 3)
LINES = ["\t".join(map(repr, row)) for row in VALUES.tolist()]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 1000)


def table(folder, content, name="chain.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TextTable(folder / name)


@pytest.mark.parametrize("number", ["%16.7E", " %.3g", "\t%r", " %28.18f"])
def test_any_columns_and_rows_match_numpy(tmp_path, number):
    read = table(tmp_path, "".join(7 * number % tuple(row) + "\n" for row in VALUES.tolist()))
    expected, rows = np.loadtxt(read.path), np.array([0, 1, 2, 40, 42, 299])
    assert np.array_equal(read.read(range(7)), expected)
    assert np.array_equal(read.read([6, 0, 6], rows), expected[rows][:, [6, 0, 6]])


CLEAN = "\n".join(LINES) + "\n"
SAME = {
    "windows.txt": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no_last_newline.txt": CLEAN[:-1],
    "comments.txt": "# a\nb c\n" + CLEAN.replace("\n", " # 1 2\n\n  # 1 2 3 4 5 6\n") + "#end",
    "killed_between_fields.txt": CLEAN + LINES[0][:60],
    "killed_in_exponent.txt": CLEAN + "1 1 1 1 1 1 1.5e-",
    "killed_in_last_field.txt": CLEAN + LINES[0][:-9],
    "killed_then_padded.txt": CLEAN + LINES[0][:60] + "\0" * 3000,
    "chain.txt.gz": gzip.compress(CLEAN.encode()),
    "chain.txt.xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("in_memory", [10, 10**6])
def test_files_as_they_come(tmp_path, monkeypatch, name, in_memory):
    monkeypatch.setattr(seekable, "_IN_MEMORY", in_memory)
    read = table(tmp_path, SAME[name], name)
    assert np.array_equal(read.read(range(7)), VALUES)
    assert np.array_equal(pickle.loads(pickle.dumps(read)).read([3])[:, 0], VALUES[:, 3])
    assert bool(read.notes) == name.startswith("killed")


@pytest.mark.parametrize(
    ("last", "rows"), [("     7.5     1.5", 21), ("     7.5  1.2345", 21), ("     7.5  1.234", 20)]
)
def test_in_fixed_width_the_last_lines_length_decides(tmp_path, last, rows):
    assert len(table(tmp_path, "     7.5  1.2345\n     7.5   1.234\n" * 10 + last)) == rows


def test_fortran_numbers(tmp_path):
    read = table(tmp_path, "0.1-308 0.25+101 1.5D0 NaN -Infinity\n" * 2)
    expected = [1e-309, 0.25e101, 1.5, np.nan, -np.inf]
    assert np.array_equal(read.read(range(5))[1], expected, equal_nan=True)


@pytest.mark.parametrize(
    "damaged", [LINES[0][:50], LINES[0][:50] + LINES[1], LINES[0].replace("\t", "", 1)]
)
def test_a_damaged_line_is_named(tmp_path, damaged):
    with pytest.raises(Refusal, match=r"chain\.txt, line 102 has \d+ columns"):
        table(tmp_path, "\n".join(["# header", *LINES[:100], damaged, *LINES[100:], ""]))


def test_a_field_moved_to_the_next_line_is_caught_in_fixed_width(tmp_path):
    with pytest.raises(Refusal, match="line 2"):
        table(tmp_path, " 1 2 3\n 1 2  \n1 2 33\n 1 2 3\n")


@pytest.mark.parametrize("word", ["*******", "1_0", "1.2.3", "1" * 80 + "e-79"])
def test_a_word_matters_only_in_a_used_column(tmp_path, word):
    read = table(tmp_path, f"1 2 3\n\n4 {word} 6\n7 8 9\n")
    assert read.read([0, 2]).sum() == 30
    with pytest.raises(Refusal, match="line 3, column 2"):
        read.read([1])


def test_a_growing_file_keeps_its_rows_and_a_rewritten_one_is_refused(tmp_path):
    read = table(tmp_path, CLEAN)
    read.path.write_text(CLEAN + LINES[0][:30])
    assert np.array_equal(read.read([2])[:, 0], VALUES[:, 2])
    read.path.write_text(CLEAN[:5000])
    with pytest.raises(Refusal, match="rewritten"):
        read.read([2])


@pytest.mark.parametrize("content", [gzip.compress(CLEAN.encode())[:900], b"not gzip"])
def test_a_broken_archive_is_refused(tmp_path, content):
    with pytest.raises(Refusal, match=r"Cannot read .*chain\.txt\.gz"):
        table(tmp_path, content, "chain.txt.gz")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(200, 2000), st.integers(0, 200), st.binary(max_size=4))
def test_damage_gives_a_refusal_or_what_splitting_gives(tmp_path_factory, start, length, junk):
    whole = "\n".join([*LINES[:20], ""]).encode()
    content = whole[:start] + junk + whole[start + length :]
    try:
        values = table(tmp_path_factory.getbasetemp(), content).read([0, 5])
    except Refusal:
        return
    blanks = bytes.maketrans(bytes(range(32)), b" " * 32)
    rows = [line.partition(b"#")[0].translate(blanks).split() for line in content.split(b"\n")]
    assert values.tolist() == [[float(row[0]), float(row[5])] for row in rows if row]


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + 64 * "a" + "\nsize 5200\n"
ROWS = "".join(f"{1 + row % 3} {row} {row / 7} {-row}\n" for row in range(20))
GETDIST = {"run_1.txt": ROWS, "run_2.txt": ROWS, "run.paramnames": "a\nb\n", "run.ranges": "a 0 9"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content)


@pytest.mark.parametrize("name", [*GETDIST, "run_3.txt.gz"])
def test_a_git_lfs_pointer_in_a_run_is_named(tmp_path, name):
    write(tmp_path, GETDIST | {name: POINTER})
    with pytest.raises(Refusal, match=f"{name} is a Git LFS pointer.*git lfs pull"):
        read_run(tmp_path / "run")


@pytest.mark.parametrize("name", ["other.h5", "other.csv.gz", "other_result.json", "other.txt"])
def test_a_git_lfs_pointer_matters_only_if_it_is_asked_for(tmp_path, name):
    write(tmp_path, GETDIST | {name: POINTER})
    assert len(read_run(tmp_path).tables) == 2
    with pytest.raises(Refusal, match="Git LFS"):
        read_run(tmp_path / name)


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize("content", [ROWS, "# weight logpost a b\n" + ROWS, "a,b\n1,2\n3,4\n5,7\n"])
def test_leading_nul_bytes_change_nothing(tmp_path, content, count):
    write(tmp_path, {"clean.txt": content, "nul.txt": "\0" * count + content})
    clean, nul = (read_run(tmp_path / name, names=["a", "b"]) for name in ("clean.txt", "nul.txt"))
    assert nul.format == clean.format and contents(nul) == contents(clean)
