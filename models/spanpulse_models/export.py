"""From a numpy function to an ONNX graph, by calling it with a symbol that records what is done to it.

Each model's formula is therefore written once, and the graph cannot drift from it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_OPERATORS = {
    "absolute": "Abs",
    "add": "Add",
    "divide": "Div",
    "exp": "Exp",
    "log": "Log",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "sin": "Sin",
    "sqrt": "Sqrt",
    "subtract": "Sub",
    "tanh": "Tanh",
}


def to_onnx(function: Callable[[Any], Any], width: int, outputs: Sequence[str] = ("value",)) -> bytes:
    """The graph of a function from rows × ``width`` to one array, or to a tuple named by ``outputs``."""
    tape = _Tape()
    result = function(Symbol(tape, "inputs"))
    for name, symbol in zip(outputs, result if isinstance(result, tuple) else (result,), strict=True):
        tape.nodes.append(helper.make_node("Identity", [symbol.name], [name]))
    graph = helper.make_graph(
        tape.nodes,
        "spanpulse",
        [helper.make_tensor_value_info("inputs", TensorProto.DOUBLE, ["rows", width])],
        [
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", *shape[1:]])
            for name, shape in zip(outputs, _shapes(function, width), strict=True)
        ],
        tape.constants,
    )
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]
    ).SerializeToString()


def _shapes(function: Callable[[Any], Any], width: int) -> list[tuple[int, ...]]:
    result = function(np.empty((0, width)))
    return [array.shape for array in (result if isinstance(result, tuple) else (result,))]


class _Tape:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def record(self, operator: str, *operands: Any, **attributes: Any) -> Symbol:
        names = [(one if isinstance(one, Symbol) else self.constant(one)).name for one in operands]
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return Symbol(self, name)

    def constant(self, value: Any, dtype: type = np.float64) -> Symbol:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return Symbol(self, name)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array. It has arithmetic, ``@``, ``[:, columns]``, ``.T``, ``.sum`` and ``hstack``."""

    def __init__(self, tape: _Tape, name: str) -> None:
        self._tape = tape
        self.name = name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc is np.square:
            return self * self
        if method != "__call__" or ufunc.__name__ not in _OPERATORS:
            return NotImplemented
        return self._tape.record(_OPERATORS[ufunc.__name__], *operands)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.hstack:
            return self._tape.record("Concat", *arguments[0], axis=1)
        if function is np.clip:
            return np.minimum(np.maximum(arguments[0], arguments[1]), arguments[2])
        return NotImplemented

    def __getitem__(self, key: tuple[slice, Any]) -> Symbol:
        rows, columns = key
        if rows != slice(None):
            raise TypeError("A graph works row by row: only columns can be chosen.")
        return self._tape.record("Gather", self, self._tape.constant(columns, np.int64), axis=1)

    @property
    def T(self) -> Symbol:
        return self._tape.record("Transpose", self)

    def sum(self, axis: int, keepdims: bool = False) -> Symbol:
        return self._tape.record("ReduceSum", self, self._tape.constant([axis], np.int64), keepdims=keepdims)
