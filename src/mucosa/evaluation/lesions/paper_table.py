"""The papers' measures by source, as a table to paste into a paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mucosa.core.files import write_text
from mucosa.core.tables.table import write_csv
from mucosa.evaluation.bootstrap import by_group
from mucosa.evaluation.estimates import Tree, plain
from mucosa.evaluation.lesions import paper_measures
from mucosa.evaluation.lesions.scorer import LesionScore
from mucosa.evaluation.tables import Cell, Table

_HEADINGS = {"model": "Model", "images": "Images", **paper_measures.TITLES}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
)


def rows_by_source(scores: Mapping[str, Sequence[LesionScore]], dataset: str) -> list[Tree]:
    """A row for each source with an outlined lesion, and for each model that `scores` names."""
    rows = []
    for model, own in scores.items():
        if measured := [score for score in own if score.paper]:
            sources = [score.sample.attributes.get("source") or dataset for score in measured]
            sums = by_group(paper_measures.tally([score.paper for score in measured]), sources)
            figures = paper_measures.figures(sums)["paper"]
            for row, source in enumerate(dict.fromkeys(sources)):
                values = plain({name: each[row] for name, each in figures.items()})
                rows.append({"source": source, "model": model, **values})
    return sorted(rows, key=lambda row: row["source"])


def paper_table(rows: Sequence[Tree]) -> Table:
    return Table(
        ["Source", *_HEADINGS.values()],
        [(row["source"], [Cell(row[name]) for name in _HEADINGS]) for row in rows],
    )


def write_paper_tables(folder: Path, rows: Sequence[Tree]) -> None:
    write_csv(folder / "paper_table.csv", ["source", *_HEADINGS], rows)
    table = paper_table(rows)
    heading, *body = (
        " & ".join(text.translate(_LATEX) for text in line) + r" \\"
        for line in [table.columns, *([source, *map(str, cells)] for source, cells in table.rows)]
    )
    begin = r"\begin{tabular}{ll" + "r" * (len(table.columns) - 2) + "}"
    lines = [begin, r"\hline", heading, r"\hline", *body, r"\hline", r"\end{tabular}"]
    write_text(folder / "paper_table.tex", "\n".join(lines) + "\n")
