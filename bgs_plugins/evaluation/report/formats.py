"""Tables as CSV, Markdown and LaTeX. In each, a user's names stay plain text."""

import csv
import io
import re
from collections.abc import Iterable

from ..results import Record
from .table import Table

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*`"},  # Special at a row's start.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes written out, as `\\n` or `\\x1b`."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_csv(records: list[Record]) -> str:
    """A row for each record. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(records[0])
    for record in records:
        writer.writerow(
            re.sub(r"^(?=\s*[=+@-])", "'", printable(value)) if isinstance(value, str) else value
            for value in record.values()
        )
    return text.getvalue()


def as_markdown(tables: Iterable[Table]) -> str:
    """A section for each table, with the best values in bold."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))

    sections = []
    for table in tables:
        rows = [
            ["Method", *(escaped(column.heading) for column in table.columns)],
            [":--", *["--:"] * len(table.columns)],
        ]
        for method, entries in table.rows:
            rows.append(
                [escaped(method), *(f"**{e.text}**" if e.is_best else e.text for e in entries)]
            )
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        sections.append(f"## {table.title}\n\n{grid}\n\n{table.note}\n")
    return "\n".join(sections)


def as_latex(tables: Iterable[Table]) -> str:
    """A `table` environment for each table, with the best values in bold."""

    def row(texts: Iterable[str]) -> str:
        return f"    {' & '.join(texts)} \\\\"

    def escaped(text: str) -> str:
        return printable(text).translate(_LATEX).replace("--", "-{}-")

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        lines += [
            "",
            r"\begin{table}",
            r"  \centering\small",
            rf"  \caption{{{escaped(table.title)}. {escaped(table.note)}}}",
            rf"  \begin{{tabular}}{{l{'r' * len(table.columns)}}}",
            r"    \toprule",
            row(["Method", *(escaped(column.heading) for column in table.columns)]),
            r"    \midrule",
        ]
        for method, entries in table.rows:
            values = (rf"\textbf{{{e.text}}}" if e.is_best else e.text for e in entries)
            lines.append(row([escaped(method), *values]))
        lines += [r"    \bottomrule", r"  \end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
