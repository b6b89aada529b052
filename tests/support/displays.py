"""Reads the HTML that notebooks are given."""

import re
from html.parser import HTMLParser

TAGS = {"b", "br", "details", "div", "span", "summary", "table", "tbody", "td", "th", "thead", "tr"}
MARKUP = '<img src=x onerror="alert(1)">&amp;'  # as a user's name


class Shown(HTMLParser):
    """Its text, its cards and its tables' rows. It fails on anything that could run or load."""

    def __init__(self, thing):
        super().__init__()
        self.text, self.cards, self.jokers, self.rows = "", [], [], []
        self._in_cell = False
        self.feed(thing if isinstance(thing, str) else thing._repr_html_())
        self.text = re.sub(" +", " ", self.text).strip()

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag in TAGS and given.keys() <= {"style", "title", "class"}, (tag, given)
        assert "url(" not in given.get("style", "")
        if "title" in given:
            name, _, joker = given["title"].partition(", ")
            self.cards.append(name)
            self.jokers += [name] * bool(joker)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True
        self.text += " " * (tag in ("div", "td", "th"))

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        data = data.replace("\ufe0e", "")
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data
