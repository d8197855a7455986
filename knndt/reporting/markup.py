"""Tables and sentences as Markdown and as LaTeX, in which users' text stays text."""

import re
from collections.abc import Sequence

from knndt.reporting.progress import printable

Table = list[list[str]]  # the header, then the rows
Block = str | Table  # a paragraph or a table
LATEX_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's \\ these would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": "$^2$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
    }
)


class Best(str):
    """A cell that is set in bold."""


def marked(cell: object) -> str:
    """For plain text, which has no bold."""
    return f"{cell} *" if isinstance(cell, Best) else str(cell)


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(_markdown(one) if isinstance(one, str) else _pipe_table(one) for one in blocks) + "\n"


def as_latex(blocks: Sequence[Block]) -> str:
    return "\n\n".join(_latex(one) if isinstance(one, str) else _tabular(one) for one in blocks) + "\n"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|&#!~$]|^[-+](?= )", r"\\\g<0>", _one_line(text))
    escaped = re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # it would open a list
    return f"**{escaped}**" if isinstance(text, Best) else escaped


def _pipe_table(table: Table) -> str:
    header, *rows = ([_markdown(cell) for cell in row] for row in table)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows))


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", _one_line(text).translate(LATEX_ESCAPES))  # two would become a dash
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _tabular(table: Table) -> str:
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in table)
    opening = rf"\begin{{tabular}}{{{'l' * len(table[0])}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])
