import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.data.collecting import build_tables, rows_from_folder, rows_from_sheet
from pyfa.errors import UserError
from pyfa.io.audio import write_audio
from pyfa.io.data_dir import DataDir
from pyfa.io.transcripts import read_transcript

CLEAN = """\
path,speaker,text,sex,age,start,end,channel
in/a b.wav,0001,"One, two.",M,7.5,0,1.5,A
in/a b.wav,NA,it's,f,30,0.5,2,B
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet")
    (folder / "in").mkdir()
    (folder / "in/a b.wav").touch()
    return folder


def from_sheet(folder, text):
    (folder / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return build_tables(rows_from_sheet(folder / "list.csv", with_text=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy corpus, 2nd edition\r\n\r\n" + CLEAN.replace("\n", ",,\r\n") + ",,,\r\n",
        "sep=;\nSpeaker ID;File;Gender;Age;Transcript;Start (s);END;Channel;Notes\n"
        "NA;in\\a b.wav;Female;30;it's;0,5;2;right;loud\n0001;in/a b.wav;male;7,5;One, two.;0;1,5;1",
        "path\tspeaker\ttext\tsex\tage\tstart\tend\tchannel\nin/a b.wav\t0001\t"
        '"One,\ntwo."\tM\t7.5\t\t1.5\ta\n'
        "in/a b.wav\t NA \tit's\tf\t30.0\t0.5\t2\tb\n",
        CLEAN.replace(",", ", "),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_clean_result(folder, text):
    first, second = "0001-a_b-A-00000000-00001500", "NA-a_b-B-00000500-00002000"
    assert from_sheet(folder, text) == {
        "wav.scp": dict.fromkeys(["a_b-A", "a_b-B"], str(folder / "in/a b.wav")),
        "reco2file_and_channel": {"a_b-A": "a_b A", "a_b-B": "a_b B"},
        "segments": {first: "a_b-A 0.0 1.5", second: "a_b-B 0.5 2.0"},
        "utt2spk": {first: "0001", second: "NA"},
        "text": {first: "One two", second: "it's"},
        "spk2gender": {"0001": "m", "NA": "f"},
        "spk2age": {"0001": "7.5", "NA": "30"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file name,who\nx,y", "no header row names the columns path and speaker"),
        ("path,speaker,text\nin/a b.wav,a,one, two", "list.csv:2: more cells than columns"),
        ("path,speaker\nin/a b.wav,", "list.csv:2: the speaker is empty"),
        ("path,speaker\n\nin/c.wav,a", "list.csv:3: no such audio file"),
        ("path,speaker\nin/a b.wav,a\nin/a b.wav,b", "list.csv:3: duplicate audio 'a_b', first at .*:2"),
        ("path,speaker,end\nin/a b.wav,Al,1\nin/a b.wav,al,2", "is speaker 'al' the same as 'Al'"),
        ("path,speaker,end,sex\nin/a b.wav,a,1,m\nin/a b.wav,a,2,f", ":3: the sex of 'a' is f here, but m"),
        ("path,speaker,end,text\nin/a b.wav,a,1,x\nin/a b.wav,a,2,", ":3: .* has no transcript"),
        ('path,speaker,text\nin/a b.wav,a,"x\nin/a b.wav,b,y"', ":2: a quote that opens here"),
        ("path,speaker,sex,gender\nin/a b.wav,a,m,m", "more than one column gives the sex"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_line(folder, text, message):
    with pytest.raises(UserError, match=message):
        from_sheet(folder, text)


@given(st.data())
def test_a_damaged_sheet_gives_tables_or_a_user_error(folder, damaged, data):
    try:
        outcome = from_sheet(folder, data.draw(damaged(CLEAN.encode())))
    except UserError as error:
        outcome = str(error)
    assert "list.csv" in outcome or len(outcome["utt2spk"]) in (1, 2)


def test_folders_give_speakers_sessions_and_transcripts(tmp_path):
    for name in ("Zoë K/day 1/x.WAV", "Zoë K/day 1/y.flac", "Zoë K/day 2/x.WAV", "bo/x.mp3"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        (tmp_path / name).with_suffix(".txt").write_bytes(b"\xef\xbb\xbfOne\r\ntwo.\r\n")
    (tmp_path / "who.csv").write_text("Speaker;Sex;Age\nZoe\u0308 K;F;9\nbo;m;NA\nabsent;m;3\n", "utf-8")
    tables = build_tables(
        rows_from_folder(tmp_path, session_folders=True, with_text=True), tmp_path / "who.csv"
    )
    assert tables["utt2session"] == {
        "Zoë_K-day_1-x": "Zoë_K-day_1",
        "Zoë_K-day_1-y": "Zoë_K-day_1",
        "Zoë_K-day_2-x": "Zoë_K-day_2",
        "bo-x": "bo-x",
    }
    assert set(tables["text"].values()) == {"One two"}
    assert (tables["spk2gender"], tables["spk2age"]) == ({"Zoë_K": "f", "bo": "m"}, {"Zoë_K": "9"})

    (tmp_path / "bo/x.wav").touch()
    with pytest.raises(UserError, match=r"x\.wav: is it the same recording as x\.mp3"):
        rows_from_folder(tmp_path, session_folders=True, with_text=True)


def test_columns_of_either_table_become_labels(script, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.wav").touch()
    (tmp_path / "list.csv").write_text(
        "path,speaker,Mic type\na.wav,1,Head set\nb.wav,1,desk\nc.wav,2,DESK\n"
    )
    (tmp_path / "people.csv").write_text("speaker;Dialect\n1;North\n2;?\n")
    command = "utils/make_data_dir.py", "list.csv", "all", "--speakers", "people.csv", "--label", "dialect"
    assert "no table fills" in script(*command, "--label", "town", cwd=tmp_path, status=1)
    script(*command, "--label", "mic type", cwd=tmp_path)
    assert DataDir(tmp_path / "all").own_labels == {
        "dialect=North": ["1-a", "1-b"],
        "mictype=desk": ["1-b", "2-c"],
        "mictype=Head_set": ["1-a"],
    }


def test_common_voice_gives_a_data_directory(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in "abcd":
        (tmp_path / f"clips/{name}.mp3").touch()
    (tmp_path / "validated.tsv").write_text(
        "client_id\tpath\tsentence_id\tsentence\tup_votes\tage\tgender\tlocale\n"
        'x\ta.mp3\t1\t"Stop," she said\t2\ttwenties\tmale_masculine\ten\n'
        'x\tb.mp3\t2\t"Never closed\t2\tthirties\t\ten\n'
        'y\tc.mp3\t3\t"""Quoted,"" as Excel does"\t2\tteens\tdo_not_wish_to_say\ten\n'
        "z\td.mp3\t4\t‘One’ ¿dos? 三。 — give 'em\t2\tfourties\tfemale_feminine\ten\n"
    )
    tables = build_tables(rows_from_sheet(tmp_path / "validated.tsv", with_text=True))
    said = ["Stop she said", "Never closed", "Quoted as Excel does", "One dos 三 give 'em"]
    assert list(tables["text"].values()) == said
    assert (tables["spk2gender"], tables["spk2group"]) == ({"x": "m", "z": "f"}, {"x": "adult", "z": "adult"})


def workbook(rows):
    content, main = io.BytesIO(), "http://schemas.openxmlformats.org"

    def cell(value):
        is_text = isinstance(value, str)
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"

    def relation(kind, target):
        kind = f"{main}/officeDocument/2006/relationships/{kind}"
        own = f'<Relationship Id="r1" Type="{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{main}/package/2006/relationships">{own}</Relationships>'

    with zipfile.ZipFile(content, "w") as book:
        book.writestr("_rels/.rels", relation("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/a.xml"))
        sheets = '<sheets><sheet name="a" sheetId="1" r:id="r1"/></sheets>'
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{main}/officeDocument/2006/relationships">{sheets}</workbook>',
        )
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return content.getvalue()


def test_workbooks_utf16_and_clock_times_give_the_clean_result(folder):
    text = "path,speaker,start,end\nin/a b.wav,7,1.5,62.5\n"
    clean = from_sheet(folder, text)
    for other in (
        text.encode("utf-16"),
        b"\xfe\xff" + text.replace(",", "\t").encode("utf-16-be"),
        text.replace("1.5,62.5", "0:01.5,00:01:02.5"),
        workbook([["A title"], ["Path", "Speaker", "Start", "End"], ["in/a b.wav", 7, 1.5, "00:01:02,5"]]),
    ):
        assert from_sheet(folder, other) == clean
    with pytest.raises(UserError, match="not a workbook that can be read"):
        from_sheet(folder, workbook([["path"]])[:-30])


def test_a_path_that_ends_like_a_command_stays_a_path(script, tmp_path, bursts):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    (tmp_path / "a.wav").rename(tmp_path / "x; touch ran |")
    (tmp_path / "list.csv").write_text("path,speaker\nx; touch ran |,a\n")
    script("utils/make_data_dir.py", "list.csv", "all", cwd=tmp_path)
    script("steps/make_features.py", "all", "feats", cwd=tmp_path)
    script("steps/make_features.py", "feats", "again", cwd=tmp_path)
    assert (tmp_path / "again/utt2num_frames").read_text().endswith(" 198\n")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("0 46797 one two", "one two"),
        ("0 2500000 sil\n2500000 4000000 one\n4000000 6100000 two\n", "one two"),
        ("0.25\t1.500\tone\n1.5\t2.0\ttwo", "one two"),
        ("1200 46797 one two", "one two"),
        ("0\t0,5\t\n0,5\t1\tone\n\\\t100.0\t3000.0\n1\t2\ttwo", "one two"),
        ("0 100000 sil -12.3\n100000 900000 one -4.5", "one"),
        ("00:00:01.0 00:00:02.0 one", "one"),
        ("[00:00.000 --> 00:02.000]  one\n[00:02.000 --> 00:04.000] two", "one two"),
        ("1\n00:00:00,000 --> 00:00:02,000\none\n\n2\n00:00:02,000 --> 00:00:03,000\n3\n", "one 3"),
        ("separator ;\n#\n0.29 121 pau\n0.6 121 one\n", "one"),
        ("1.0 2.0 two\n0.0 0.5 one", "one two"),
        ("Wh- is C# 50% - well-known & old?", "Wh- is C# 50% well-known & old"),
        ("0.0-1.2 one", "one"),
        ("[0.3 – 1.2] one\n[1.2 – 2] 2\n", "one 2"),
        ("(0.3s, 1.2s): one\n(1.2s, 2.0s): two\n", "one two"),
        ("0.3,1.2,one", "one"),
        ('Start,End,Word\n0,1.2,"one, two"\n1.2,2,"sil"\n,,\n', "one two"),
        ("0;0,5;one\n0,5;1;two", "one two"),
        ("0,46797,one", "one"),
        ("start,end,word\n0,1,one", "one"),
        ("start stop start\nend", "start stop start end"),
        ("one 0.0 1.2", "one"),
        ("one\t0.3\t1.2", "one"),
        ("take 5 0 4000\ntwo 4000 9000", "take 5 two"),
        ("word,start,end\n1,0.0,1.2\n2,1.2,2.0", "1 2"),
        ("[00:01.20] one\n[00:02.00] two", "one two"),
        ('#!MLF!#\n"*/z.lab"\n0 100 sil\n100 900 one -4.5\n900 950 2\n.\n', "one 2"),
        ('#!MLF!#\n"*/w.lab"\nsix\n.\n"*/x.lab"\none\n2\n.\n', "one 2"),
        *[
            (said, said)
            for said in (
                "1990-2000 was good",
                "from 1999 2000",
                "10:30-11:00 is free",
                "1,000 2,000 people",
                "1,2,3",
                "it won 2-3",
                "1,234.5 dollars",
                "from 0.5-1.5 volts",
                "1999 2000 were good",
            )
        ],
        ("1990-2000 was good\n2000-2010 too", "1990-2000 was good 2000-2010 too"),
        ("0 1 2", "0 1 2"),
    ],
)
def test_times_in_a_transcript_are_no_words_and_files_left_out_are_named(tmp_path, caplog, saved, words):
    (tmp_path / "a").mkdir()
    for name in "x.wave", "y.xyz":
        (tmp_path / "a" / name).touch()
    (tmp_path / "a/x.lab").write_text(saved)
    tables = build_tables(rows_from_folder(tmp_path, session_folders=True, with_text=True))
    assert tables["text"] == {"a-x": words}
    assert "y.xyz" in caplog.text
    assert "x.lab" not in caplog.text


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("\n1.5-2.5 percent", ":2: are 1.5 and 2.5 times, or were they said"),
        ("0.0 0.5 one\n0.5 1.0 two\nthree", ":3: the file seems to hold times"),
        ("start,end,word\n0E-01,1.2,one", ":2: the file seems to hold times"),
        ("0.0,0.5,one,0.9\n0.5,1.0,two,0.8", ":1: the file seems to hold times"),
        ("x 1 0.0 0.5 one\nx 1 0.5 0.4 two", ":1: the file seems to hold times"),
        ('#!MLF!#\n"*/x.lab"\none\n', ":1: .* needs one entry for 'x'"),
        ('#!MLF!#\n"*/x.lab"\n0 100 w -3.5 one\n100 200 ah -2.5\n.\n', ":3: a second level"),
    ],
)
def test_doubtful_times_in_a_transcript_are_refused(tmp_path, saved, message):
    (tmp_path / "x.lab").write_text(saved)
    with pytest.raises(UserError, match=f"x.lab{message}"):
        read_transcript(tmp_path / "x.lab")


def test_a_sheet_with_too_many_cells_is_refused_unread(folder):
    with pytest.raises(UserError, match="limit of 100,000,000 cells"):
        from_sheet(folder, "path,speaker\n" + "a,b\n" * 100_000 + "," * 1500)
