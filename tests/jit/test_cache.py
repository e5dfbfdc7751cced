import resource
import shutil
import subprocess
import sys

import pytest

from pyfa.jit.cache import _Files
from pyfa.paths import PACKAGE

KERNEL = "from pyfa.jit import kernel, subroutine\n{}\n@{}\ndef {}():\n    return {}\n"


@pytest.fixture
def result(tmp_path):
    """Give a kernel this value, and return what its caller in another file gets from it."""
    package = tmp_path / "pyfa"
    shutil.copytree(PACKAGE / "jit", package / "jit")
    for name in "paths.py", "runner.py":
        shutil.copy(PACKAGE / name, package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(
        KERNEL.format("from pyfa.callee import inner", "kernel", "outer", "inner()")
    )

    def run(value, **options):
        (package / "callee.py").write_text(KERNEL.format("", "subroutine", "inner", value))
        code = "from pyfa.caller import outer; print(outer())"
        return int(subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, **options))

    return run


def test_editing_a_kernel_recompiles_its_caller_in_another_file(result, tmp_path):
    assert [result(1), result(2)] == [1, 2]
    assert len(list(tmp_path.glob("pyfa/__pycache__/caller*.nbc"))) == 1


def test_a_new_kernel_can_call_a_subroutine_from_the_cache(result, tmp_path):
    assert result(1) == 1
    caller = tmp_path / "pyfa/caller.py"
    caller.write_text(caller.read_text().replace("inner()", "inner() + 10"))
    assert result(1) == 11


def test_old_code_never_runs_after_an_edit_and_a_failed_write(result, tmp_path):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert [result(1), result(2, preexec_fn=fill_the_disk)] == [1, 2]
    assert not list(tmp_path.glob("pyfa/__pycache__/caller*"))
    assert result(2) == 2


def test_a_cached_kernel_loads_without_the_compiler():
    code = "import sys, pyfa.metrics.word_errors as w; print(w.edit_distance([1], [2, 1]), *sys.modules)"
    _, (distance, *modules) = (subprocess.check_output([sys.executable, "-c", code]).split() for _ in "12")
    assert distance == b"1"
    assert b"numba.np.arraymath" not in modules


def test_processes_that_compile_at_once_cannot_swap_their_code(tmp_path):
    ours, theirs, older = (_Files(str(tmp_path), "kernel", None) for _ in range(3))
    older._version = "0.1"
    for files, key in (ours, "int"), (theirs, "float"), (older, "int"):
        files._load_index = dict  # none has seen what the others saved
        files.save(key, (key, files._version))
    reader = _Files(str(tmp_path), "kernel", None)
    found = [reader.load(key) for key in ("int", "float", "bool")]
    assert found == [("int", reader._version), ("float", reader._version), None]
