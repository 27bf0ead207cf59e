"""Output to a terminal or a file whose encoding lacks some of our signs, such as cp1252 or ASCII."""

import codecs
import sys

_SPELLINGS = {
    "π": "pi", "σ": "sigma", "χ": "chi", "θ": "theta", "λ": "lambda", "μ": "mu", "ε": "epsilon", "ρ": "rho",
    "α": "alpha", "β": "beta", "ĥ": "h^", "²": "^2", "³": "^3", "−": "-", "–": "-", "×": "x", "·": "*", "≈": "~",
    "≤": "<=", "≥": ">=", "≠": "!=", "±": "+/-", "∞": "inf", "√": "sqrt ", "→": "->", "…": "...",
}  # fmt: skip


def spell_out_missing_signs() -> None:
    """From now on, standard output and standard error can take any text."""
    codecs.register_error("markovexact", _spell)
    for stream in sys.stdout, sys.stderr:
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="markovexact")


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Our own signs are spelled out. Any other character, as in a user's label, is written as Python escapes it."""
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(sign, ascii(sign)[1:-1]) for sign in missing), error.end
