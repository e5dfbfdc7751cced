import pytest

from pyfa.errors import UserError
from pyfa.io.speech import Speech
from pyfa.models.skipping import check_skipped


@pytest.mark.parametrize(
    ("max_count", "max_fraction", "total", "allowed"),
    [(3, 0.02, 100, 3), (5, 0.02, 100, 5), (3, 0.1, 100, 10), (3, 0.02, 2, 1)],
)
def test_a_few_are_listed_and_one_more_fails(tmp_path, caplog, max_count, max_fraction, total, allowed):
    (tmp_path / "wav.scp").write_text("".join(f"u{number:03} a.wav\n" for number in range(total)))
    settings = {"skip.max_count": max_count, "skip.max_fraction": max_fraction}
    caplog.set_level("INFO")

    def skip(count):
        skipped = {f"u{number:03}": "digital silence" for number in range(count)}
        check_skipped(settings, Speech(tmp_path), skipped, total)

    skip(allowed)
    assert caplog.text.count("digital silence") == allowed
    with pytest.raises(
        UserError, match=rf"(?s)wav.scp:2: utterance 'u001'.*at most {allowed} may be skipped"
    ):
        skip(allowed + 1)
