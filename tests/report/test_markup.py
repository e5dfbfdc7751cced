from html.parser import HTMLParser

from pyfa.report.markup import as_latex, as_markdown
from pyfa.report.page import render_page
from pyfa.report.table import Table
from pyfa.report.table_files import read_tables, write_table_files

HOSTILE = "<script>alert('x')</script> & \"a|b\""
TABLE = Table(
    "WER %", ["system", "all"], [["si_adult", "1.50 [1.0, 2.0]"], ["[a](b)", "_x_ $1"]], [r"a|b <i> \c"]
)


def test_markdown_keeps_text_as_text():
    assert as_markdown(TABLE).splitlines() == [
        "### WER %",
        "",
        "| system | all |",
        "|---|---:|",
        "| si_adult | 1.50 [1.0, 2.0] |",
        r"| [a\](b) | \_x\_ \$1 |",
        "",
        r"- a\|b \<i\> \\c",
    ]


def test_latex_keeps_text_as_text():
    lines = as_latex(TABLE).splitlines()
    assert r"\caption{WER \%}" in lines
    assert r"{[}a{]}(b) & \_x\_ \$1 \\" in lines
    assert r"\par a\textbar{}b \textless{}i\textgreater{} \textbackslash{}c" in lines


def test_latex_numbers_its_own_captions():
    assert r"\caption{The baseline}" in as_latex(Table("Table 1. The baseline", ["system"], []))


def test_the_page_keeps_text_as_text_and_links_to_nothing_outside():
    table = Table(HOSTILE, [HOSTILE], [[HOSTILE]], [HOSTILE])
    tags, links, texts = set(), [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(
        render_page(HOSTILE, HOSTILE, {"Results": [table] * 2, "Run": [table]}, {HOSTILE: b"png"}, HOSTILE)
    )
    assert "script" not in tags
    assert sum(HOSTILE in text for text in texts) == 3 * 4 + 5
    assert [link for link in links if not link.startswith("#")] == ["data:image/png;base64,cG5n"]


def test_stored_tables_read_back(tmp_path):
    write_table_files(lambda path: path, tmp_path, TABLE, [TABLE], [TABLE] * 2)
    assert read_tables(tmp_path) == {"Results": [TABLE], "Names": [TABLE] * 2}
