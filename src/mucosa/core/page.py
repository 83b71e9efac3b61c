"""Rendering a template to one HTML file that needs nothing else."""

from base64 import b64encode
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mucosa import __version__
from mucosa.core.files import write_text
from mucosa.core.times import clock

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ACCENT = "#0f766e"
MUTED = "#64748b"


def write_page(path: Path, template: str, **context: Any) -> None:
    write_text(path, render(template, **context))


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(version=__version__, **context)


def data_uri(data: bytes, media_type: str = "image/jpeg") -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this many inches. Matplotlib loads only now: it takes half a second."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def figure_uri(figure: "Figure") -> str:
    """The figure in the reports' style, as the `src` of an image."""
    from matplotlib.text import Text

    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # A user's "$" is a dollar sign.
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=150)
    return data_uri(buffer.getvalue(), "image/png")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mucosa", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        data_uri=data_uri,
        fixed=lambda value, digits=3: "n/a" if value is None else f"{value:.{digits}f}",
        percent=lambda value, digits=0: "n/a" if value is None else f"{value:.{digits}%}",
        count="{:,}".format,
    )
    environment.globals["clock"] = clock
    return environment
