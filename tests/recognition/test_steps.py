"""The recognition steps, called by hand."""

import shutil

import pytest

import pyfa
from pyfa.io.archive import read_scp, read_shapes
from pyfa.io.tables import read_rows, read_table, write_table

pytestmark = pytest.mark.xdist_group("spoken")

MODELS = ["si", "oracle", "ca", "sw", "sgmm", "ssgmm", "sp", "vtln", "lda", "sat", "exp/model.npz"]


def words_in(path):
    return {key: row.fields for key, row in read_table(path).items()}


def error_rate(folder, path):
    return pyfa.word_error_rate(*(list(words_in(folder / own).values()) for own in ("data/test/text", path)))


def test_seven_commands_build_and_score_a_stranded_model_in_an_empty_folder(spoken, script, tmp_path):
    shutil.copytree(spoken / "data", tmp_path / "data", ignore=shutil.ignore_patterns("*.wav"))
    for line in """make_features.py data/train feats/train
        make_features.py data/test feats/test
        prepare_lang.py data/train lang
        train_hmm.py feats/train lang si
        train_stranded.py feats/train lang si sgmm
        decode.py feats/test lang sgmm decode
        compute_wer.py data/test/text decode/test.txt""".splitlines():
        name, *arguments = line.split()
        printed = script(f"steps/{name}", *arguments, cwd=tmp_path)
    assert printed.startswith("%WER")
    assert float(printed.split()[1]) < 20
    assert "Gaussians a state: 4, not 32" in (tmp_path / "si/train_hmm.log").read_text()


def test_a_step_obeys_its_config_over_the_options_of_its_model(built, steps):
    (built / "one.yaml").write_text("hmm: {gaussians: 1, flat_iterations: 2}\nlda: {dimensions: 7}")
    steps("""
        train_hmm.py --config one.yaml feats/train lang one
        train_lda.py --config one.yaml feats/train lang si seven
    """)
    assert pyfa.load(built / "one").states_.gaussians == 1
    assert pyfa.load(built / "seven").states_.means.shape[2:] == (2, 7)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_decodes_and_aligns_new_data_with_its_own_features_or_others_or_none(built, steps, model):
    out = f"new/{model}"
    for number, data in enumerate(["feats/test", "feats/fine", "data/test"]):
        steps(f"""
            decode.py --name test {data} lang {model} {out}/{number}
            align.py {data} lang {model} {out}/ali{number}
        """)
        for name in ("{}/test.ctm", "ali{}/words.ctm", "ali{}/phones.ctm"):
            assert (built / out / name.format(number)).read_text() == (
                built / out / name.format(0)
            ).read_text()
    assert error_rate(built, f"{out}/0/test.txt") < 20
    aligned = {}
    for row in read_rows(built / out / "ali0/words.ctm"):
        aligned.setdefault(row.key, []).append(row.fields[-1])
    assert aligned == words_in(built / "data/test/text")
    states = read_scp(built / out / "ali0/states.scp")
    frames = read_table(built / "feats/test/utt2num_frames")
    assert list(read_shapes(states.values())) == [(int(frames[key].value),) for key in states]


def test_a_model_works_after_it_is_copied_alone(built, steps, tmp_path):
    shutil.copy(built / "sw/model.npz", tmp_path / "mine.npz")
    steps(f"decode.py data/test lang {tmp_path}/mine.npz copied")
    assert error_rate(built, "copied/test.txt") < 20


def test_classes_may_be_written_by_hand_with_any_labels(built, steps):
    (built / "mine").mkdir()
    speakers = words_in(built / "data/train/utt2spk")
    write_table(
        built / "mine/utt2class", {k: "élan" if int(s[-1]) % 2 else "0" for k, (s,) in speakers.items()}
    )
    steps("""
        train_classes.py --labels dialect feats/train dialects
        adapt_to_classes.py feats/train lang si dialects by_dialect
        adapt_to_classes.py feats/train lang si mine by_mine
        train_class_weights.py feats/train lang si ali mine sw_mine
    """)
    assert (
        pyfa.load(built / "dialects").predict(built / "data/test") == ["north", "north", "south", "south"] * 2
    )
    mine, theirs, si = (pyfa.load(built / name).states_.means for name in ("by_mine", "by_dialect", "si"))
    assert (mine == theirs).all()
    assert all(abs(own - si[0]).max() > 1 for own in mine)
    assert pyfa.load(built / "sw_mine").system_.classes.names == ("0", "élan")


def test_known_classes_follow_the_labels_of_new_speech_and_need_them(built, steps):
    shutil.copytree(built / "data/test", built / "swapped", ignore=shutil.ignore_patterns("*.wav"))
    write_table(built / "swapped/spk2dialect", {f"test{n}": ("south", "north")[n % 2] for n in range(4)})
    steps("""
        train_classes.py --known dialect feats/train known
        adapt_to_classes.py feats/train lang si known by_known
        align.py data/test lang by_known right
        align.py swapped lang by_known wrong
    """)
    assert (built / "right/phones.ctm").read_text() != (built / "wrong/phones.ctm").read_text()
    write_table(built / "swapped/spk2dialect", {"test0": "east"})
    with pytest.raises(SystemExit, match=r"'test0-0'.*its dialect is not labelled north or south"):
        steps("decode.py swapped lang by_known nowhere")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train_stranded.py feats/train lang sgmm", "cannot start from a model that is stranded"),
        ("train_stranded.py feats/train lang ca", "has Gaussians for each class"),
        ("train_vtln.py feats/train lang lda", "has VTLN already"),
        ("train_sat.py feats/train lang sw", "has classes"),
        ("retrain_hmm.py --gaussians 1 feats/train lang si", "cannot shrink to 1"),
        ("train_hmm.py --group boy feats/train lang", "no usable utterance is of the group 'boy'"),
        ("train_hmm.py feats/train si", "has no lexicon.txt"),
        ("train_classes.py --labels mic feats/train", "two values of mic, and it has 0"),
        ("train_classes.py --counts 3 feats/train", "2, 4, 8"),
        ("train_classes.py --counts 64 feats/train", "40 usable utterances cannot make 64"),
        ("train_class_weights.py feats/test lang si ali classes/2", "the alignments in ali are not of its"),
        ("adapt_to_classes.py feats/train lang si classes", "utt2class"),
        ("decode.py feats/test lang classes/2", "holds a classes, but a recogniser"),
        ("tune_decoding.py --among sw feats/test lang si", "--among must name"),
    ],
)
def test_a_step_that_cannot_do_its_job_says_why_and_writes_no_model(built, steps, line, message):
    with pytest.raises(SystemExit, match=message):
        steps(f"{line} failed")
    assert not list((built / "failed").rglob("model.npz"))


def test_tuned_weights_reach_the_decoder_and_the_exported_model(built, steps):
    (built / "harsh.yaml").write_text("decoding: {penalty: 100000}\ntuning: {penalties: [0, 10, 20]}")
    steps("""
        decode.py --config harsh.yaml feats/test lang si untuned
        tune_decoding.py --config harsh.yaml feats/test lang si sgmm tuned
        decode.py --config harsh.yaml --weights tuned/weights.txt feats/test lang si with_weights
        export_transcriber.py --config harsh.yaml --weights tuned/weights.txt lang si exported
        decode.py --config harsh.yaml feats/test lang exported with_export
    """)
    assert error_rate(built, "untuned/test.txt") > 60
    assert error_rate(built, "with_weights/test.txt") == error_rate(built, "with_export/test.txt") < 20
