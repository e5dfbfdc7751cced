"""The stages of speaker verification: each module joins files, the executor and pyfa.speaker."""
