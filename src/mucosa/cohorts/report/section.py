"""The statistics as HTML, for a task's report to place."""

from markupsafe import Markup

from mucosa.cohorts.report import plots
from mucosa.cohorts.statistics.summary import Statistics
from mucosa.core.page import render


def statistics_section(statistics: Statistics, noun: str, nouns: str) -> Markup:
    """`noun` and its plural are what the task calls one of its studies."""
    if statistics.design.is_empty:
        return Markup()
    context = {"statistics": statistics, "plots": plots, "noun": noun, "nouns": nouns}
    return Markup(render("cohorts/report/statistics.html", **context))
