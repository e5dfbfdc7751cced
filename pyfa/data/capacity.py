"""See what a verification background can train, on the whole, for each test set and for each fold."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pyfa.data.holding_out import make_folds
from pyfa.io.data_dir import DataDir
from pyfa.io.sessions import Capacity, Sessions
from pyfa.models.speaker.cohorts import choose_cohort, choose_impostors, has_enough_speakers, is_matched
from pyfa.models.speaker.panels import LEAST_PEOPLE, repeated_people, seats_of
from pyfa.settings import Settings
from pyfa.speaker.system import Ubm

_PEOPLE = {"m": "men", "f": "women", "": "speakers of unknown sex"}


class Survey:
    """`tests` names folders with enroll/ and test/. `notes` say where the data falls short."""

    def __init__(self, background: Sessions, ubm: Ubm, tests: Mapping[str, Path], settings: Settings) -> None:
        self._ubm, self._settings = ubm, settings
        self.notes = list(ubm.notes)
        self.whole = self._capacity(background, set())
        folds = make_folds(background, settings["calibration.folds"])
        self.folds = [self._capacity(background.without(fold.people), set()) for fold in folds]
        self.tests: dict[str, Capacity] = {}
        sexes: set[str] = set()
        for name, folder in tests.items():
            enroll, test = DataDir(folder / "enroll"), DataDir(folder / "test")
            sexes.update(enroll.sex.values())
            self._add_test_set(name, background, {*enroll.person.values(), *test.person.values()})
        self._note_cohort(choose_cohort(background, settings), sexes)

    def _capacity(self, background: Sessions, masked: set[str]) -> Capacity:
        cohort = choose_cohort(background, self._settings)
        has_cohort = has_enough_speakers(cohort.without(masked))
        impostors = choose_impostors(background, cohort, self._settings).without(masked)
        least = 2 if has_cohort else 1  # a cohort's own SVMs each leave out one more speaker
        seats = seats_of(background.speech, background.speaker)
        return Capacity(
            sessions=len(background.speaker),
            speakers=len(background.by_speaker()),
            supervector_size=self._ubm.gmm.means.size,
            sample_rate=self._ubm.front_end.options.sample_rate if background.speech.has_audio else 0,
            has_cohort=has_cohort,
            impostors=len(impostors.speaker) if len(impostors.people) >= least else 0,
            can_calibrate=(repeated_people(seats) >= LEAST_PEOPLE, len(background.people) >= LEAST_PEOPLE),
        )

    def _add_test_set(self, name: str, background: Sessions, people: set[str]) -> None:
        self.tests[name] = self._capacity(background, people)
        if shared := len(background.people & people):
            self.notes.append(
                f"{shared} background speakers are also enrolled or tested in {name}. They are masked out of "
                "its cohort and SVM impostors, but the UBM, U and the robust verifier have seen them."
            )
        if not self.tests[name].has_cohort:
            self.notes.append(
                f"No Z-, T-, ZT- or S-norm in {name}: a cohort needs three background speakers who are "
                "neither enrolled nor tested."
            )

    def _note_cohort(self, cohort: Sessions, sexes: set[str]) -> None:
        sizes, wanted = Counter(map(cohort.sex, cohort.speaker)), self._settings["cohort.sessions"]
        for sex in sorted(sexes):
            if sizes and not is_matched(cohort, sex):
                self.notes.append(
                    f"The background names too few {_PEOPLE[sex]}: their cohort is not matched by sex."
                )
        if any(size < wanted for size in sizes.values()):
            listed = ", ".join(f"{size} for {_PEOPLE[sex]}" for sex, size in sorted(sizes.items()))
            self.notes.append(f"Cohort sessions: {listed}, not {wanted}.")
