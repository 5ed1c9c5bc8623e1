"""A self-contained HTML page. Every string given to it is shown as text, never as markup."""

import base64
import io
import math
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from lstat import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CSS = """
body { font: 15px/1.55 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 1180px; margin: 2.5rem auto; padding: 0 1.25rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; margin-bottom: .2rem }
h2 { font-size: 1.25rem; margin-top: 2.6rem; border-bottom: 1px solid #d9dee7 }
p, li { max-width: 52rem }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin: 1rem 0 }
a { color: #0072b2; text-decoration: none }
.muted, figcaption, footer, dt { color: #667085 }
figure { margin: 1.6rem 0 }
figcaption { font-size: .92rem; margin: .4rem 0; max-width: 52rem }
figcaption b { color: #1c2430 }
img { max-width: 100%; height: auto }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .84rem; font-variant-numeric: tabular-nums }
th, td { padding: .16rem .55rem; text-align: right }
th { white-space: nowrap }
thead tr:last-child th { border-bottom: 1px solid #667085 }
thead tr + tr:last-child:has(th:last-child:empty) th { text-align: left }
thead th[colspan] { text-align: center; border-bottom: 1px solid #d9dee7 }
tbody th { text-align: left; font-weight: 500; vertical-align: top }
tbody tr:has(th[rowspan]) > * { border-top: 1px solid #d9dee7 }
tbody tr:hover td { background: #f2f5f9 }
dl { display: grid; grid-template-columns: fit-content(30%) minmax(0, 1fr); gap: .15rem 1.2rem }
dd { margin: 0 }
pre { background: #f2f5f9; padding: .8rem; overflow-x: auto; font-size: .85rem }
summary { cursor: pointer; color: #0072b2; margin: .6rem 0 }
footer { margin-top: 3rem; font-size: .85rem }
@media print { figure { break-inside: avoid } nav { display: none } }
"""

_DOCUMENT = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{css}</style>
</head>
<body>
<h1>{title}</h1>
<p class="muted">{subtitle}</p>
<nav>{contents}</nav>
{body}
<footer>Made with lstat {version}.</footer>
</body>
</html>
"""


class Page:
    """Add parts in reading order, then ``write``."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._parts: list[str] = []
        self._headings: list[str] = []

    def heading(self, text: str) -> None:
        self._parts.append(f'<h2 id="part-{len(self._headings)}">{escape(text)}</h2>')
        self._headings.append(text)

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def bullets(self, lines: Iterable[str]) -> None:
        self._parts.append("<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>")

    def facts(self, facts: Mapping[str, object]) -> None:
        pairs = (f"<dt>{escape(k)}</dt><dd>{escape(str(v))}</dd>" for k, v in facts.items())
        self._parts.append("<dl>" + "".join(pairs) + "</dl>")

    def listing(self, text: str, *, folded: str = "") -> None:
        """Text in a fixed-width font. With ``folded`` it hides behind that line until clicked."""
        self._add(f"<pre>{escape(text)}</pre>", folded)

    def table(
        self, frame: pd.DataFrame, title: str = "", caption: str = "", *, folded: str = ""
    ) -> None:
        """The frame with its index; floats get four significant digits."""
        with pd.option_context("display.max_colwidth", None):
            table = frame.to_html(escape=True, border=0, na_rep="–", float_format=number)
        html = f'<figure>{_caption(title, caption)}<div class="scroll">{table}</div></figure>'
        self._add(html, folded)

    def figure(
        self,
        figure: "Figure",
        title: str = "",
        caption: str = "",
        *,
        kind: Literal["svg", "png"] = "svg",
    ) -> None:
        """Embed a figure. PNG suits one with very many points."""
        image = io.BytesIO()
        figure.savefig(image, format=kind, dpi=160, metadata={"Date": None})
        media = "svg+xml" if kind == "svg" else kind
        source = f"data:image/{media};base64,{base64.b64encode(image.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(title or caption)}" '
            f'width="{figure.get_figwidth() * 104:.0f}">{_caption(title, caption)}</figure>'
        )

    def html(self) -> str:
        links = (f'<a href="#part-{i}">{escape(text)}</a>' for i, text in enumerate(self._headings))
        return _DOCUMENT.format(
            title=escape(self.title),
            subtitle=escape(self.subtitle),
            css=_CSS,
            contents="".join(links),
            body="\n".join(self._parts),
            version=__version__,
        )

    def write(self, path: str | Path) -> None:
        Path(path).write_text(self.html(), encoding="utf-8")

    def _add(self, html: str, folded: str) -> None:
        self._parts.append(
            f"<details><summary>{escape(folded)}</summary>{html}</details>" if folded else html
        )


def number(value: Any, digits: int = 4) -> str:
    """Significant digits with their trailing zeros, and an exponent only at the extremes."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def _caption(title: str, caption: str) -> str:
    if not (title or caption):
        return ""
    return f"<figcaption><b>{escape(title)}</b> {escape(caption)}</figcaption>"
