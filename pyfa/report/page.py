"""The report as one HTML page that holds its own images and needs no network or script."""

import base64
import html
from collections.abc import Mapping, Sequence

from pyfa.report.markup import as_html
from pyfa.report.table import Table

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 78rem;
       margin: 0 auto; padding: 1rem 1.25rem 4rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de; }
h3 { font-size: 1rem; margin: 1.75rem 0 .4rem; }
nav a { margin-right: 1rem; color: #0b62a4; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem;
        overflow-wrap: normal; }
th, td { padding: .15rem .5rem; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 9rem; }
th { white-space: normal; }
thead { border-bottom: 1px solid #57606a; }
tbody tr:nth-child(even) { background: #f3f5f7; }
.notes, .about, figcaption { color: #57606a; font-size: .9rem; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
pre { background: #f3f5f7; padding: 1rem; overflow-x: auto; }
"""


def render_page(
    title: str,
    about: str,
    results: Sequence[Table],
    figures: Mapping[str, bytes],
    data: Table,
    settings: str,
    provenance: Sequence[Table],
) -> str:
    """`figures` maps file names to PNG bytes, and `settings` is YAML."""
    sections = {
        "Results": "\n".join(map(as_html, results)),
        "Figures": "\n".join(_figure(name, image) for name, image in figures.items()),
        "Data": as_html(data),
        "Run": "\n".join(map(as_html, provenance)),
        "Settings": f"<pre>{html.escape(settings)}</pre>",
    }
    names = [name for name, content in sections.items() if content]
    links = "".join(f'<a href="#{name.lower()}">{name}</a> ' for name in names)
    body = "\n".join(f'<h2 id="{name.lower()}">{name}</h2>\n{sections[name]}' for name in names)
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<style>{_STYLE}</style>
<h1>{html.escape(title)}</h1>
<p class="about">{html.escape(about)}</p>
<nav>{links}</nav>
{body}
</html>"""


def _figure(name: str, image: bytes) -> str:
    label = html.escape(name)
    source = f"data:image/png;base64,{base64.b64encode(image).decode()}"
    return f'<figure><img alt="{label}" src="{source}"><figcaption>{label}</figcaption></figure>'
