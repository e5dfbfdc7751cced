"""What egs/sre05/run.sh must build for the systems that are asked for, less what the data cannot support.

The jobs of the plan, and what each lists:
    MODEL                  a model to train
    MODEL/SET              speakers to enrol with it
    SYSTEM:SET             trials to score: their normalisations
    ranks, main_rank       the sweep: the ranks to train, and the one that is fa over again
    cohort, cohort_wide    a cohort to draw
    systems_wide           the systems of an ending, and with features_wide their features too
    folds, fold_stats      folds to calibrate on: their numbers, and the statistics to deal into them
    fusion, best           a calibration: its candidates, and with fusion:sets the test sets to apply it to
    robust, robust_is_best the robust verifier, and its copy as best
    export                 exp/model.npz: a test set that best has scored
    submission:SET         scores in NIST's format: their row
"""

from collections.abc import Iterable, Mapping, Sequence

from pyfa.errors import UserError
from pyfa.io.results import Plan
from pyfa.io.sessions import Capacity
from pyfa.run.systems.speaker import BEST, FUSION, NORMS, ROBUST, SVMS, Name, requested
from pyfa.settings import Settings

_TELEPHONE_RATE = 8000

Rows = Mapping[str, list[Name]]


class Planner:
    """`whole` is what the background supports, and `tests` what it does with each test set masked."""

    def __init__(self, settings: Settings, whole: Capacity, tests: Mapping[str, Capacity]) -> None:
        self.settings, self.whole, self.tests = settings, whole, tests
        self.against_robust = _against_robust(whole, "dev" in tests)
        self.request = requested(settings, not self.against_robust)
        self.rows = self._rows(whole)
        self.scored = {name: self._rows(capacity) for name, capacity in tests.items()}

    def plan(self, folds: Sequence[Capacity], own_systems: Sequence[str]) -> Plan:
        """The calibration is learnt on the test set `dev` if there is one, and otherwise on the folds."""
        plan = Plan(notes=self._left_out())
        if self.request.robust and self.against_robust:
            plan.notes.append(f"No {ROBUST}: {self.against_robust}.")
        robust = [] if self.against_robust else self.request.robust
        if not (robust or any(self.scored.values())):
            raise UserError(" ".join(["The setting 'systems' leaves nothing to run.", *plan.notes]))
        plan.notes += self._shrunk()
        own = [Name(system, "", norm) for system, _, norm in (text.partition("+") for text in own_systems)]
        for name, rows in self.scored.items():
            rows += [row for row in own if self.tests[name].has_cohort or not row.norm]
        plan.jobs = self._jobs(self.scored)
        plan.jobs |= {f"features{row.ending}": [] for row in self.rows if row.ending}
        plan.rows = {str(row): self._sets_with([row]) for row in (*self.rows, *own)}

        made_of = self._plan_calibration(plan, [self.tests["dev"]] if "dev" in self.tests else folds)
        rows = [row for members in made_of.values() for row in members]
        if rows and "dev" not in self.tests:
            plan.fold_jobs = self._jobs({"dev": rows})
            plan.jobs["folds"] = range(1, len(folds) + 1)
            endings = dict.fromkeys(["", *(row.ending for row in rows)])
            plan.jobs["fold_stats"] = [f"stats{ending}/background" for ending in endings]
        plan.rows |= {name: list(self.tests) for name in robust}
        plan.jobs |= dict.fromkeys(
            [ROBUST] * bool(robust) + ["robust_is_best", "export"] * (BEST in robust), ()
        )
        submitted = self.settings["submission.system"].lower()
        plan.jobs |= {f"submission:{name}": [submitted] for name in plan.rows.get(submitted, ())}
        return plan

    def _greatest_rank(self, name: Name) -> int:
        return _greatest_rank(name, self.whole, self.settings["augmentation.copies"])

    def _rows(self, capacity: Capacity) -> list[Name]:
        rows = []
        for name in self.request.systems:
            if not _obstacle(name, capacity):
                rows.append(name)
                if name.is_normalised and capacity.has_cohort:
                    rows += [name._replace(norm=n) for n in NORMS if n in self.settings["normalisations"]]
        return rows

    def _sets_with(self, rows: Iterable[Name]) -> list[str]:
        return [name for name, scored in self.scored.items() if set(rows) <= set(scored)]

    def _left_out(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name in self.request.systems:
            if everywhere := _obstacle(name, self.whole):
                by_reason.setdefault(everywhere, []).append(str(name))
                continue
            for test, capacity in self.tests.items():
                if reason := _obstacle(name, capacity):
                    by_reason.setdefault(f"in {test}, {reason}", []).append(str(name))
        return [f"No {', '.join(names)}: {reason}." for reason, names in by_reason.items()]

    def _shrunk(self) -> list[str]:
        notes = []
        for model in dict.fromkeys(Name("fa") if row.family in SVMS else row.model for row in self.rows):
            default = "augmentation" if model.ending == "_aug" else "subspace"
            section = {"ivector": "ivector", "fa_cosine": "cosine"}.get(model.family, default)
            rank, wanted = self._greatest_rank(model), self.settings[f"{section}.rank"]
            if model.family != "map" and model.rank is None and rank < wanted:
                notes.append(f"The rank of {model} is {rank}, not {wanted}: the data supports no more.")
        wanted = self.settings["svm.impostors"]
        if any(row.family in SVMS for row in self.rows) and self.whole.impostors < wanted:
            notes.append(f"The SVMs train against {self.whole.impostors:,} sessions, not {wanted:,}.")
        return notes

    def _jobs(self, scored: Rows) -> dict[str, Sequence[object]]:
        jobs: dict[str, list[object]] = {"ranks": []}
        main_rank = min(self.settings["subspace.rank"], self._greatest_rank(Name("fa")))
        for test, rows in scored.items():
            for row in rows:
                if row.rank == 0:
                    jobs["fa_r0"], row = [], Name("map")
                elif row.rank == main_rank:
                    jobs["main_rank"], row = [main_rank], Name("fa")
                elif row.rank:
                    jobs["ranks"].append(row.rank)
                for job in (row.model, f"{row.model}/{test}", f"{row.plain}:{test}", f"systems{row.ending}"):
                    jobs.setdefault(str(job), [])
                if row.family == "svm":
                    jobs["fa"] = []
                if row.norm:
                    jobs[f"{row.plain}:{test}"].append(row.norm)
                if row.norm or (row.family in SVMS and self.whole.has_cohort):
                    jobs[f"cohort{row.ending.removeprefix('_aug')}"] = []
        return {job: list(dict.fromkeys(values)) for job, values in jobs.items()}

    def _plan_calibration(self, plan: Plan, development: Sequence[Capacity]) -> Rows:
        """Returns the rows that each candidate is made of. Without a cohort, a row is not normalised."""
        usable = set(self.rows).intersection(*map(self._rows, development)) if development else set()
        made_of = {}
        for candidate, rows in self.request.calibrated.items():
            members = (row if row in usable else row.plain for row in rows if row.plain in usable)
            made_of[candidate] = list(dict.fromkeys(members))
        if FUSION in made_of:
            self._plan_choice(plan, FUSION, {FUSION: made_of[FUSION]}, bool(development))
        if self.request.candidates:
            among = {candidate: made_of[candidate] for candidate in self.request.candidates}
            self._plan_choice(plan, BEST, among, bool(development))
        if plan.rows.get(BEST) and self.whole.sample_rate:
            plan.jobs["export"] = plan.rows[BEST][:1]
        elif plan.rows.get(BEST):
            plan.notes.append("No model.npz: the data came as features, so there is no front end to store.")
        return made_of

    def _plan_choice(self, plan: Plan, system: str, among: Rows, has_development: bool) -> None:
        candidates = [f"{name}={','.join(map(str, rows))}" for name, rows in among.items() if rows]
        if not has_development:
            plan.notes.append(f"No {system}: too few background speakers have two sessions.")
        elif not candidates:
            plan.notes.append(f"No {system}: the data supports none of its systems.")
        else:
            sets = self._sets_with([row for rows in among.values() for row in rows])
            plan.jobs[system] = ["--default", FUSION, *candidates] if among.get(FUSION) else candidates
            plan.jobs[f"{system}:sets"] = plan.rows[system] = sets
            lacking = [name for name in self.tests if name not in sets]
            plan.notes += [
                f"No {system} in {name}: masking its speakers leaves no cohort." for name in lacking
            ]


def _against_robust(capacity: Capacity, has_dev: bool) -> str | None:
    if not capacity.sample_rate:
        return "it needs audio, and the data has only features"
    if capacity.sample_rate < _TELEPHONE_RATE:
        return f"it needs a features.sample_rate of {_TELEPHONE_RATE} or more"
    if not capacity.can_calibrate[has_dev]:
        return "too few background speakers have two sessions"
    return None


def _greatest_rank(name: Name, capacity: Capacity, copies: int = 0) -> int:
    sessions = capacity.sessions * (1 + copies) if name.ending == "_aug" else capacity.sessions
    speakers = 0 if name.family == "fa_unlabelled" else capacity.speakers
    return min(sessions - speakers, capacity.supervector_size) // 2


def _obstacle(name: Name, capacity: Capacity) -> str | None:
    greatest = _greatest_rank(name, capacity)
    if name.ending == "_aug" and capacity.sample_rate < _TELEPHONE_RATE:
        return f"simulated channels need audio, and a features.sample_rate of {_TELEPHONE_RATE} or more"
    if name.ending and not capacity.sample_rate:
        return "another front end needs audio, and the data has only features"
    if name.family == "ivector" and capacity.speakers < 3:
        return "the background has too few speakers"
    if name.family == "fa_unlabelled" and not greatest:
        return "the background has only one session"
    if name.family != "map" and name.rank != 0 and not greatest:
        count = "only one" if capacity.sessions > capacity.speakers else "no"
        return f"{count} background speaker has two sessions"
    if name.rank and name.rank > greatest:
        return f"the data supports no rank above {greatest}"
    if name.family in SVMS and not capacity.impostors:
        return "too few background speakers are left to serve as impostors"
    return None
