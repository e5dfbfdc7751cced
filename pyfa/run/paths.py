"""Where the package's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# The folder that holds conf/, docs/, egs/, steps/ and utils/: inside the package once it is installed.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent
