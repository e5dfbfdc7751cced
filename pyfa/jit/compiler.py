"""numba's compiler, less the work that it would throw away. Like the cache, it builds on private parts."""

from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler

from pyfa.runner import Progress


class _Subroutine(codegen.JITCodeLibrary):
    """Each kernel optimises and assembles its own copy of what it calls, so this needs neither."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps the copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no machine code for these
        super()._finalize_final_module()


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _Subroutine(self.state.targetctx.codegen(), func.__qualname__)
            self.state.library.enable_object_caching()
        with Progress("compiling for this processor, which is done once"):
            return super().compile_extra(func)
