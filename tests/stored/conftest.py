import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """Two tiny work directories on synthetic speech, asr/ and speaker/, that release 0.1.0 wrote in /old."""
    folder = tmp_path_factory.mktemp("format 1")
    subprocess.run(["tar", "-xzf", Path(__file__).with_name("format1.tar.gz")], cwd=folder, check=True)
    for table in folder.rglob("wav.scp"):
        table.write_text(table.read_text().replace("/old/", f"{folder}/"))
    return folder
