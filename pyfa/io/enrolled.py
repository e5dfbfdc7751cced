"""VECTORS of enrolled speakers, with what normalisation needs to know of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pyfa.errors import UserError
from pyfa.io.archive import Item, read_entries, read_scp, write_archive
from pyfa.io.data_dir import DataDir
from pyfa.io.tables import Output, read_remarks, shown, write_lines, write_table
from pyfa.io.tracking import exists


class Speakers(dict[Any, Item]):
    """Each speaker's vector, by name. `digest` is that of the model that enrolled them."""

    def __init__(
        self, vectors: Mapping[Any, Item], sex: Mapping[Any, str], person: Mapping[Any, str], digest: str
    ) -> None:
        super().__init__(vectors)
        self.sex, self.person, self.digest = sex, person, digest

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not exists(folder / "models.scp"):
            raise UserError(f"{shown(folder)} has no models.scp. enroll_speakers.py makes one.")
        vectors = read_scp(folder / "models.scp")
        tables = DataDir(folder)
        person = {name: name for name in vectors}
        person |= {name: row.value for name, row in tables.table("model2person").items()}
        return cls(vectors, tables.sex, person, "".join(read_remarks(folder / "model_digest")))

    def write(self, output: Output, folder: Path) -> None:
        write_archive(output, folder / "models", zip(self, read_entries(self.values()), strict=True))
        write_table(output(folder / "spk2gender"), self.sex)
        write_table(output(folder / "model2person"), self.person)
        write_lines(output(folder / "model_digest"), [self.digest])
