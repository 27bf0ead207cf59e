"""What a table's headings and labels say. Files, DataFrames and `fit` all read tables through this package.

A heading is evidence, and a table's shape never overrides it. What is not understood, and could change the chain, is
refused by name.
"""
