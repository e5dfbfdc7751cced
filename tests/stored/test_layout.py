"""layout.py pairs stored names with a class's fields by position, so a moved field would damage files."""

import dataclasses

from pyfa.io.layout import PARTS

# Stored name -> the source's name, wherever they differ.
RENAMED = {
    "front end": {"settings": "values"},
    "transcriber": {"system": "name", "recogniser": "acoustic"},
    "recogniser": {"states": "model", "transforms": "normaliser"},
    "transforms": {
        "vtln": "warper",
        "vtln_frames": "choice",
        "lda": "projection",
        "fmllr": "adapter",
        "training_warps": "warps",
    },
    "fmllr": {"training_speakers": "speakers", "training_transforms": "transforms"},
    "tying": {"nodes": "arrays"},
    "n-grams": {"words": "vocabulary", "trie": "arrays"},
    "lexicon": {"words": "entry_words", "pronunciations": "entry_phones"},
    "label classifier": {"back_end": "backend"},
    "member": {"back_end": "backend"},
    "impostors": {"nuisance_directions": "directions"},
    "fusion": {"systems": "names"},
}


def test_each_stored_name_meets_the_field_that_it_stands_for():
    for part, (kind, stored) in PARTS.items():
        expected = [RENAMED.get(part, {}).get(name, name) for name in stored.split()]
        assert [field.name for field in dataclasses.fields(kind) if field.init] == expected
