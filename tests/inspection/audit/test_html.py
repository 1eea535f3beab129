"""The audit's page."""

import datetime
import re
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.inspection import audit

from .monitoring import by_month, table_of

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
    assert {*NAMES, "<u>", "<img>", "By <b>"} <= set(page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "link", "i", "u"}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    assert not any(word in source for word in ("url(", "@import", "http:", "https:"))


def test_what_the_page_says_and_draws(result):
    page = Page(result.to_html())
    order = ["Findings", "Limits", "People counted", "Impact ratio", "People left out"]
    places = [page.texts.index(text) for text in [*order, "Method", "Software"]]
    assert places == sorted(places)
    findings = " ".join(page.texts[places[0] : places[1]])
    assert "this limit is broken" in findings
    assert (
        f"10.0%, against 50.0% for “{NAMES[0]}”: an impact ratio of 0.200" in findings
    )

    # The axis ends at 80%, and the groups are sorted.
    dots = [a["cx"] for tag, a in page.tags if tag == "circle"]
    assert dots[:4] == ["25.0%", "62.5%", "37.5%", "12.5%"]
    assert {a["x1"] for _, a in page.tags if a.get("class") == "fifths"} == {"50.0%"}


def test_the_head_of_the_page(result):
    about = {
        "<b>Date": datetime.datetime(2026, 3, 1),
        "Tools": ["<script>", "CV 2.1"],
        "Data": {"rows": 400},
        "Auditor": np.nan,
    }
    source = result.to_html(about=about)
    page = Page(source)
    head = [text for text in page.texts[: page.texts.index("Findings")] if text][-7:]
    assert head == [
        *("<b>Date", "2026-03-01", "Tools", "<script>\nCV 2.1"),
        *("Data", "rows: 400", "Auditor"),
    ]
    assert "<dd></dd>" in source
    with pytest.raises(TypeError, match="about must be a dict"):
        result.to_html(about="An auditor")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("y_pred", ["said", None])
def test_the_page_has_no_python_and_counts_everyone(y_pred):
    rng, races = np.random.default_rng(0), ["a", "b", "rare", "Declined"]
    table = pd.DataFrame(
        {
            "race": np.repeat(races, [1000, 879, 21, 100]),
            "sex": rng.choice(["f", "m"], 2000),
            "month": rng.integers(1, 4, 2000),
            "y": rng.integers(2, size=2000),
            "score": rng.random(2000),
        }
    )
    result = audit(
        "y",
        y_pred,
        y_score="score",
        data=table.assign(said=(table.score > 0.5).astype(int)),
        sensitive_features=["race", "sex"],
        given="month",
        unknown="Declined",
        min_share=0.02,
        limits=Ratio("scoring_rate", by=["race", "sex"], each="month") >= 0.8,
    )
    texts = [t for t in Page(result.to_html().split("</style>")[-1]).texts if t]
    code = r"[a-z]_[a-z]|[a-zA-Z]\(|[<>]=|\['|\bnan\b|\bNone\b|\bnp\."
    assert re.findall(code, " ".join(texts).replace("sklearn-fairens", "")) == []
    start = texts.index("In groups left out as small") + 1
    assert texts[start : start + 6] == [
        "race",
        "2,000",
        "1,879",
        "100",
        "21",
        "1 group",
    ]


def test_a_thousand_strata_stay_readable():
    rng, rates = np.random.default_rng(0), np.full((1000, 3), 0.5)
    rates[776, 2] = 0.1
    table = table_of(np.full(rates.shape, 150), rates, rng)
    result = by_month(
        table.assign(store="store " + table.month.astype(str)), given="store"
    )
    source = result.to_html()
    page = Page(source)
    assert len(source.encode()) < 1e6 and len(result.findings) < 10
    assert sum(tag == "tr" for tag, _ in page.tags) < 100
    assert next(text for text in page.texts if text.startswith("store ")) == "store 777"
    paths = [a["d"] for _, a in page.tags if a.get("class") == "dots marked"]
    assert sum(path.count("M") for path in paths) >= 1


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
