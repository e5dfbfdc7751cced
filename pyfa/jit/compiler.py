"""numba's compiler, with a word to the user when it takes long."""

from collections.abc import Callable
from typing import Any

from numba.core import compiler

from pyfa.runner import Progress


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        with Progress("compiling for this processor, which is done once"):
            return super().compile_extra(func)
