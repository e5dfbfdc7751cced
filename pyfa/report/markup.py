"""Tables as Markdown, LaTeX and HTML. Every cell is escaped, so that users' text stays text."""

import html
import re
from collections.abc import Sequence

from pyfa.report.table import Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ a bare bracket would open an argument
    "]": "{]}",
    "*": "{*}",
    "×": r"$\times$",
    "−": "$-$",
    "τ": r"$\tau$",
}


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", text)

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    rule = "|" + "---|" * table.text_columns + "---:|" * (len(table.header) - table.text_columns)
    body = "\n".join([line(table.header), rule, *map(line, table.rows)])
    notes = "\n".join(f"- {escape(note)}" for note in table.notes if note)
    return "\n\n".join(filter(None, [f"### {escape(table.title)}", body, notes]))


def as_latex(table: Table) -> str:
    """A float that needs the package booktabs."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    caption = re.sub(r"^Table \d+\. ", "", table.title)  # LaTeX numbers it
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{escape(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par {escape(note)}" for note in table.notes if note),
            r"\end{table}",
        ]
    )


def as_html(table: Table) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    rows = "\n".join(line("td", row) for row in table.rows)
    notes = "".join(f"<li>{html.escape(note)}</li>" for note in table.notes if note)
    style = "words" if table.text_columns > 1 else "figures"
    return (
        f'<h3>{html.escape(table.title)}</h3>\n<div class="scroll"><table class="{style}">\n'
        f"<thead>{line('th', table.header)}</thead>\n<tbody>\n{rows}\n</tbody></table></div>\n"
        + (f'<ul class="notes">{notes}</ul>' if notes else "")
    )
