import json
import os
import resource
import shutil
import signal

import pytest


def steps_run(output):
    """The output folders of the steps that were not skipped."""
    return [
        line.split()[-1]
        for line in output.splitlines()
        if line.startswith("  toy") and "up to date" not in line
    ]


def test_second_run_skips_every_step_and_force_runs_them(toy):
    assert toy.run().endswith(toy.expected())
    second = toy.run("--nj", 1)
    assert second.count("up to date") == 3
    assert second.endswith(toy.expected())
    assert steps_run(toy.run("--force", "--stage", 1)) == ["exp/model", "exp/report"]
    assert "Done in" in next(toy.folder.glob("exp/log/1.toy_train.*.log")).read_text()


def test_stages_can_be_run_apart_but_not_out_of_order(toy):
    assert "Run with --stage 0" in toy.run("--stage", 2, status=1)
    assert steps_run(toy.run("--stop-stage", 0)) == ["data/numbers"]
    assert "Run with --stage 1" in toy.run("--stage", 2, status=1)
    assert steps_run(toy.run("--stage", 1)) == ["exp/model", "exp/report"]
    assert "after the last stage" in toy.run("--stage", 3, status=2)
    assert " 1  Train" in toy.run("--help")


def test_a_setting_reruns_only_the_steps_that_read_it(toy):
    config = toy.caller / "my.yaml"
    config.write_text("synth: {men: 3}\n")
    toy.run("--config", "my.yaml")
    config.write_text("synth: {men: 4}\n")
    assert steps_run(toy.run()) == []
    config.write_text("synth: {seed: 5}\n")
    refusal = toy.run("--stage", 2, status=1)
    assert "synth.seed was 0 and is now 5" in refusal
    assert "Run again with --stage 1" in refusal
    output = toy.run()
    assert steps_run(output) == ["exp/model", "exp/report"]
    assert output.endswith(toy.expected(seed=5))


def test_a_changed_table_is_traced_back_to_the_first_stage(toy):
    toy.run()
    (toy.folder / "numbers").write_bytes(b"\xef\xbb\xbfd\t7\r\n\r\nc 0.1\r\nb 2\r\na 1")
    assert "Run again with --stage 0" in toy.run("--stage", 2, status=1)
    assert steps_run(toy.run()) == ["data/numbers"]  # its output is the same, so the rest stands
    (toy.folder / "numbers").write_text("a 3\n")
    assert toy.run().endswith(toy.expected([3]))
    assert [path.name for path in (toy.folder / "data/numbers/each").iterdir()] == ["a"]


def test_a_missing_output_names_its_stage(toy):
    toy.run()
    shutil.rmtree(toy.folder / "exp/model")
    assert "exp/model/numbers is missing.\nRun again with --stage 1" in toy.run("--stage", 2, status=1)


def test_edited_code_reruns_its_step_but_does_not_block_later_stages(toy):
    toy.run()
    with (toy.folder / "local/toy_shard.py").open("a") as code:
        code.write("# edited\n")
    assert steps_run(toy.run("--stage", 2)) == []
    assert steps_run(toy.run()) == ["exp/model"]


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["launcher", "all"])
def test_a_killed_run_goes_on_from_its_last_iteration(toy, kill):
    process = toy.start_and_hold(2)
    assert "another run is using" in toy.run(status=1)
    kill(process.pid, signal.SIGKILL)
    process.communicate(timeout=60)  # returns only when the orphaned step has gone too
    assert not (toy.folder / "exp/model/numbers").exists()
    toy.release()
    (toy.folder / "calls").unlink()
    assert toy.run().endswith(toy.expected())
    assert {iteration for iteration, _ in toy.calls()} == {2, 3}


def test_a_checkpoint_from_other_data_is_not_used(toy):
    process = toy.start_and_hold(2)
    os.killpg(process.pid, signal.SIGINT)
    toy.release()
    assert "interrupted" in toy.finish(process, status=130)
    (toy.folder / "numbers").write_text("a 3\n")
    assert toy.run().endswith(toy.expected([3]))


def test_a_write_that_fails_leaves_earlier_outputs_whole(toy):
    toy.run()
    before = (toy.folder / "data/numbers/numbers").read_text()
    (toy.folder / "numbers").write_text(f"a 1.{'0' * 50_000}\n")
    output = toy.run(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    assert "error: File too large" in output
    assert (toy.folder / "data/numbers/numbers").read_text() == before
    assert not list(toy.folder.rglob("*partial*"))
    assert toy.run().endswith(toy.expected([1]))


def test_the_users_files_survive(toy):
    (toy.folder / "exp/model").mkdir(parents=True)
    for name in ("notes", "numbers"):
        (toy.folder / "exp/model" / name).write_text("mine\n")
    assert "exp/model/numbers is in the way" in toy.run(status=1)
    (toy.folder / "exp/model/numbers").rename(toy.folder / "exp/mine")
    toy.run()
    (toy.folder / "exp/model/numbers").write_text("total 9\n")
    assert "Run again with --stage 1" in toy.run("--stage", 2, status=1)
    assert toy.run("--force").endswith(toy.expected())
    kept = [
        (toy.folder / "exp" / name).read_text() for name in ("mine", "model/notes", "model/numbers.edited1")
    ]
    assert kept == ["mine\n", "mine\n", "total 9\n"]


def test_a_work_directory_keeps_to_one_corpus(toy):
    for name, number in (("one", 1), ("two", 2)):
        (toy.caller / name).mkdir()
        (toy.caller / name / "numbers").write_text(f"a {number}\n")
    toy.run()
    assert "Run with --stage 0" in toy.run("--data", "one", "--stage", 2, status=1)
    assert toy.run("--data", "one").endswith(toy.expected([1]))  # the built-in one may be replaced
    assert toy.run("--stage", 2).endswith(toy.expected([1]))
    assert "holds a run on --data" in toy.run("--data", "two", status=1)
    assert "is where the run writes" in toy.run("--data", "two", "--work-dir", "two", status=1)
    assert "is where the run writes" in toy.run("--data", toy.folder / "data/numbers", status=1)
    assert toy.run("--data", "two", "--work-dir", "other").endswith(toy.expected([2]))
    assert (toy.caller / "other/exp/report/numbers").exists()


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_work_directory_reruns_nothing(toy, move):
    toy.run("--work-dir", "here")
    move(toy.caller / "here", toy.caller / "it's there")
    assert toy.run("--work-dir", "it's there", "--stage", 2).endswith(toy.expected())
    assert steps_run(toy.run("--work-dir", "it's there")) == []


def test_a_moved_recipe_reruns_nothing_and_still_sees_a_change(toy):
    toy.run()
    toy.folder = toy.folder.rename(toy.caller / "renamed")
    assert steps_run(toy.run()) == []
    (toy.folder / "numbers").write_text("a 3\n")
    assert toy.run().endswith(toy.expected([3]))


def test_a_file_that_is_only_touched_reruns_nothing(toy):
    toy.run()
    for name in ("numbers", "exp/model/numbers"):
        os.utime(toy.folder / name, (0, 0))
    assert steps_run(toy.run()) == []


def test_a_failing_shard_stops_the_run_with_its_cause(toy):
    (toy.folder / "numbers").write_text("a 1\nb -2\n")
    output = toy.run(status=1)
    assert "toy_train.py: error: -2.0 is negative" in output
    assert "Stage 2" not in output
    assert not (toy.folder / "exp/model").exists()


def test_a_work_directory_of_the_first_release_runs_again_and_loses_nothing(toy):
    exp = toy.folder / "exp"
    for folder in (".pyfa", "model"):
        (exp / folder).mkdir(parents=True)
    for name in ("numbers", "other"):
        (exp / "model" / name).write_text("old\n")
    outputs = {f"/elsewhere/exp/model/{name}": "4:1700000000" for name in ("numbers", "other")}
    record = {"path": "/elsewhere/exp/.pyfa/toy_train.0.json", "script": "toy_train.py", "outputs": outputs}
    (exp / ".pyfa/toy_train.0.json").write_text(json.dumps(record | {"stage": 1, "task": "asr"}))
    assert toy.run().endswith(toy.expected())
    assert [(exp / "model" / name).read_text() for name in ("numbers.edited1", "other")] == ["old\n"] * 2


def test_another_runs_output_is_taken_as_it_is(toy):
    toy.run("--work-dir", "first")
    (toy.folder / "numbers").write_text("a 3\n")
    assert toy.run("--data", "first/data/numbers", "--work-dir", "second").endswith(toy.expected())
