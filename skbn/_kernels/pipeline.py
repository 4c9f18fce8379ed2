"""A shorter way through numba's compiler, which halves the time of a first fit.

numba optimises each function and generates its machine code, and then does both again within each
of its callers. Here a helper is only translated. A kernel is optimised once, with all it calls.

This module and `lowering.py` rest on private parts of numba. `jit.py` therefore uses them only with
versions that have been tested, and `tests/kernels/test_compiling.py` checks that they take effect.
"""

import functools
from typing import Any, ClassVar

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import InlineOverloads, NativeLowering
from numba.core.untyped_passes import InlineClosureLikes, InlineInlinables, WithLifting

from skbn._kernels.lowering import BriefLower, WholeTupleModel

_UNUSED_PASSES = InlineClosureLikes, InlineInlinables, InlineOverloads, WithLifting
_WRAPPER_PREFIX = "_ZN7cpython"  # of the function that unpacks Python's arguments


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)


class HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Keep the code for linking, and leave only its global variables to be generated."""
        code: Any = self._final_module
        for function in code.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        shared = (each for each in code.global_variables if each.linkage == llvm.Linkage.common)
        rest = llvm.parse_assembly("\n".join(map(str, shared)))
        rest.triple, rest.data_layout = code.triple, code.data_layout
        self._shared_module, self._final_module = code, rest


class KernelLibrary(_Library):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and function.linkage in ("", "external"):
                # Or the kernel would be there twice: once more within its wrapper.
                function.attributes.add("noinline")
                if function.name.startswith(_WRAPPER_PREFIX):
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal  # so that no unused copy is left
        super()._optimize_final_module()


class _RememberingTyper:
    """numba would search all its templates again for each use of an operator."""

    known: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        module = getattr(getattr(function, "typing_key", function), "__module__", None)
        if keywords or module != "_operator":
            return self._context.resolve_function_type(function, arguments, keywords)
        if (key := (function, *arguments)) not in self.known:
            self.known[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self.known[key]


@register_pass(mutates_CFG=True, analysis_only=False)
class _BriefLowering(NativeLowering):
    _name = "skbn_lowering"
    lowering_class = BriefLower


@functools.cache
def _pass_tuples_whole(models: Any) -> Any:
    """Return a copy of numba's data models, since other packages share the original."""
    models = models.copy()
    models.register(types.NamedTuple, WholeTupleModel)
    return models


class Pipeline(Compiler):
    def define_pipelines(self) -> Any:
        state, (manager,) = self.state, super().define_pipelines()
        context = state.targetctx
        kind = HelperLibrary if state.flags.no_cpython_wrapper else KernelLibrary
        state.library = kind(context.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _RememberingTyper(state.typingctx)
        models = _pass_tuples_whole(context.data_model_manager)
        state.targetctx = context.subtarget(data_model_manager=models)
        is_lean = not (context.enable_nrt or context.enable_boundscheck)
        manager.passes[:] = [
            (_BriefLowering if step is NativeLowering and is_lean else step, title)
            for step, title in manager.passes
            if step not in _UNUSED_PASSES
        ]
        manager.finalize()
        return [manager]
