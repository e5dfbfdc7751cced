"""The report as one HTML page that holds its own images and needs no network or script."""

import base64
import html
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import ORIGIN_FILE, read_text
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
.words th, .words td { text-align: left; white-space: normal; }
thead { border-bottom: 1px solid #57606a; }
tbody tr:nth-child(even) { background: #f3f5f7; }
.notes, .about, figcaption { color: #57606a; font-size: .9rem; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
pre { background: #f3f5f7; padding: 1rem; overflow-x: auto; }
"""


def data_table(feature_dirs: Iterable[Path], work_dir: Path) -> Table:
    """A row for each data directory, however many front ends were used on it."""
    rows: dict[str, list[str]] = {}
    for folder in sorted(feature_dirs, key=lambda path: len(str(path))):
        speech, features = DataDir(folder), FeatureSet(folder)
        labels = {
            speech.person[name]: own[-1] if own else speech.sex.get(name, "unlabelled")
            for name, own in speech.groups.items()
        }
        figures = (
            len(speech.utterances),
            len(features.unusable),
            round(sum(features.frames.values()) * features.front_end.frame_seconds / 60, 1),
            len(labels),
        )
        by_label = ", ".join(f"{count} {group}" for group, count in sorted(Counter(labels.values()).items()))
        rows.setdefault(
            read_text(folder / ORIGIN_FILE),
            [os.path.relpath(folder, work_dir), *(f"{own:,}" for own in figures), by_label],
        )
    return Table(
        "Data directories",
        ["set", "utterances", "unusable", "minutes of frames", "speakers", "by label"],
        sorted(rows.values()),
    )


def render_page(
    title: str, about: str, tables: Mapping[str, Sequence[Table]], figures: Mapping[str, bytes], settings: str
) -> str:
    """`tables` go by section, `figures` maps file names to PNG bytes, and `settings` is YAML."""
    first, *others = ((name, "\n".join(map(as_html, own))) for name, own in tables.items())
    drawn = "\n".join(_figure(name, image) for name, image in figures.items())
    sections = dict([first, ("Figures", drawn), *others, ("Settings", f"<pre>{html.escape(settings)}</pre>")])
    names = [name for name, content in sections.items() if content]
    links = "".join(f'<a href="#{name.lower()}">{name}</a> ' for name in names)
    body = "\n".join(f'<h2 id="{name.lower()}">{name}</h2>\n{sections[name]}' for name in names)
    lead = "Tables are numbered as in the paper. The section Names explains each system and term."
    lead = f"Measured on {about}. {lead}" if about else lead
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<style>{_STYLE}</style>
<h1>{html.escape(title)}</h1>
<p class="about">{html.escape(lead)}</p>
<nav>{links}</nav>
{body}
</html>"""


def _figure(name: str, image: bytes) -> str:
    label = html.escape(name)
    source = f"data:image/png;base64,{base64.b64encode(image).decode()}"
    return f'<figure><img alt="{label}" src="{source}"><figcaption>{label}</figcaption></figure>'
