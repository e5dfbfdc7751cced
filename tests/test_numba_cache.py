import shutil
import subprocess
import sys

from pyfa.run.paths import PACKAGE


def test_editing_a_kernel_recompiles_its_caller_in_another_file(tmp_path):
    package = tmp_path / "pyfa"
    package.mkdir()
    for name in ("__init__.py", "numba_cache.py"):
        shutil.copy(PACKAGE / name, package)
    kernel = "from numba import njit\n{}\n@njit(cache=True)\ndef {}():\n    return {}\n"
    (package / "caller.py").write_text(kernel.format("from pyfa.callee import inner", "outer", "inner()"))

    def result(value):
        (package / "callee.py").write_text(kernel.format("", "inner", value))
        code = "from pyfa.caller import outer; print(outer())"
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    assert [result(1), result(22)] == [1, 22]
    assert list(package.glob("__pycache__/caller*.nbi"))
