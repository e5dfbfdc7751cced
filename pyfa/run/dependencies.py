"""Fill a running step's record with what it reads, and judge whether an earlier record still holds."""

import os
import sys
import time
from pathlib import Path

from pyfa.run.paths import PACKAGE
from pyfa.run.records import Ledger, Record
from pyfa.run.settings import Settings


class Dependencies:
    def __init__(self, record: Record, settings: Settings) -> None:
        self.record = record
        self.ledger = Ledger()
        self.started = time.time()
        self._settings = settings
        self._seen_modules: set[str] = set()

    def reason_to_redo(self, earlier: Record) -> str | None:
        if earlier.arguments != self.record.arguments:
            return "its arguments have changed"
        return self.ledger.outdated(earlier, self._settings.values) or self.ledger.changed(
            earlier.code | earlier.searched
        )

    def note_read(self, path: str, by_content: bool) -> None:
        if path not in self.record.inputs:
            self.ledger.require_fresh([path])
            self.record.inputs[path] = self.ledger.fingerprint(path, by_content)

    def note_searched(self, folder: str) -> None:
        self.record.searched[folder] = self.ledger.fingerprint(folder, by_content=False)

    def note_settings_and_code(self) -> None:
        """The code is the script, and the modules that it has loaded from pyfa or from beside it."""
        self.record.settings |= self._settings.read
        folders = (f"{PACKAGE}/", f"{Path(sys.argv[0]).resolve().parent}/")
        for name in sys.modules.keys() - self._seen_modules:
            self._seen_modules.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and (path := os.path.realpath(file)).startswith(folders):
                # What ran is unknown if the file was edited meanwhile, so no fingerprint may match.
                is_edited = self.started < os.stat(path).st_mtime <= time.time()
                self.record.code[path] = "edited" if is_edited else self.ledger.fingerprint(path, True)
