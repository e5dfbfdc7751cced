"""Transcripts as people keep them beside their recordings, or in a spreadsheet."""

import re
from pathlib import Path, PureWindowsPath

from pyfa.errors import UserError
from pyfa.io.labels import parse_time
from pyfa.io.tables import read_text, shown
from pyfa.words import Speller

_TIME = r"(?:\d{1,4}:(?:[0-5]?\d:)?[0-5]?\d|\d{1,18})(?:[.,]\d+)?"
_START, _END = rf"(?P<start>{_TIME})s?", rf"(?P<end>{_TIME})s?"
_SPAN = rf"[\[(]?{_START}(?:\s+|\s*[-–—]\s*|, ){_END}[\])]?"
_CELLS = rf'"?{_START}"?\s*[,;|]\s*"?{_END}"?'
# The first is TIMIT's, Audacity's and HTK's, which may put a score after the label.
_TIMED_LINES = [
    re.compile(form)
    for form in (
        rf"{_START}\s+{_END}(?:\s+(?P<label>.*?))??(?:\s+-\d+\.\d+)?",
        rf"{_CELLS}(?:\s*[,;|](?P<label>.*))?",
        rf"(?P<label>.*?)[,;|]\s*{_CELLS}",
        rf"{_SPAN}:?(?:\s+(?P<label>.*))?",
        rf"(?:(?P<label>.*?\S)\s+)??{_SPAN}",
    )
]
_HEADINGS = re.compile(r"(?i)(?:\W*(?:start|begin|end|stop|word|text|label)(?:[ _]?time)?\b){3}\W*")
# As subtitles and Whisper write them, perhaps under the cue's number, and the stamps of lyrics.
_CUE = re.compile(rf"(?m)\AWEBVTT$|^(?:\d+\n)? *\[?{_TIME} *--> *{_TIME}\]?|^ *\[\d+:{_TIME}\]")
_LIKE_TIMES = re.compile(r"(?<![\d.])(\d+\.\d+)[^\w.]{1,5}\d+\.\d")
_SCORED = re.compile(r"\S[\s,;|]+\d\.\d+$")  # perhaps a column of confidences
_YEAR_OR_THOUSANDS = re.compile(r"(1\d|20)\d\d|[1-9]\d{0,2},\d00")
_MLF_ENTRY = re.compile(r'(?ms)^"([^\n]*)" *\n(.*?)^\. *$')
_MLF_LEVELS = re.compile(r"\d+\s+\d+\s+\S+\s+(-[\d.]+\s+)?[^-\s]|///")
_PAUSES = ("sil", "sp", "pau", "h#", "!enter", "!exit", "sent-start", "sent-end")
_LEAST_SAMPLES = 1000  # a whole number below this is more likely a word than an utterance's end
_MARKED = re.compile(r"(?<![\w'’])(?:['’]\w[\w'’]*|[\w'’]*\w['’#-](?![\w'’-]))")
_QUOTATION = re.compile(r"(?<!\w)['‘](?=\S).*?(?<=\S)['’](?!\w)")
_ADVICE = "Begin each line with a start, a tab, an end and a tab, or else spell out the numbers"


def read_transcript(path: Path) -> str:
    """Without the times on each line, as TIMIT, HTK, Audacity, spreadsheets and subtitles write them."""
    whole = read_text(path)
    if whole.lstrip().startswith("#!MLF!#"):
        return _without_pauses(_mlf_labels(whole, path))
    text = _CUE.sub(lambda cue: "\n" * cue[0].count("\n"), whole)
    # Audacity gives a label's frequencies after a backslash, and Festival's header ends in a line of #.
    every = text.split("\n")
    header = every.index("#") + 1 if "#" in every else 0
    lines = {
        number: line.strip()
        for number, line in enumerate(every[header:], header + 1)
        if line.strip(" \t,;") and line[0] != "\\" and not _HEADINGS.fullmatch(line)
    }
    headings = next(filter(_HEADINGS.fullmatch, every), "")
    is_table = headings and all(re.search(r"\d", own) for own in lines.values())
    for form in _TIMED_LINES if lines and text == whole else ():
        if is_table and (form.groupindex["label"] == 1) != bool(
            re.match(r"(?i)\W*(word|text|label)", headings)
        ):
            continue
        found = [own for own in map(form.fullmatch, lines.values()) if own]
        if len(found) < len(lines) or not (is_table or _are_times(found)):
            continue
        # Such as `1.5-2.5 percent`.
        is_bare = len(lines) == sum(map(bool, map(str.strip, every))) == 1 and form in _TIMED_LINES[3:]
        if is_bare and "\t" not in text and not re.fullmatch(r"0[0:]*[.,]0+", found[0]["start"]):
            raise UserError(
                f"{shown(path)}:{min(lines)}: are {found[0]['start']} and {found[0]['end']} times, "
                f"or were they said? {_ADVICE}"
            )
        found.sort(key=lambda line: _seconds(line["start"]))
        labels = [(line["label"] or "").strip() for line in found]
        if labels[1:] and all(map(_SCORED.search, labels)):
            break
        if any(labels):
            return _without_pauses(labels)
    starts = {number: float(own[1]) for number, line in lines.items() if (own := _LIKE_TIMES.search(line))}
    are_rising = list(starts.values()) == sorted(set(starts.values()))
    if (is_table and lines) or (are_rising and len(starts) > max(1, len(lines) / 2)):
        odd = min(lines.keys() - starts.keys() or lines)
        raise UserError(
            f"{shown(path)}:{odd}: the file seems to hold times, but not in a known form. {_ADVICE}"
        )
    return text


def _seconds(typed: str) -> float:
    return parse_time(typed.replace(",", "."), "time")


def _are_times(lines: list[re.Match[str]]) -> bool:
    """Seconds or samples, as against numbers that were said."""
    typed = [time for line in lines for time in line.group("start", "end")]
    times = list(map(_seconds, typed))
    is_hour = len(lines) == 1 and times[0] and all(re.fullmatch(r"\d+:\d\d", time) for time in typed)
    if times[0] > times[1] or is_hour or all(map(_YEAR_OR_THOUSANDS.fullmatch, typed)):
        return False
    if not all(map(str.isdigit, typed)):
        return True
    is_long = times[0] == 0 or len(lines) > 1 or times[-1] >= 10 * _LEAST_SAMPLES
    return times[-1] >= _LEAST_SAMPLES and is_long and times[::2] == sorted(times[::2])


def _mlf_labels(text: str, path: Path) -> list[str]:
    """Of the only entry in HTK's master label file, or else of the one with the file's own name."""
    entries = list(_MLF_ENTRY.finditer(text))
    own = [entry for entry in entries if len(entries) == 1 or PureWindowsPath(entry[1]).stem == path.stem]
    if len(own) != 1:
        raise UserError(
            f"{shown(path)}:1: this master label file needs one entry for '{path.stem}', "
            f"closed by a line with a full stop, and has {len(own)}"
        )
    lines = list(map(str.strip, own[0][2].split("\n")))
    for number, line in enumerate(lines, text.count("\n", 0, own[0].start(2)) + 1):
        if _MLF_LEVELS.match(line) or re.fullmatch(r'".*\.(lab|rec)"', line):
            raise UserError(f"{shown(path)}:{number}: a second level or list of labels. Keep only the words")
    return [timed["label"] or "" if (timed := _TIMED_LINES[0].fullmatch(line)) else line for line in lines]


def _without_pauses(labels: list[str]) -> str:
    return "\n".join(label for label in labels if label and label.strip('"').lower() not in _PAUSES)


def plain_words(text: str) -> list[str]:
    """Before any lexicon is known. The marks that one may spell stay, as in 'em, C#, wh- and 50%."""
    return Speller(_MARKED.findall(_QUOTATION.sub(" ", text)), as_spoken=True).words(text)
