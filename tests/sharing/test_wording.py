"""Which of the user's columns are shared."""

from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.cohorts.design import Design
from mucosa.cohorts.user_table import UserTable
from mucosa.core.tables.table import Row
from mucosa.sharing.design import SharedDesign
from mucosa.sharing.key import Key

DATE_FORMATS = (
    "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%y", "%Y%m%d", "%d%m%y", "%d %b %Y", "%B %Y", "%b %y", "%d %B", "%B", "%Y",
    "%m.%Y", "%d.%m", "%d.%m.", "%m/%y", "%y%m", "%Y-%m-%dT09:30", "%Y年%m月%d日", "seen on %d/%m",
)  # fmt: skip


def decided(heading, cells):
    name = heading.lower()
    rows = {f"s{n}": Row(n, {name: cell}) for n, cell in enumerate(cells)}
    design = Design(table=UserTable(file="t.csv", headings={name: heading}, rows=rows))
    return SharedDesign(design, Key(Path("no such key.csv")), ()).columns[name]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Age (years)", ["61", "47", "NA", "unknown"]),
        ("BMI", ["24,5", "31"]),
        ("polyp_count", ["0", "3"]),
        ("Sex", ["F", "m"]),
        ("Arm", ["A", "arm B"]),
        ("Bowel preparation", ["2 L PEG", "PEG + simethicone", "clear liquids", "4L"]),
        ("reader 2", ["85%", "7.5%"]),
    ],
)
def test_numbers_and_plain_groups_are_kept(heading, cells):
    column = decided(heading, cells)
    assert (column.cells, column.shared_as) == ("kept", heading)


@pytest.mark.parametrize(
    ("heading", "cells", "fate"),
    [
        ("Endoscopist", ["Dr Okafor", "dr okafor", "Young", "Young"], "pseudonyms"),
        ("Arm", ["김민준", "김민준"], "pseudonyms"),
        ("Arm", ["Anna Berg", "Li Wei"], "left out"),
        ("Arm", ["M. F.", "N. A. H."], "left out"),
        ("Arm", ["PEG", "PEG", "PEG, says Anna"], "left out"),
        ("Age", ["4471123", "61"], "left out"),
        ("Age", ["007", "012"], "left out"),
        ("Age", ["45363", "45364"], "left out"),
        ("Score", ["P12", "P13"], "left out"),
        ("Score", ["M12", "F13"], "left out"),
        ("MRN", ["101", "102"], "left out"),
        ("Fall", ["101", "102", "unknown"], "left out"),
        ("Group", ["capsule 12", "capsule 13"], "left out"),
        ("Study no.", ["101", "102"], "left out"),
        ("Geburtstag", ["12", "12", "12", "30"], "left out"),
        ("Patient ID", ["1", "2"], "pseudonyms"),
    ],
)
def test_what_may_be_a_name_an_id_or_a_part_of_a_date_is_not_kept(heading, cells, fate):
    assert decided(heading, cells).cells == fate


def test_a_heading_may_be_a_name_too():
    column = decided("Dr Okafor, 12 March", ["0.8", "0.75"])
    assert column.cells == "kept"
    assert column.shared_as.startswith("column-")


@pytest.mark.parametrize("form", DATE_FORMATS)
@given(st.lists(st.dates(date(1915, 1, 1), date(2035, 1, 1)), min_size=1, max_size=4))
def test_no_date_is_kept_even_under_a_harmless_heading(form, dates):
    assert decided("Score", [each.strftime(form) for each in dates * 2]).cells != "kept"
