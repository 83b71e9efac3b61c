from contextlib import suppress
from datetime import date, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from mucosa.core.errors import InputError
from mucosa.core.tables.numbers import parse_number
from mucosa.core.tables.stored import read_csv
from mucosa.core.tables.table import read_table, write_csv


@pytest.fixture
def read(tmp_path):
    def read(text, required=()):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, required)

    return read


def numbers(table, column):
    return [table.number(row, column) for row in table.rows]


@pytest.mark.parametrize("required", [(), ("name", "iou")])
@pytest.mark.parametrize(
    "text",
    [
        "name,iou,fps\na,0.5,20\nb,0.25,30\n",
        "\ufeffName , IoU ,FPS\r\n a , 0.5 , 20\r\nb,0.25,30",
        "name,iou,fps\ra,0.5,20\rb,0.25,30\r",
        "name;iou;fps\na;0,5;20\nb;0,25;30\n",
        "name\tiou\tfps\na\t0,5\t20\nb\t0,25\t30\n",
        "sep=|\nname|iou|fps\na|0.5|20\nb|0.25|30\n",
        "Results, March\n\nname;iou;fps\n\na;0,5;20\n;;\nb;0,25;30\n",
        "Results; final,,\nExported,today,\n,,\nname,iou,fps\na,0.5,20\nb,0.25,30\n",
        ",name,,iou,fps,\n,a,,0.5,20,\n,b,,0.25,30,\n",
        '"name","iou","fps"\n"a" , "0,5","20"\n"b","0,25","30",,\n',
        "# one, two, three\nname,iou,fps\na,50%,20\n# a note\nname,iou,fps\nb,25 %,30\n",
    ],
)
def test_saved_forms_give_the_same_table(read, text, required):
    table = read(text, required)
    assert table.columns == ["name", "iou", "fps"]
    assert [row.cells["name"] for row in table.rows] == ["a", "b"]
    assert numbers(table, "iou") == [0.5, 0.25]


def test_two_columns_under_a_title_with_a_comma(read):
    assert numbers(read("Results, March\nname;iou\na;0,5\nb;0,25\n"), "iou") == [0.5, 0.25]


def test_one_column_keeps_its_commas(read):
    table = read("My frames\nImage\nleft, upper.jpg\nb.jpg\n", ["image"])
    assert [row.cells for row in table.rows] == [{"image": "left, upper.jpg"}, {"image": "b.jpg"}]


def test_short_rows_are_padded_and_lines_count_from_the_top_of_the_file(read):
    table = read('title\n\nimage,note\na,"two\nlines"\nb\n', ["image"])
    assert [(row.line, row.cells["note"]) for row in table.rows] == [(4, "two\nlines"), (6, "")]


def test_a_column_without_a_heading_is_kept(read):
    table = read(",iou,fps\na,1,2\nb,3,4\n")
    assert table.columns == ["column 1", "iou", "fps"]
    assert not table.has_heading("column 1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("file,patient\na,1\n", "no column named image.*file, patient"),
        ("image,Patient,patient\na,1,2\n", "2 columns are named 'patient'"),
        ("image,x\na,1\nb,0,5\n", "line 3 has 3 cells"),
        ('image,x\na,"1\nb,2\n', "line 2: a quotation mark is never closed"),
        ("image\ncaf\xe9\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("image,x\na," + "x" * 200_000, "line 2.*limit"),
    ],
    ids=range(7),
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, ["image"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n;x\na;1.234\nb;0,5", [1234, 0.5]),
        ("n;x\na;1,234\nb;0,5", [1.234, 0.5]),
        ('n,x\na,"1,234"\nb,0.5', [1234, 0.5]),
        ("n,x\na,1.234\nb,2", [1.234, 2]),
        ("n;x\na;1.234.567,5\nb;1\u202f234", [1234567.5, 1234]),
        ("n;x\na;\u22121,5E-2\nb;,5", [-0.015, 0.5]),
    ],
)
def test_the_rest_of_the_table_settles_the_decimal_mark(read, text, expected):
    assert numbers(read(text), "x") == expected


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((cell, "not a number") for cell in ("NaN", "inf", "1e999", "1_0", "n/a", "1,2,3")),
        ("", "empty"),
        ("1.234", "ambiguous"),
        ("1,234", "ambiguous"),
    ],
)
def test_bad_numbers_are_refused_by_line(read, cell, cause):
    with pytest.raises(InputError, match=f"line 3: x .*{cause}"):
        numbers(read(f"n;x\na;1\nb;{cell}\nc;2\n"), "x")


def test_percent_signs_on_only_some_cells_are_refused(read):
    with pytest.raises(InputError, match=r"line 3.*percent sign"):
        numbers(read("n,x\na,95%\nb,94\n"), "x")


def test_a_workbook_is_searched_for_the_table(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Title"], [], [None, "Patient", "X"], [None, 7.0, 1.234], [None, "007", "0,5"]):
        sheet.append(row)
    book.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    assert [(row.line, row.cells["patient"]) for row in table.rows] == [(4, "7"), (5, "007")]
    assert numbers(table, "x") == [1.234, 0.5]


@pytest.mark.parametrize(
    ("value", "number_format", "text", "seconds"),
    [
        (time(0, 20), "h:mm", "0:20", 20),
        (time(1, 3), 'hh:mm "hours";@', "1:03", 63),
        (timedelta(hours=25, minutes=30), "[h]:mm", "25:30", 1530),
        (time(0, 20), "h:mm:ss", "0:20:00", 1200),
        (time(0, 20), "[$-F400]h:mm:ss\\ AM/PM", "0:20:00", 1200),
        (time(0, 1, 2, 500_000), "mm:ss.0", "0:01:02.5", 62.5),
        (time(0, 41, 30), "h:mm", "0:41:30", 2490),
        (timedelta(hours=25, seconds=10), "[h]:mm:ss", "25:00:10", 90010),
    ],
)
def test_a_time_cell_means_what_it_shows(tmp_path, value, number_format, text, seconds):
    book = Workbook()
    book.active.append(["at", "day", "share"])
    book.active.append([value, date(2024, 3, 5), 0.07])
    book.active["A2"].number_format, book.active["C2"].number_format = number_format, "0%"
    book.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    assert table.rows[0].cells == {"at": text, "day": "2024-03-05", "share": "7%"}
    assert table.seconds(table.rows[0], "at") == seconds


def test_a_damaged_workbook_is_named(tmp_path):
    (tmp_path / "table.xlsx").write_text("not a workbook")
    with pytest.raises(InputError, match="not a readable Excel"):
        read_table(tmp_path / "table.xlsx")


@given(st.lists(st.text("ab#=+-@'\",;\n é", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(path, ["id", "text"], [{"id": number, "text": text} for number, text in enumerate(texts)])
    assert "\n0,=" not in path.read_text(encoding="utf-8")
    assert [row.cells["text"] for row in read_table(path, ["id", "text"]).rows] == texts


def test_a_written_row_is_never_taken_for_a_comment(tmp_path):
    write_csv(tmp_path / "table.csv", ["id", "patient"], [{"id": "# 1", "patient": "P"}])
    assert [row.cells["id"] for row in read_table(tmp_path / "table.csv").rows] == ["# 1"]


@given(st.text('x1,;\t"\n\r#.%\0 '))
def test_any_text_is_a_table_or_an_input_error(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(text.encode())
    with suppress(InputError):
        table = read_table(path)
        assert all(list(row.cells) == table.columns for row in table.rows)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_either_decimal_mark_reads_back_exactly(value):
    assert parse_number(repr(value), ".") == parse_number(repr(value).replace(".", ","), ",") == value


@given(st.lists(st.text("ab#=-'\",;\n\r é"), min_size=1, max_size=5))
def test_our_own_files_read_back_exactly(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(path, ["Id", "text"], [{"Id": text, "text": text} for text in [*texts, "text"]])
    assert [row.cells for row in read_csv(path, ["Id"])] == [{"Id": t, "text": t} for t in [*texts, "text"]]


@pytest.mark.parametrize("text", ["id;x\n1;2\n", "id,x\n1\n", 'id,x\n1,"2\n', "title\nid,x\n1,2\n", ""])
def test_nothing_is_guessed_in_our_own_files(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match="CSV UTF-8 with commas"):
        read_csv(tmp_path / "table.csv", ["id"])
