"""Writes a saved model as code that needs nothing else.

`translation.py` says once what is computed. A `Program` says how, in its language.
"""
