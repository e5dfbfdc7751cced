"""Transcripts as people keep them beside their recordings, or in a spreadsheet."""

import re
from pathlib import Path

from pyfa.io.labels import parse_time
from pyfa.io.tables import read_text
from pyfa.words import Speller

_TIME = r"((?:\d+:){0,2}\d+(?:[.,]\d+)?)"
# HTK may put a score after the label.
_TIMED_LINE = re.compile(rf"\s*{_TIME}\s+{_TIME}(?:\s+(.*?))??(?:\s+-\d+\.\d+)?\s*")
# As subtitles and Whisper write them, perhaps under the cue's number.
_CUE = re.compile(rf"(?m)\AWEBVTT$|^(?:\d+\n)? *\[?{_TIME} *--> *{_TIME}\]?")
_PAUSES = ("sil", "sp", "pau", "h#")
_LEAST_SAMPLES = 1000  # a whole number below this is more likely a word than an utterance's end
_MARKED = re.compile(r"(?<![\w'’])(?:['’]\w[\w'’]*|[\w'’]*\w['’#-](?![\w'’-]))")
_QUOTATION = re.compile(r"(?<!\w)['‘](?=\S).*?(?<=\S)['’](?!\w)")


def read_transcript(path: Path) -> str:
    """Without the times that begin each line, as TIMIT, HTK, Audacity and subtitles write them."""
    text = _CUE.sub("", read_text(path))
    # Audacity gives a label's frequencies after a backslash, and Festival's header ends in a line of #.
    body = text.split("\n")
    body = body[body.index("#") + 1 :] if "#" in body else body
    found = [_TIMED_LINE.fullmatch(line) for line in body if line.strip() and line[0] != "\\"]
    if not (lines := [own for own in found if own]) or len(lines) < len(found):
        return text
    typed = [time.replace(",", ".") for line in lines for time in line.group(1, 2)]
    try:
        times = [parse_time(time, "time") for time in typed]
    except ValueError:
        return text
    are_seconds = not all(map(str.isdigit, typed))
    are_samples = times[-1] >= _LEAST_SAMPLES and (
        times[0] == 0 or len(lines) > 1 or times[-1] >= 10 * _LEAST_SAMPLES
    )
    if times[0] > times[1] or not (are_seconds or (are_samples and times[::2] == sorted(times[::2]))):
        return text
    in_order = sorted(zip(times[::2], lines, strict=True), key=lambda own: own[0])
    labels = [line[3] for _, line in in_order if line[3]]
    return "\n".join(label for label in labels if label.lower() not in _PAUSES) if labels else text


def plain_words(text: str) -> list[str]:
    """Before any lexicon is known. The marks that one may spell stay, as in 'em, C#, wh- and 50%."""
    return Speller(_MARKED.findall(_QUOTATION.sub(" ", text)), as_spoken=True).words(text)
