"""Transcripts as people keep them beside their recordings, or in a spreadsheet."""

import re
from pathlib import Path

from pyfa.io.tables import read_text
from pyfa.words import Speller

_TIMED_LINE = re.compile(r"\s*(\d+\.?\d*)\s+(\d+\.?\d*)\s+(\S.*)")
_PAUSES = ("sil", "sp", "pau", "h#")
_LEAST_SAMPLES = 1000  # a whole number below this is more likely a word than an utterance's end
_ELISION = re.compile(r"(?<![\w'’])['’]\w[\w'’]*|[\w'’]*\w['’](?![\w'’])")
_QUOTATION = re.compile(r"(?<!\w)['‘](?=\S).*?(?<=\S)['’](?!\w)")


def read_transcript(path: Path) -> str:
    """Without the times that begin each line, as TIMIT, HTK and Audacity write them."""
    text = read_text(path)
    found = [_TIMED_LINE.fullmatch(line) for line in text.split("\n") if line.strip()]
    if not (lines := [own for own in found if own]) or len(lines) < len(found):
        return text
    times = [float(time) for line in lines for time in line.group(1, 2)]
    are_seconds = all("." in line[2] for line in lines)
    are_samples = times[-1] >= _LEAST_SAMPLES and (times[0] == 0 or len(lines) > 1)
    if times[::2] != sorted(times[::2]) or times[0] > times[1] or not (are_seconds or are_samples):
        return text
    return "\n".join(line[3] for line in lines if line[3].strip().lower() not in _PAUSES)


def plain_words(text: str) -> list[str]:
    """Before any lexicon is known. An apostrophe that is no quotation mark stays, as in 'em."""
    return Speller(_ELISION.findall(_QUOTATION.sub(" ", text))).words(text)
