"""Telling the processor which memory a kernel will read next. A wrong address does no harm."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_FOR_READING, _KEEP_NEAR, _DATA = 0, 3, 1


def _prefetch(_context: Any, _address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flags = [ir.IntType(32)(flag) for flag in (_FOR_READING, _KEEP_NEAR, _DATA)]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(flag.type for flag in flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), *flags])
        return context.get_dummy_value()

    return types.void(types.uintp), generate


prefetch = intrinsic(_prefetch)
