"""Models as text, drawings and code.

For code, a model first becomes formulas (formulas.py, in the language of expressions.py), which sql.py and
python.py then only have to spell. Each has a module beside it that reads a row's values, as inputs.py asks.
"""
