"""The frame of an HTML page that holds its own images, and needs no network or script."""

import html

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 78rem;
       margin: 0 auto; padding: 1rem 1.25rem 4rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de; }
h3 { font-size: 1rem; margin: 1.75rem 0 .4rem; }
nav a { margin-right: 1rem; color: #0b62a4; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem;
        overflow-wrap: normal; }
th, td { padding: .15rem .5rem; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 9rem; }
th { white-space: normal; }
.words th, .words td { text-align: left; white-space: normal; }
thead { border-bottom: 1px solid #57606a; }
tbody tr:nth-child(even) { background: #f3f5f7; }
.notes, .about, figcaption { color: #57606a; font-size: .9rem; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
pre { background: #f3f5f7; padding: 1rem; overflow-x: auto; }
"""


def html_page(title: str, lead: str, body: str) -> str:
    """`body` is HTML, and the others are text."""
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<style>{_STYLE}</style>
<h1>{html.escape(title)}</h1>
<p class="about">{html.escape(lead)}</p>
{body}
</html>"""
