"""The audit's page."""

import sys
from html.parser import HTMLParser

import numpy as np
import pytest

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.inspection import audit

NAMES = ["<script>alert(1)</script>", "a & b", "$x$", '{{ 7 * 7 }} "ü"']


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def result():
    hits = np.repeat([50, 30, 20, 10], 100)
    said = np.where(np.arange(400) % 100 < hits, "<i>", "</p>")
    return audit(
        np.tile(["<i>", "</p>"], 200),
        said,
        sensitive_features={"<b>": np.repeat(NAMES, 100)},
        pos_label="<i>",
        reference=NAMES[0],
        limits=Ratio("selection_rate", reference=NAMES[0]) >= 0.8,
        metrics={"<u>": lambda y_true, y_pred: 1},
    )


def test_names_stay_text_and_nothing_is_fetched(result, tmp_path):
    assert result.to_html(tmp_path / "audit.html", title="<img>") is None
    source = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert source == result.to_html(title="<img>")
    page = Page(source)
    assert {*NAMES, "<u>", "<img>", "By <b> (positive class: <i>)"} <= set(page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "link", "i", "u"}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    assert not any(word in source for word in ("url(", "@import", "http:", "https:"))


def test_what_the_page_says_and_draws(result):
    page = Page(result.to_html())
    order = ["Findings", "Selection", "Method", "Rows left out", "Positive class"]
    places = [page.texts.index(text) for text in [*order, "Versions"]]
    assert places == sorted(places)
    findings = " ".join(page.texts[places[0] : places[1]])
    assert "this limit is broken" in findings
    assert (
        f"10.0% for {NAMES[3]} and 50.0% for {NAMES[0]}: a ratio of 0.200" in findings
    )
    assert "selection rates differ by more than chance explains" in findings

    # The axis ends at 80%, and the groups are sorted.
    dots = [a["cx"] for tag, a in page.tags if tag == "circle"]
    assert dots[:4] == ["25.0%", "62.5%", "37.5%", "12.5%"]
    assert {a["x1"] for _, a in page.tags if a.get("class") == "fifths"} == {"50.0%"}


def test_equal_groups_are_no_finding():
    result = audit(None, [0, 1] * 100, sensitive_features=["a"] * 100 + ["b"] * 100)
    assert "cannot tell whether the selection rates differ" in repr(result)
    assert "four fifths" not in repr(result)


def test_a_notebook_gets_a_fragment_that_styles_only_itself(result):
    fragment = result._repr_html_()
    assert "<html" not in fragment and "mathjax_ignore" in fragment
    style = fragment.split("<style>")[1].split("</style>")[0]
    rules = [line.strip() for line in style.splitlines() if ";" in line]
    assert rules and all(rule.startswith(".fairens-audit") for rule in rules)


def test_a_missing_extra_is_named(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match="'html' extra"):
        result.to_html()
    assert result._repr_html_() is None
