import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pyfa.errors import UserError
from pyfa.io.download import Archive, fetch, fetch_wheel


def packed(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            if name.endswith("link"):
                member.type, member.linkname = tarfile.SYMTYPE, ".."
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


CORPUS = packed({"corpus/a.txt": b"one", "corpus/b/c.bin": hashlib.shake_128().digest(50_000)})
WRONG_SUM = "sha256:" + "0" * 64


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve bytes as corpus.tar.gz on the loopback interface, and return the address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = tmp_path / "site"
    site.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def put(content):
        (site / "corpus.tar.gz").write_bytes(content)
        return f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"

    yield put
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_an_archive_is_fetched_once(publish, tmp_path, algorithm):
    archive = Archive(publish(CORPUS), f"{algorithm}:{hashlib.new(algorithm, CORPUS).hexdigest()}")
    folder = fetch(archive, tmp_path / "down loads")
    publish(b"a second download would fail")
    assert fetch(archive, tmp_path / "down loads") == folder
    assert (folder / "corpus/a.txt").read_text() == "one"
    assert list(folder.parent.iterdir()) == [folder]


def test_a_wrong_sum_is_refused(publish, tmp_path):
    with pytest.raises(UserError, match=r"(?s)SHA256 hash.*--corpus"):
        fetch(Archive(publish(CORPUS), WRONG_SUM), tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())


@pytest.mark.parametrize(("digest", "warning"), [(WRONG_SUM, "not the expected"), (None, "not checked")])
def test_an_unconfirmed_or_absent_sum_warns(publish, tmp_path, caplog, digest, warning):
    folder = fetch(Archive(publish(CORPUS), digest, digest_confirmed=False), tmp_path / "downloads")
    assert (folder / "corpus/a.txt").exists()
    assert warning in caplog.text


def test_a_dead_link_says_what_to_do(publish, tmp_path):
    with pytest.raises(UserError, match=r"(?s)404.*--corpus"):
        fetch(Archive(publish(CORPUS).replace("corpus.tar", "gone.tar"), None), tmp_path / "downloads")


@pytest.mark.parametrize(
    "content",
    [
        CORPUS[:20_000],
        b"<html>Moved</html>",
        packed({"corpus/a.txt": b"", "../outside.txt": b""}),
        packed({"corpus/link": b""}),
    ],
    ids=["cut", "web page", "path outside", "link"],
)
def test_a_bad_archive_leaves_nothing_and_a_retry_works(publish, tmp_path, content):
    with pytest.raises(UserError, match="cannot be unpacked"):
        fetch(Archive(publish(content), None), tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())
    assert (fetch(Archive(publish(CORPUS), None), tmp_path / "downloads") / "corpus/a.txt").exists()


def test_a_wheel_is_checked_and_only_unpacked(tmp_path, monkeypatch):
    wheel = tmp_path / "words-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("words/list.txt", "one")
        files.writestr("words-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: words\nVersion: 1.0\n")
        files.writestr("words-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    with pytest.raises(UserError, match="the download failed"):
        fetch_wheel("words==1.0", "0" * 64, tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())
    folder = fetch_wheel("words==1.0", hashlib.sha256(wheel.read_bytes()).hexdigest(), tmp_path / "downloads")
    assert (folder / "words/list.txt").read_text() == "one"
