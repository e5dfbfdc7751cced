"""Make the Language of a training set."""

from collections.abc import Sequence

from pyfa.asr.grammar import Language
from pyfa.asr.language_model import estimate_bigram, free_loop
from pyfa.asr.lexicon import make_lexicon
from pyfa.errors import UserError
from pyfa.pipeline.asr.given_model import GivenModel
from pyfa.pipeline.asr.vocabulary import Vocabulary
from pyfa.run.settings import Settings

MAX_WORDS = 10_000


def make_language(
    vocabulary: Vocabulary, given: GivenModel | None, sentences: Sequence[Sequence[str]], settings: Settings
) -> Language:
    """Keep the pronunciations whose phones all occur in these sentences: the rest could not be trained."""
    spoken = {word for sentence in sentences for word in sentence}
    phones = {
        phone for word in spoken for entry in vocabulary.pronunciations[word] for phone in entry.split()
    }
    words = spoken | set(given.words if given else vocabulary.pronunciations)
    entries = ((word, entry) for word in words for entry in vocabulary.pronunciations.get(word, ()))
    lexicon = make_lexicon(
        ((word, entry) for word, entry in entries if phones >= {*entry.split()}),
        settings["hmm.states_per_phone"],
    )
    if len(lexicon.words) > MAX_WORDS:
        raise UserError(
            f"the vocabulary has {len(lexicon.words):,} words, and recognition takes at most {MAX_WORDS:,}. "
            "Cut lexicon.txt to the words that you need, or give an lm.arpa that lists only those."
        )
    if given:
        bigram = given.bigram(lexicon)
    elif settings["language.model"] == "loop":
        bigram = free_loop(len(lexicon.words))
    else:
        bigram = estimate_bigram(
            ([lexicon.word_ids[w] for w in own] for own in sentences), len(lexicon.words)
        )
    return Language(lexicon, bigram, settings["language.silence_probability"])
