"""A page of the alignments that most need checking, each drawn over its spectrogram."""

import base64
import html
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyfa.io.ctm import MISMATCH, OK, PARTIAL, AlignedWord, Alignment
from pyfa.io.heard import mixed
from pyfa.io.recordings import Source, read_utterances
from pyfa.report.alignment_files import Checked, spoken
from pyfa.report.html_page import html_page
from pyfa.report.markup import as_html
from pyfa.report.table import Table

FILES_SHOWN = 20
_WORST_FIRST = (MISMATCH, PARTIAL, OK)
_SECONDS, _PIXELS_A_SECOND, _HEIGHT, _ROW = 5.0, 240, 130, 20
_WINDOW_SECONDS, _DEPTH_DB, _PIXELS_A_LETTER = 0.006, 55, 7


class Finding(NamedTuple):
    """A recording's worst utterance."""

    row: Checked
    alignment: Alignment
    source: Source


def rank(row: Checked) -> tuple[int, float]:
    return _WORST_FIRST.index(row.status), math.inf if math.isnan(
        row.fit
    ) and row.status == OK else np.nan_to_num(row.fit)


def alignment_page(
    summary: str, failed: Sequence[Checked], findings: Sequence[Finding], rate: int, least_fit: float
) -> str:
    lead = (
        f"{summary} These are the worst files, each at its most doubtful place. utterances.csv lists all. "
        f"The fit of words that were said is usually above 0. Those below {least_fit:g} are red."
    )
    rows = [[row.file, row.reason] for row in failed[:FILES_SHOWN]]
    table = Table(f"Not aligned: {len(failed):,}", ["file", "reason"], rows, text_columns=2)
    sections = [as_html(table)] * bool(failed) + [_section(own, rate, least_fit) for own in findings]
    return html_page("Alignments to check", lead, "\n".join(sections))


def _section(finding: Finding, rate: int, least_fit: float) -> str:
    row, alignment, source = finding
    facts = [row.status, f"fit {row.fit:.1f}" * (not math.isnan(row.fit)), row.reason]
    about = "; ".join(filter(None, facts))
    head = f'<h3>{html.escape(row.file)}</h3>\n<p class="about">{html.escape(about)}</p>'
    start = max(row.start, min(_worst_moment(alignment) - _SECONDS / 2, row.end - _SECONDS))
    cut = source.cuts[0]._replace(start=start, end=min(row.end, start + _SECONDS))
    heard = read_utterances([mixed(source._replace(cuts=(cut,)))], rate, [])
    pictures = (_picture(samples, rate, start, alignment, least_fit) for _, samples in heard)
    return f"{head}\n{next(pictures, '')}"


def _worst_moment(alignment: Alignment) -> float:
    if alignment.status == PARTIAL:
        return max(alignment.doubts, key=lambda own: own.duration).start
    words = [own for own in alignment.words if isinstance(own, AlignedWord) and not math.isnan(own.fit)]
    return min(words, key=lambda own: own.fit).start if words else 0.0


def _picture(samples: np.ndarray, rate: int, start: float, alignment: Alignment, least_fit: float) -> str:
    seconds = len(samples) / rate
    width, height = max(1, round(seconds * _PIXELS_A_SECOND)), _HEIGHT + (3 + bool(alignment.doubts)) * _ROW
    image = _spectrogram(samples, rate, width)
    parts = [f'<image width="{width}" height="{_HEIGHT}" preserveAspectRatio="none" href="{image}"/>']
    for row, own in enumerate([spoken(alignment, "phones"), alignment.words, alignment.doubts]):
        for timed in own:
            left, right = ((timed.start + own - start) * _PIXELS_A_SECOND for own in (0, timed.duration))
            is_poor = not isinstance(timed, AlignedWord) or (row == 1 and timed.fit < least_fit)
            if right > 0 and left < width:
                parts.append(_box(timed.word, max(left, -1), min(right, width + 1), row, is_poor))
    for second in range(math.ceil(start), math.ceil(start + seconds)):
        parts.append(
            f'<text x="{(second - start) * _PIXELS_A_SECOND:.1f}" y="{height - 5}">|{second} s</text>'
        )
    about = f"Spectrogram up to {rate / 2000:g} kHz, with phones and words"
    frame = f'<svg width="{width}" height="{height}" font-size="11" role="img" aria-label="{about}">'
    return f'<div class="scroll">{frame}{"".join(parts)}</svg></div>'


def _box(label: str, left: float, right: float, row: int, is_poor: bool) -> str:
    """A phone's, in row 0, also has lines up through the spectrogram."""
    top, width, text = _HEIGHT + row * _ROW, right - left, html.escape(label)
    lines = f'<path d="M{left:.1f} 0V{top}M{right:.1f} 0V{top}" stroke="#0072B2" stroke-width=".6"/>'
    squeeze = f'textLength="{max(width - 1, 1):.1f}" lengthAdjust="spacingAndGlyphs"'
    return (
        f'{lines * (row == 0)}<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{_ROW}" '
        f'stroke="#57606a" fill="{"#ffc9b8" if is_poor else "#eef3f7"}"><title>{text}</title></rect>'
        f'<text x="{(left + right) / 2:.1f}" y="{top + 14}" text-anchor="middle" '
        f"{squeeze * (len(label) * _PIXELS_A_LETTER > width)}>{text}</text>"
    )


def _spectrogram(samples: np.ndarray, rate: int, width: int) -> str:
    """A PNG, as an address that holds it."""
    from PIL import Image

    length = round(_WINDOW_SECONDS * rate)
    padded = np.pad(np.diff(samples, prepend=samples[:1]), (length // 2, length))
    frames = padded[np.linspace(0, len(samples), width, dtype=int)[:, None] + np.arange(length)]
    levels = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(length), 2 * length)).T[::-1] + 1e-3)
    shades = np.clip((np.percentile(levels, 99.8) - levels) / _DEPTH_DB, 0, 1)
    image = io.BytesIO()
    Image.fromarray(17 * np.rint(15 * shades).astype(np.uint8)).save(image, "PNG")
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
