"""One look for every figure. No window is opened, and the same data gives the same bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cycler import cycler
from matplotlib import style
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "grid.color": "#DDDDDD",
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's label is text
}


@contextmanager
def drawing(path: Path, title: str, width: float = 7.0, height: float = 4.5) -> Iterator[Figure]:
    """A figure of this size in inches, saved to `path` when the block ends."""
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure
        figure.savefig(path, dpi=120)
