"""Settings are frozen, validated dataclasses, passed in and saved with the result."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, TypeVar, dataclass_transform

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from catgan.errors import CatGANError, one_of

T = TypeVar("T")

Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[T]) -> type[T]:
    """Class decorator: a frozen dataclass that checks its values when it is made."""
    return dataclass(cls, frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))  # type: ignore[return-value]


def parse(cls: type[T], values: Mapping[str, Any]) -> T:
    """Build settings from nested plain values."""
    try:
        return TypeAdapter(cls).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise CatGANError(f"Bad setting {name}: {first['msg']}.") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested values into `{"a.b": value}`."""
    flat = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def override(base: T, changes: Mapping[str, Any]) -> T:
    """Return `base` with dotted names such as `likelihood.epochs` set to new values."""
    values = asdict(base)  # type: ignore[call-overload]
    names = flatten(values)
    for name, value in changes.items():
        *groups, last = one_of("setting", name, names).split(".")
        target = values
        for group in groups:
            target = target[group]
        if isinstance(target[last], tuple) and isinstance(value, str):
            value = value.split(",")
        target[last] = value
    return parse(type(base), values)
