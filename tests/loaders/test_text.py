import gzip
import lzma
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loaded import contents

from sddr_chains import Refusal
from sddr_chains.loaders import read_run
from sddr_chains.loaders.tables import Joined, RowSubset
from sddr_chains.loaders.text import TextTable

VALUES = np.random.default_rng(0).normal(size=(300, 7)) * 10.0 ** np.arange(-9, 12, 3)
LINES = ["\t".join(map(repr, row)) for row in VALUES.tolist()]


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
    "old_mac.txt": CLEAN.replace("\n", "\r"),
    "nul_bytes.txt": ("\n" + CLEAN).replace("\n", "\n\0\0 ")[1:],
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
def test_files_as_they_come(tmp_path, name):
    read = table(tmp_path, SAME[name], name)
    assert np.array_equal(pickle.loads(pickle.dumps(read)).read([3])[:, 0], VALUES[:, 3])
    assert np.array_equal(read.read(range(7)), VALUES)
    assert bool(read.notes) == name.startswith("killed")


@pytest.mark.parametrize(
    ("last", "rows"), [("     7.5     1.5", 21), ("     7.5  1.2345", 21), ("     7.5  1.234", 20)]
)
def test_in_fixed_width_the_last_lines_length_decides(tmp_path, last, rows):
    assert len(table(tmp_path, "     7.5  1.2345\n     7.5   1.234\n" * 10 + last)) == rows


@pytest.mark.parametrize("last", ["0", "word"])
def test_a_whole_last_line_needs_no_newline(tmp_path, last):
    above = "1" if last == "0" else "other"
    read = table(tmp_path, f"1.5 2.5 {above}\n" * 3 + f"1.5 2.5 {last}")
    assert len(read) == 4 and not read.notes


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


@pytest.mark.parametrize("word", ["*******", "1_0", "1.2.3"])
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
        read.read([3])


def test_whole_columns_are_read_once_and_a_few_rows_are_not_kept(tmp_path):
    read, few = table(tmp_path, CLEAN), np.arange(0, 300, 30)
    read.read([0])
    RowSubset(RowSubset(read, few), np.arange(2)).read([1])
    Joined((read,), 7, np.empty((300, 0))).read([2])
    read.read([3], few)
    read.path.unlink()
    assert np.array_equal(read.read([2, 0, 1], few), VALUES[few][:, [2, 0, 1]])
    with pytest.raises(Refusal, match="Cannot read"):
        read.read([3])


@pytest.mark.parametrize("delimiter", [" ", ",", ";"])
def test_a_wide_table_of_several_megabytes(tmp_path, delimiter):
    values = np.random.default_rng(1).integers(-9999, 9999, (6000, 80)) / 8
    values[4000, 41] = np.nan
    lines = [delimiter.join(map(repr, row)) for row in values.tolist()]
    lines[4000] = lines[4000].replace("nan", "nan" if delimiter == " " else "")
    lines.insert(5000, "# a remark")
    content = "\n".join([*lines, ""]).replace(".", "," if delimiter == ";" else ".")
    (tmp_path / "wide.txt").write_text(content)
    for columns in ([0, 1], [5, 20], [41], [60, 70], [79], [0, 79]):
        read = TextTable(tmp_path / "wide.txt", delimiters=";,")
        assert np.array_equal(read.read(columns), values[:, columns], equal_nan=True)
    assert read.comments == [(5000, "# a remark")] and read.locate(5000) == "wide.txt, line 5002"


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
    lines = content.decode(errors="replace").split("\n")
    rows = [line.strip("\0").partition("#")[0].split() for line in lines]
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


def test_a_folder_with_only_a_git_lfs_pointer_says_so(tmp_path):
    write(tmp_path, {"run.h5": POINTER})
    for source in (tmp_path, tmp_path / "run"):
        with pytest.raises(Refusal, match="Git LFS"):
            read_run(source)


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize("content", [ROWS, "# weight logpost a b\n" + ROWS, "a,b\n1,2\n3,4\n5,7\n"])
def test_leading_nul_bytes_change_nothing(tmp_path, content, count):
    write(tmp_path, {"clean.txt": content, "nul.txt": "\0" * count + content})
    clean, nul = (read_run(tmp_path / name, names=["a", "b"]) for name in ("clean.txt", "nul.txt"))
    assert nul.format == clean.format and contents(nul) == contents(clean)
