"""A run's report, as one HTML page."""

import base64
import html
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import ORIGIN_FILE, read_text
from pyfa.report.html_page import html_page
from pyfa.report.markup import as_html
from pyfa.report.table import Table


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
    return html_page(title, lead, f"<nav>{links}</nav>\n{body}")


def _figure(name: str, image: bytes) -> str:
    label = html.escape(name)
    source = f"data:image/png;base64,{base64.b64encode(image).decode()}"
    return f'<figure><img alt="{label}" src="{source}"><figcaption>{label}</figcaption></figure>'
