"""A model's parameters, from words such as `p=1/2`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from inspect import signature
from typing import Any

from markovexact.arithmetic import field_named
from markovexact.arithmetic.differences import parameter
from markovexact.arithmetic.expressions import parse_expression
from markovexact.errors import InvalidChainError
from markovexact.models.catalog import MODELS, Model
from markovexact.text import quote

_NOT_NUMBERS = "word", "flag", "count"
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def defaults_of(model: Model) -> dict[str, Any]:
    """The parameters that may be left out, and their values."""
    declared = signature(model.build).parameters
    return {
        key: declared[key].default for key in model.kinds if declared[key].default not in (None, declared[key].empty)
    }


def build_model(name: str, words: Sequence[str], exact: bool) -> Any:
    """The model's chain: in floats, unless `exact` or a parameter holds a symbol."""
    return MODELS[name].build(**model_arguments(name, words, exact))


def model_arguments(name: str, words: Sequence[str], exact: bool) -> dict[str, Any]:
    """The value of each of the model's parameters."""
    model, texts = MODELS[name], {}
    usage = f"For example: markovexact analyze {name} {model.example}"
    for word in words:
        key, equals, text = word.partition("=")
        if not equals or key.lower() not in model.kinds:
            raise InvalidChainError(f"{quote(word)} sets none of the parameters {', '.join(model.kinds)}. {usage}")
        if key.lower() in texts:
            raise InvalidChainError(f"{key} is given twice. Give it once.")
        texts[key.lower()] = text
    texts = {key: str(value) for key, value in defaults_of(model).items()} | texts
    if missing := [key for key in model.kinds if key not in texts]:
        raise InvalidChainError(f"{name} needs {' and '.join(missing)}. {usage}")
    values = {key: _value(key, text, model.kinds[key]) for key, text in texts.items()}
    if not exact and not any(getattr(value, "free_symbols", None) for value in values.values()):
        values |= {key: _rounded(key, values[key]) for key, kind in model.kinds.items() if kind not in _NOT_NUMBERS}
    return values


def _value(key: str, text: str, kind: str) -> Any:
    if kind == "word":
        return text.lower()
    if kind == "flag":
        if text.lower() not in _FLAGS:
            raise InvalidChainError(f"{key} is {quote(text)}. Write true or false.")
        return _FLAGS[text.lower()]
    with _naming(key):
        value = parse_expression(text)
    if kind != "count":
        return value
    if not isinstance(value, Fraction) or value.denominator != 1:
        raise InvalidChainError(f"{key} is {quote(text)}. Give a whole number.")
    return int(value)


def _rounded(key: str, value: Any) -> float:
    with _naming(key):
        number: float = parameter(field_named("float"), value)
        return number


@contextmanager
def _naming(key: str) -> Iterator[None]:
    try:
        yield
    except InvalidChainError as error:
        raise InvalidChainError(f"{key}: {error}") from None
