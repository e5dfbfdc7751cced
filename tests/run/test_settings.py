from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.errors import UserError
from pyfa.settings import load_settings
from pyfa.settings.schema import RULES

CLEAN = "features:\n  dither: 0.001\n  deltas: false\n  window: hamming\nvad:\n  gaussians: 3\n"


@pytest.fixture(scope="module")
def overlay(tmp_path_factory):
    path = tmp_path_factory.mktemp("conf") / "my.yaml"

    def load(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings("asr", [path])

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t").replace(": ", ":\t").rstrip(),
        CLEAN.replace(" ", "\xa0"),
        "---\n\nvad: {gaussians: 03}\nskip:\nfeatures: {window: Hamming, deltas: No, dither: 1e-3}",
        "vad.gaussians: 3.0\nfeatures.dither: '1E-3'\nfeatures.deltas: off\nfeatures.window: hamming",
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_files_values(overlay, text):
    values = overlay(text).values
    assert values == overlay(CLEAN).values
    assert [values[key] for key in ("features.dither", "features.deltas", "vad.gaussians")] == [
        0.001,
        False,
        3,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "features:\n  dithr: 1",
            r"my.yaml:2: 'features.dithr' is not a setting. The nearest is 'features.dither'",
        ),
        ("features:\ndither: 1", r":2: 'dither' is not a setting. The nearest is 'features.dither'"),
        ("featurs:\n  dither: 1", r":1: .*The nearest is 'features'"),
        ("vad:\n  alpha: 1\n  alpha: 2", r":3: 'vad.alpha' is given twice, first on line 2"),
        ("vad: {alpha: 1}\nvad: {gaussians: 2}", r":2: 'vad' is given twice"),
        ("vad: {gaussians: 2.5}", "must be a whole number, not '2.5'"),
        ("vad: {gaussians: true}", "must be a whole number"),
        ("vad: {gaussians: 1}", "must be >= 2 and <= 8, not 1"),
        ("vad:\n  alpha: 0,5", "must be a number, not '0,5'"),
        ("vad: {alpha: nan}", "must be a number"),
        ("vad:\n  alpha:", "must be a number, not ''"),
        ("vad: {alpha: [1]}", "must be a number"),
        ("features: {type: plp}", "must be one of mfcc, mfcc_0, lfcc"),
        ("vad: 3", "'vad' is a section"),
        ("vad:3", "a space after the colon"),
        ("vad:\n    alpha: 1\n\tgaussians: 2", "indent with spaces only"),
        ("vad: {alpha: 1", "not valid YAML"),
        ("vad: {alpha: 1}".encode("utf-16-le"), "Save the file as UTF-8"),
        ("tuning: {max_utterances: 1.000}", "ambiguous: write 1 or 1000"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(overlay, text, message):
    with pytest.raises(UserError, match=message):
        overlay(text)


@pytest.mark.parametrize("task", ["asr", "speaker"])
def test_resolved_settings_read_back_the_same(task, tmp_path):
    settings = load_settings(task)
    (tmp_path / "all.yaml").write_text(settings.as_yaml())
    assert load_settings(task, [tmp_path / "all.yaml"]).values == settings.values


def test_only_the_keys_asked_for_count_as_read(overlay):
    @dataclass
    class Options:
        dither: float
        window: str

    settings = overlay(CLEAN)
    assert settings.options("features", Options, window="povey") == Options(0.001, "povey")
    assert settings.read == {"features.dither": 0.001}


@given(
    st.lists(
        st.sampled_from(["vad", "alpha", ": ", "\n", "  ", "1", "&a ", "*a", "[", "{", "}", "? ", "!x "])
    )
)
def test_any_text_gives_values_or_a_user_error(overlay, pieces):
    try:
        values = overlay("".join(pieces)).values
    except UserError as error:
        values = str(error)
    assert "my.yaml" in values or isinstance(values["vad.alpha"], float)


@pytest.mark.parametrize("task", list(RULES))
def test_every_rule_has_a_default(task):
    assert load_settings(task).values.keys() == RULES[task].keys()


@pytest.mark.parametrize("typed", ["0,5, 20,5", "0,5 20,5", "0,05", "1,000"])
def test_decimal_commas_in_a_list_are_refused(tmp_path, typed):
    (tmp_path / "a.yaml").write_text(f"tuning: {{penalties: [{typed}]}}")
    with pytest.raises(UserError, match=f"ambiguous at {typed[:3]}"):
        load_settings("asr", [tmp_path / "a.yaml"])
    (tmp_path / "a.yaml").write_text("tuning: {penalties: [0,5,20]}")
    assert load_settings("asr", [tmp_path / "a.yaml"])["tuning.penalties"] == (0, 5, 20)
