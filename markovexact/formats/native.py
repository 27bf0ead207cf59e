"""The package's own JSON. Every later release must read each version, so a change of meaning needs a new number."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from markovexact.arithmetic import field_named
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array, Indices, objects
from markovexact.core import Core, transition_rewards, with_transition_rewards
from markovexact.errors import InvalidChainError
from markovexact.formats.labels import decode_states, encode_states
from markovexact.formats.source import Contents, Source, recorded_time, require_count, require_plausible
from markovexact.formats.triples import Listed
from markovexact.formats.values import as_texts, parse_values
from markovexact.text import quote

FORMAT, VERSION = "markovexact", 1
_KINDS = {str: "text", list: "an array", dict: "an object", int: "a whole number"}


def write(chain: Core, out: BinaryIO) -> None:
    matrix = chain.kernel.rates if chain.kernel.is_continuous else chain.kernel.matrix()
    weights = chain.field.export_array(matrix.weights)
    aliases = _aliases([weights, *chain.named_functions.values()])
    document = header(chain)
    if aliases:
        document["symbols"] = {alias.name: _encode_symbol(symbol) for symbol, alias in aliases.items()}
    document["from"], document["to"] = matrix.sources.tolist(), matrix.indices.tolist()
    document["values"] = _encode_values(weights, aliases)
    document["observables"] = {name: _encode_values(f, aliases) for name, f in chain.named_functions.items()}
    lines = (f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in document.items())
    out.write(("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace"))


def header(chain: Core) -> dict[str, Any]:
    """All but the numbers."""
    paid = transition_rewards(chain.named_functions)
    return {
        "format": FORMAT,
        "version": VERSION,
        "time": "continuous" if chain.kernel.is_continuous else "discrete",
        "arithmetic": chain.arithmetic,
        "n_states": chain.n_states,
        "states": encode_states(chain.states),
        "notes": list(chain.notes),
        **({"transition_rewards": paid} if paid else {}),
    }


def _aliases(arrays: Iterable[Array]) -> dict[Any, Any]:
    """For each symbol, and for π, a symbol with a name of its own that formulas can hold."""
    formulas = {value for array in arrays if array.dtype == object for value in array if hasattr(value, "free_symbols")}
    if not formulas:
        return {}
    import sympy

    atoms = set().union(*(formula.free_symbols | formula.atoms(type(sympy.pi)) for formula in formulas))
    aliases: dict[Any, Any] = {}
    for atom in sorted(atoms, key=sympy.srepr):
        name = str(atom) if str(atom).isascii() and str(atom).isidentifier() else "symbol"
        while name in {alias.name for alias in aliases.values()}:
            name += "_"
        aliases[atom] = sympy.Symbol(name, **atom.assumptions0) if atom.is_Symbol else sympy.Symbol(name, positive=True)
    return aliases


def _encode_symbol(atom: Any) -> dict[str, Any]:
    return (
        {"name": atom.name, "assumptions": dict(sorted(atom.assumptions0.items()))}
        if atom.is_Symbol
        else {"constant": "pi"}
    )


def _encode_values(values: Array, aliases: Mapping[Any, Any]) -> list[Any]:
    if values.dtype != object:
        return list((values.astype(np.int8) if values.dtype == bool else values).tolist())
    return as_texts(objects(value.xreplace(aliases) if hasattr(value, "xreplace") else value for value in values))


def member(document: Mapping[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = document.get(key, default)
    if type(value) is not kind:
        found = f"is {quote(value)}" if key in document else "is missing"
        raise InvalidChainError(f"Its key {key!r} {found}. It should be {_KINDS[kind]}: save the chain again.")
    return value


def is_continuous(document: Mapping[str, Any], source: Source) -> bool:
    """The kind of time, once the version is known to be readable."""
    version, time = member(document, "version", int), member(document, "time", str, "")
    if not 1 <= version <= VERSION:
        raise InvalidChainError(
            f"It is in version {version} of the format, and this release reads up to {VERSION}. Upgrade markovexact."
        )
    if time not in ("discrete", "continuous"):
        raise InvalidChainError(f"Its time is {quote(time)}. Write 'discrete' or 'continuous'.")
    return recorded_time(source, time == "continuous")


def marked(observables: Mapping[str, Array], document: Mapping[str, Any]) -> dict[str, Array]:
    """The observables, with those marked that the document says are paid on transitions."""
    return with_transition_rewards(observables, member(document, "transition_rewards", list, []))


def with_header(
    entries: Entries, document: Mapping[str, Any], continuous: bool, observables: dict[str, Array]
) -> Contents:
    for name, values in observables.items():
        require_count(len(values), entries.matrix.n, f"values of {quote(name)}")
    states = decode_states(document.get("states"), entries.matrix.n)
    notes = [str(note) for note in member(document, "notes", list, [])]
    rounded = document["arithmetic"] == "float"
    return Contents(entries._replace(states=states), continuous, marked(observables, document), notes, rounded=rounded)


def read(document: Mapping[str, Any], source: Source) -> Contents:
    continuous, saved = is_continuous(document, source), field_named(member(document, "arithmetic", str)).name
    names = {alias: _decode_symbol(symbol) for alias, symbol in member(document, "symbols", dict, {}).items()}
    n, listed = member(document, "n_states", int), member(document, "values", list)
    positions = [_positions(document, key, len(listed)) for key in ("from", "to")]
    # Rates may leave any number of states untouched, and then their list vouches for the size.
    require_plausible(n, len(listed) + (len(states) if isinstance(states := document.get("states"), list) else 0))
    arithmetic = source.arithmetic or saved
    field, values = _decode_values(listed, "values", arithmetic, names)
    functions = member(document, "observables", dict, {})
    observables = {name: _observable(member(functions, name, list), name, field, names) for name in functions}
    return with_header(Listed(positions, field, values).entries(n), document, continuous, observables)


def _positions(document: Mapping[str, Any], key: str, count: int) -> Indices:
    listed = member(document, key, list)
    require_count(len(listed), count, f"items under {key!r}")
    if not set(map(type, listed)) <= {int} or not -(2**62) < min(listed, default=0) <= max(listed, default=0) < 2**62:
        raise InvalidChainError(f"Its key {key!r} holds something other than positions of states. Save it again.")
    return np.array(listed, np.int64)


def _decode_symbol(encoded: Any) -> Any:
    import sympy

    match encoded:
        case {"constant": "pi"}:
            return sympy.pi
        case {"name": str(name), "assumptions": dict(facts)} if all(isinstance(x, bool) for x in facts.values()):
            try:
                return sympy.Symbol(name, **facts)
            except (ValueError, TypeError):  # facts that contradict each other
                pass
    raise InvalidChainError(f"{quote(encoded)} does not describe a symbol. Save the chain again.")


def _decode_values(listed: list[Any], key: str, arithmetic: str, names: Mapping[str, Any]) -> tuple[Field, Array]:
    if arithmetic == "float" and set(map(type, listed)) <= {float}:
        return field_named("float"), field_named("float").array(np.array(listed))
    texts = [value if isinstance(value, str) else json.dumps(value) for value in listed]
    formulas = names if names or arithmetic == "symbolic" else None
    return parse_values(texts, arithmetic, lambda k: f"Item {k:,} of {quote(key)}", formulas)


def _observable(listed: list[Any], name: str, field: Field, names: Mapping[str, Any]) -> Array:
    kinds = set(map(type, listed))
    if kinds == {int} and max(map(abs, listed)) < 2**63:
        return np.array(listed, np.int64)
    field, values = _decode_values(listed, name, "float" if kinds == {float} else field.name, names)
    return field.export_array(values)
