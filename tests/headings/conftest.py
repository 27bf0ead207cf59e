import io
import re

import pandas as pd
import pytest

import markovexact as mx


@pytest.fixture(params=["file", "frame"])
def build(request, tmp_path):
    """The chain of a CSV text, read as a file or through a DataFrame."""

    def chain(text, continuous=False, **options):
        if request.param == "frame":
            kind = mx.ContinuousChain if continuous else mx.MarkovChain
            return kind(pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""]), **options)
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return mx.read(tmp_path / "table.csv", **options)

    return chain


@pytest.fixture
def follow():
    """Make the call to `fit` that a refusal advises."""

    def fitted(refusal, table):
        (call,) = re.findall(r"mx\.fit\(table.*?\)(?=\.(?: |$))", str(refusal.value))
        return eval(call, {"mx": mx, "table": table})

    return fitted
