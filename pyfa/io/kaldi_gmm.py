"""Kaldi's DiagGmm files, binary and text."""

import re
from pathlib import Path

import numpy as np

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io import kaldi_objects
from pyfa.io.kaldi_objects import BINARY_MARK, MAX_HEADER_BYTES, BadObject

MAX_FILE_BYTES = 2**28
_TOKEN = re.compile(rb"\s*<(/?\w+)> ?")
_TEXT_OBJECT = re.compile(rb"\s*\[([^\]]*)\]")
_PARAMETERS = ("WEIGHTS", "MEANS_INVVARS", "INV_VARS")
_WEIGHT_SUM_TOLERANCE = 0.01


def read_kaldi_gmm(path: str | Path) -> DiagGmm:
    """Read one diagonal GMM, such as a final.dubm. Like Kaldi, ignore its stored constants."""
    try:
        with open(path, "rb") as file:
            content = file.read(min(Path(path).stat().st_size, MAX_FILE_BYTES) + 1)
        if len(content) > MAX_FILE_BYTES:
            raise BadObject(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return _to_gmm(_parse(content))
    except OSError as error:
        raise UserError(f"{path}: cannot read the GMM: {error.strerror}") from None
    except (BadObject, ValueError) as error:
        raise UserError(f"{path}: cannot be read as a Kaldi DiagGmm: {error}") from None


def write_kaldi_gmm(path: str | Path, gmm: DiagGmm, binary: bool = True) -> None:
    if gmm.weights.ndim != 1:
        raise ValueError(f"need one mixture; got weights of shape {gmm.weights.shape}")
    arrays = {
        "GCONSTS": gmm.pack()[:, 0],
        "WEIGHTS": gmm.weights,
        "MEANS_INVVARS": gmm.means / gmm.variances,
        "INV_VARS": 1 / gmm.variances,
    }
    encode = kaldi_objects.to_binary if binary else kaldi_objects.to_text
    body = b"".join(f"<{name}> ".encode() + encode(array) for name, array in arrays.items())
    frame = BINARY_MARK + b"<DiagGMM> %s</DiagGMM> " if binary else b"<DiagGMM>\n%s</DiagGMM>\n"
    Path(path).write_bytes(frame % body)


def _parse(content: bytes) -> dict[str, np.ndarray]:
    """The arrays between <DiagGMM> and </DiagGMM>, by the name of the token before each."""
    binary = content.startswith(BINARY_MARK)
    content = content.removeprefix(BINARY_MARK if binary else b"\xef\xbb\xbf")
    token = _TOKEN.match(content)
    if not token or token[1] != b"DiagGMM":
        hint = ". Convert it with fgmm-global-to-gmm" if token and token[1] == b"FullGMM" else ""
        raise BadObject(f"it does not start with <DiagGMM>{hint}")
    arrays: dict[str, np.ndarray] = {}
    position = token.end()
    while token := _TOKEN.match(content, position):
        if token[1] == b"/DiagGMM":
            return arrays
        parse_object = _binary_object if binary else _text_object
        arrays[token[1].decode()], position = parse_object(content, token.end())
    raise BadObject("the file is cut short or damaged: </DiagGMM> is missing")


def _binary_object(content: bytes, start: int) -> tuple[np.ndarray, int]:
    header = kaldi_objects.parse_header(content[start : start + MAX_HEADER_BYTES], len(content) - start)
    if header.dtype is None:
        raise BadObject("it holds a compressed matrix")
    start += header.header_bytes
    end = start + header.data_bytes
    return np.frombuffer(content[start:end], header.dtype).reshape(header.shape), end


def _text_object(content: bytes, start: int) -> tuple[np.ndarray, int]:
    match = _TEXT_OBJECT.match(content, start)
    if not match:
        raise BadObject("the file is cut short or damaged: a token is not followed by [ numbers ]")
    return kaldi_objects.parse_text(match[1]), match.end()


def _to_gmm(arrays: dict[str, np.ndarray]) -> DiagGmm:
    if missing := [name for name in _PARAMETERS if name not in arrays]:
        raise BadObject(f"<{missing[0]}> is missing")
    with np.errstate(all="ignore"):  # DiagGmm refuses what is not finite
        weights, scaled_means, precisions = (arrays[name].astype(np.float64) for name in _PARAMETERS)
        shapes = weights.shape, scaled_means.shape, precisions.shape
        if weights.ndim != 1 or shapes[1] != shapes[2] or shapes[0] != shapes[1][:-1]:
            raise BadObject(f"the shapes of its weights, means and variances do not agree: {shapes}")
        if abs(weights.sum() - 1) > _WEIGHT_SUM_TOLERANCE:
            raise BadObject(f"its weights add up to {weights.sum():g}, not 1")
        return DiagGmm(weights, scaled_means / precisions, 1 / precisions)
