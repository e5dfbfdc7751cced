"""TextGrids against praatio and Praat, subtitles, and a folder of results."""

import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from pyfa.errors import UserError
from pyfa.io.ctm import TimedWord
from pyfa.io.result_folder import ResultFolder
from pyfa.io.subtitles import write_srt
from pyfa.io.textgrid import Interval, Tier, read_textgrid, write_textgrid

TIERS = [
    Tier('Zoë "A"', [Interval(0.5, 1.25, 'say "hi"! 2\nmore'), Interval(1.25, 2.0, "item [3]: xmin = 7")]),
    Tier("empty", []),
]


def plain(tiers):
    return [(name, [tuple(own[:3]) for own in intervals]) for name, intervals in tiers]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 99), st.integers(1, 99), st.text('ab"é ', min_size=1).map(str.strip).filter(len)
        )
    )
)
def test_praatio_reads_what_is_written_and_writes_what_is_read(tmp_path, parts):
    intervals, end = [], 0
    for gap, length, text in parts:
        intervals.append(Interval((end + gap) / 100, (end := end + gap + length) / 100, text))
    write_textgrid(path := tmp_path / "a.TextGrid", end / 100 + 1, [Tier("words", intervals)])
    theirs = textgrid.openTextgrid(str(path), includeEmptyIntervals=True)
    assert theirs.validate("silence")
    entries = theirs.getTier("words").entries
    assert [own.start for own in entries] + [end / 100 + 1] == [0] + [own.end for own in entries]
    assert [tuple(own) for own in entries if own.label] == [own[:3] for own in intervals]
    for form in "short_textgrid", "long_textgrid":
        theirs.save(str(path), form, includeBlankSpaces=True)
        assert plain(read_textgrid(path)) == plain([("words", intervals)])


@pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
@pytest.mark.parametrize("form", ["text", "short text"])
def test_praat_opens_and_saves_it(tmp_path, form):
    write_textgrid(tmp_path / "a.TextGrid", 3.0, TIERS)
    script = f"""
        Read from file: "a.TextGrid"
        Insert point tier: 1, "tones"
        Insert point: 1, 1, "H"
        Save as {form} file: "b.TextGrid"
    """
    (tmp_path / "a.praat").write_text(script)
    subprocess.run(["praat", "--run", tmp_path / "a.praat"], check=True)
    assert plain(read_textgrid(tmp_path / "b.TextGrid")) == plain(TIERS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings_and_line_ends_give_the_same(tmp_path, encoding):
    write_textgrid(path := tmp_path / "a.TextGrid", 3.0, TIERS)
    path.write_bytes(path.read_text().replace("\n", "\r\n").replace("    ", "\t").encode(encoding))
    assert plain(read_textgrid(path)) == plain(TIERS)


def test_a_cut_or_damaged_textgrid_is_refused_with_its_line(tmp_path):
    write_textgrid(path := tmp_path / "a.TextGrid", 3.0, TIERS)
    whole = path.read_text()
    for end in range(len(whole) - 1):
        path.write_text(whole[:end])
        with pytest.raises(UserError, match=r"a\.TextGrid"):
            read_textgrid(path)
    for old, new, message in (
        ("xmin = 0.5", "xmin = 1e999", ":20: expected a number"),
        ("size = 2", "size = 1", "more here"),
    ):
        path.write_text(whole.replace(old, new))
        with pytest.raises(UserError, match=message):
            read_textgrid(path)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.1, 2, 3600]), st.floats(0.03, 1), st.text("ab<{", min_size=1, max_size=15)
        )
    )
)
def test_subtitles_hold_every_word_in_short_cues(tmp_path, parts):
    words, end = [], 0
    for gap, length, text in parts:
        words.append(TimedWord("a", end + gap, length, text))
        end += gap + length
    write_srt(tmp_path / "a.srt", words)
    cues = [own.split("\n") for own in (tmp_path / "a.srt").read_text().split("\n\n") if own]
    assert [own[0] for own in cues] == [str(number + 1) for number in range(len(cues))]
    assert " ".join(line for own in cues for line in own[2:]).split() == [
        own.word.replace("<", "‹").replace("{", "(") for own in words
    ]
    stamps = [
        re.fullmatch(r"(\d+):(\d\d):(\d\d),(\d{3})", own).groups()
        for cue in cues
        for own in cue[1].split(" --> ")
    ]
    seconds = [3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000 for h, m, s, ms in stamps]
    assert seconds == sorted(seconds)
    assert all(stop - start <= 7.01 for start, stop in zip(seconds[::2], seconds[1::2], strict=True))
    assert seconds[-1:] == pytest.approx([end] * bool(words), abs=1e-3)


def test_a_folder_of_results_keeps_what_it_did_not_write(tmp_path):
    def write(text):
        with ResultFolder(tmp_path).writing() as output:
            output(tmp_path / "a").write_text(text)

    write("first")
    write("second")
    (tmp_path / "a").write_text("corrected")
    ResultFolder(tmp_path).remove([tmp_path / "a"])
    write("third")
    assert {own.name: own.read_text() for own in tmp_path.glob("a*")} == {
        "a": "third",
        "a.edited1": "corrected",
    }
