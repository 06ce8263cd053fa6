"""Arrays in the judge's memory, and their exact form in JSON."""

import base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema


def stored_as(key: str) -> Any:
    """Annotates a field whose key in the stored memory is not its name."""
    return Field(alias=key)


def encode(array: NDArray[Any]) -> list[Any]:
    return [array.dtype.str, list(array.shape), base64.b64encode(array.tobytes()).decode()]


def decode(encoded: list[Any]) -> NDArray[Any]:
    kind, shape, text = encoded
    return np.frombuffer(base64.b64decode(text), kind).reshape(shape).copy()


_SCHEMA = core_schema.no_info_plain_validator_function(
    decode, serialization=core_schema.plain_serializer_function_ser_schema(encode)
)

Array = Annotated[NDArray[Any], GetPydanticSchema(lambda kind, handler: _SCHEMA)]
