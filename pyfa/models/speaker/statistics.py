"""From speech to each session's statistics on a UBM."""

from functools import partial

import numpy as np

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io.archive import Item
from pyfa.io.archive_jobs import ArchiveJob, Archives, archive_jobs
from pyfa.io.joined_audio import sessions_of
from pyfa.io.sessions import Sessions, Source, each_alone, speech_of, utterances_of
from pyfa.models.estimator import Estimator
from pyfa.models.skipping import check_role, warn_of_skipped
from pyfa.speaker.scoring import session_statistics
from pyfa.speaker.system import Ubm

SHARD_FRAMES = 50_000
ROLES = ("background", "enroll", "test")
_SHARDS_AN_ARCHIVE = 16  # where that leaves as many archives. Every later step lists each of them


def accumulate(owner: Estimator, ubm: Ubm, source: Source, role: str, archives: Archives | None) -> Sessions:
    """Without `archives`, the matrices go to the runner's scratch space."""
    if role not in ROLES:
        raise UserError(f"the role must be one of {', '.join(ROLES)}, not {role!r}")
    speech, ids = speech_of(source), utterances_of(source)
    features = speech.features(ubm.front_end, owner.runner, owner.settings["features.channel"])
    usable, skipped = speech.usable(features, ids)
    check_role(owner.settings, speech, role, usable, skipped, len(ids))
    warn_of_skipped(speech, skipped)

    utterances = each_alone(sorted(usable)) if role == "test" else sessions_of(speech, usable)
    groups = features.packed_groups(utterances, SHARD_FRAMES)
    shards = [[features.shard(utterances[key]) for key in keys] for keys in groups]
    most = max(_SHARDS_AN_ARCHIVE, len(shards) // _SHARDS_AN_ARCHIVE)
    jobs = archive_jobs(shards, owner.runner, archives, most)
    parts = owner.runner.map(partial(_matrices, ubm.gmm), jobs, "statistics")
    entries = {key: entry for part in parts for key, entry in part.items()}
    speaker = {key: speech.speaker[key] for key in utterances}
    return Sessions(speech, entries, speaker, utterances, ubm.digest, skipped)


def can_reuse(sessions: Sessions, ubm: Ubm, role: str) -> bool:
    """Whether these statistics serve as they are. If not, they can be made again from their speech."""
    if sessions.ubm_digest == ubm.digest:
        return role != "test" or all(len(sessions.utterances[key]) == 1 for key in sessions.speaker)
    if not (sessions.speech.has_audio or sessions.speech.stored):
        raise UserError(
            f"{sessions.speech.path}: the statistics are of another UBM or other features. Make them again."
        )
    return False


def _matrices(ubm: DiagGmm, job: ArchiveJob) -> dict[str, Item]:
    each = ((own.ids[0], session_statistics(ubm, own.frames())) for shard in job.shards for own in shard)
    return job.keep((key, np.column_stack([stats.counts[0], stats.first[0]])) for key, stats in each)
