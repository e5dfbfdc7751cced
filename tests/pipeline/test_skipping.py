from types import SimpleNamespace

import pytest

from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir
from pyfa.pipeline.skipping import list_skipped


@pytest.mark.parametrize(
    ("max_count", "max_fraction", "total", "allowed"),
    [(3, 0.02, 100, 3), (5, 0.02, 100, 5), (3, 0.1, 100, 10), (3, 0.02, 2, 1)],
)
def test_a_few_are_listed_and_one_more_fails(tmp_path, max_count, max_fraction, total, allowed):
    (tmp_path / "wav.scp").write_text("".join(f"u{number:03} a.wav\n" for number in range(total)))
    settings = {"skip.max_count": max_count, "skip.max_fraction": max_fraction}
    step = SimpleNamespace(settings=settings, output=lambda path: path)

    def skip(count):
        skipped = {f"u{number:03}": "digital silence" for number in range(count)}
        list_skipped(step, DataDir(tmp_path), skipped, total, tmp_path / "skipped")

    skip(allowed)
    assert (tmp_path / "skipped").read_text().count("digital silence") == allowed
    with pytest.raises(
        UserError, match=rf"(?s)wav.scp:2: utterance 'u001'.*at most {allowed} may be skipped"
    ):
        skip(allowed + 1)
