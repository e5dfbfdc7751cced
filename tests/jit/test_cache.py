import shutil
import subprocess
import sys

from pyfa.paths import PACKAGE


def test_editing_a_kernel_recompiles_its_caller_in_another_file(tmp_path):
    package = tmp_path / "pyfa"
    shutil.copytree(PACKAGE / "jit", package / "jit")
    (package / "__init__.py").touch()
    kernel = "from pyfa.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    (package / "caller.py").write_text(kernel.format("from pyfa.callee import inner", "outer", "inner()"))

    def result(value):
        (package / "callee.py").write_text(kernel.format("", "inner", value))
        code = "from pyfa.caller import outer; print(outer())"
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    assert [result(1), result(22)] == [1, 22]
    assert list(package.glob("__pycache__/caller*.nbi"))


def test_a_cached_kernel_loads_without_the_compiler():
    code = "import sys, pyfa.metrics.word_errors as w; print(w.edit_distance([1], [2, 1]), *sys.modules)"
    _, (distance, *modules) = (subprocess.check_output([sys.executable, "-c", code]).split() for _ in "12")
    assert distance == b"1"
    assert b"numba.np.arraymath" not in modules
