import gzip
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyfa
from pyfa.errors import UserError
from pyfa.io.arpa import read_arpa
from pyfa.io.lexicon import read_lexicon
from pyfa.metrics.word_errors import word_error_rate
from pyfa.words import Speller, word_key

LEXICON = "gdp G IY D IY P IY\ngo G OW\ngo G AH\nold OW L D\n"
ARPA = "\\data\\\nngram 1=3\nngram 2=1\n\\1-grams:\n-1 </s>\n-99 <s> 0\n"
ARPA += "-1\t10\xa0000\t-1\n\\2-grams:\n4.2e-08 <s> 10\xa0000\n\\end\\\n"


@pytest.mark.parametrize(
    ("typed", "known", "words"),
    [
        ("‘One’ ¿dos? 三。 — four", (), "One dos 三 four"),
        ("on\u200be \ufefftwo\u00ad", (), "one two"),
        ("wait—no...yes\xa0so well-known", (), "wait no yes so well-known"),
        ("(‘em), 9 a.m., C#!", ("'em", "a.m.", "c#", "c"), "‘em 9 a.m. C#"),
        ("<s> ``one'' two</s>", (), "one two"),
        ("one,two 1,000 <lip smack>", (), "one two 1,000 <lip_smack>"),
        ("em a.m", ("'em", "a.m."), "'em a.m."),
        ("10\xa0000 !SIL @", ("10\xa0000", "!SIL", "@"), "10\xa0000 !SIL @"),
        ("[noise], <unk>. [door slams] one[cough]", (), "[noise] <unk> [door_slams] one [cough]"),
    ],
)
def test_marks_around_words_go_unless_the_lexicon_spells_them(typed, known, words):
    assert " ".join(Speller(known).words(typed)) == words


def test_look_alikes_are_one_word_and_other_words_stay_apart():
    def keys(*words):
        return {word_key(word, False) for word in words}

    assert len(keys("don’t", "don´t", "DON'T", "don\u200b't")) == len(keys("CAFÉ", "cafe\u0301")) == 1
    assert len(keys("ΟΔΟΣ", "οδος")) == len(keys("İki", "iki")) == 1
    assert len(keys("Maße", "MASSE")) == len(keys("می\u200cرود", "میرود")) == 2


@given(st.text("ab'’.[]<>— \xa0\u200b,é"), st.lists(st.text("ab'.", min_size=1), max_size=5))
def test_words_are_settled_after_one_pass_and_need_only_the_decisive_spellings(text, known):
    speller = Speller(known)
    words = speller.words(text)
    assert all(word and " " not in word for word in words)
    assert Speller(speller.decisive).words(text) == words
    if "[" not in text:
        assert speller.words(words) == words


def test_tags_and_punctuation_are_not_scored():
    assert word_error_rate(["[noise] Don’t, <unk> go."], ["don't go <unk>"]) == 0
    assert word_error_rate(["[noise] one two"], ["one"]) == 50


def test_a_lang_finds_typed_words_in_its_lexicon():
    lang = pyfa.Lang.from_text(["“Don’t,” on\u200be"], {"don't": "D OW N T", "one": "W AH N"})
    assert lang.language(("<sil>", "AH", "D", "N", "OW", "T", "W"), 1).lexicon.words == ("Don’t", "one")


def pronunciations(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return {word: entry.pronunciations for word, entry in read_lexicon(path).items()}


@pytest.mark.parametrize(
    "text",
    [
        "# My lexicon\n;;; of 2020\n"
        + LEXICON.replace("IY\n", "IY # abbrev\n").replace("go G AH", "go(2)  G AH"),
        LEXICON.replace("go G OW", "go 1 G OW").replace("go G AH", "go -0,25 G AH ;;; weak"),
        LEXICON.replace("go G OW", "go\t1\t0.0\t2.5\t1.0\tG OW").replace("old ", "old\t1e-3\t"),
        LEXICON.replace(" ", "\t").replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(LEXICON.encode(), mtime=0),
    ],
)
def test_other_toolkits_lexicons_give_the_same_pronunciations(tmp_path, text):
    assert pronunciations(tmp_path / "a", text) == pronunciations(tmp_path / "b", LEXICON)


def test_numbers_and_marks_that_are_phones_or_words_stay(tmp_path):
    assert pronunciations(tmp_path / "a", "a 1 2\nb 0 1\n") == {"a": {"1 2"}, "b": {"0 1"}}
    found = pronunciations(tmp_path / "a", "ill 1 l\nbill b 1 l\n#hash HH AE SH\nash AE SH\n")
    assert (found["ill"], found["#hash"]) == ({"1 l"}, {"HH AE SH"})
    for line in "ice cream\tAY S", "ICE CREAM AY S K", "hot dog HH AA T", "vitamin D\tV AY T", "go,OW L D":
        with pytest.raises(UserError, match=r"a:5: is '.*' (one word|a word and its first phone)"):
            pronunciations(tmp_path / "a", f"{LEXICON}{line}\n")


@pytest.mark.parametrize(
    "line",
    [
        "go [GO] G OW", "go\t[]\tG OW", "go [GO ON] 0.5 G OW", "go [GO] 1 G OW", "go G OW 0.5", "go G OW 1",
        "go G OW\t-1,5 2e-3", "go G\xa0OW", "go \u200bG \u200b OW\u200b", "go\xa0 G\u3000OW\xa0", "go /G OW/",
        "go [ G OW ]", "go [G] [OW]", "go 0.5 /G OW/", "go G . OW", "go ˈ G - OW .",
    ],
)  # fmt: skip
def test_other_fields_are_no_phones(tmp_path, line):
    clean = pronunciations(tmp_path / "a", LEXICON)
    assert pronunciations(tmp_path / "a", LEXICON.replace("go G OW", line)) == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("go G\u200bOW", r"'G\\u200bOW' is no phone"),
        ("go\xa0D OW", r"is 'go\\xa0D' a word and its first phone"),
        ("go /goʊ/", "is '/goʊ/' one phone"),
        ("go [GO]", r"is '\[GO\]' one phone"),
        ("go /G OW/, /G AH/", "'/G' is no phone"),
        ("go G OW, G AH", "'OW,' is no phone"),
        ("go G 0.5 OW", "'0.5' is no phone"),
        ("go 0.5", "'0.5' is no phone"),
        ("go = G OW", "'=' is no phone"),
        ('("go" nil (((g ow) 1)))', r"'\(\(\(g' is no phone"),
    ],
)
def test_a_doubtful_pronunciation_is_refused_with_its_line(tmp_path, line, cause):
    with pytest.raises(UserError, match=f"a:5: {cause}"):
        pronunciations(tmp_path / "a", f"{LEXICON}{line}\n")


@pytest.mark.parametrize(
    "text",
    [
        "trzy t S 1\ndwa d v a\nat { t\nred r\\ E d\nvier f i: 6",
        "trzy t S 1\ndwa d v a",
        "ma M A 1\nba B A 3",
        "[noise] [noise]\n<unk> SPN\n. .\ngo G OW #1",
        "km/h km/h_1 km/h_2\n1.5 1.5_1 1.5_2\nمی\u200cرود می\u200cرود_1 می\u200cرود_2",
    ],
)
def test_unusual_phones_stay(tmp_path, text):
    rows = (line.split(" ", 1) for line in text.split("\n"))
    assert pronunciations(tmp_path / "a", text) == {word: {phones} for word, phones in rows}


def test_a_gzip_bomb_is_refused_long_before_its_end(tmp_path):
    # Reading to the cut at the end would give another message.
    with pytest.raises(UserError, match="over 300 times its size"):
        pronunciations(tmp_path / "a", (gzip.compress(b"a b\n" * 2**20) * 40)[:-9])


def test_a_language_model_is_read_as_arpa2fst_reads_it(tmp_path):
    (tmp_path / "lm.arpa").write_bytes(gzip.compress(ARPA.encode()))
    assert read_arpa(tmp_path / "lm.arpa").log_prob(["10\xa0000"]) == pytest.approx(-2 * math.log(10))


@given(st.data())
def test_a_damaged_lexicon_or_language_model_gives_a_value_or_a_refusal(tmp_path, damaged, data):
    for read, content in (read_lexicon, LEXICON), (read_arpa, ARPA):
        for saved in content.encode(), gzip.compress(content.encode(), mtime=0):
            (tmp_path / "file").write_bytes(data.draw(damaged(saved)))
            try:
                outcome = read(tmp_path / "file") is not None
            except UserError as error:
                outcome = str(tmp_path / "file") in str(error)
            assert outcome
