import os

import pytest

from corpus_tools.records import Record
from tests.studio.paragraphs import guessed
from tests.support import labelled

pytestmark = pytest.mark.studio

TEXT = "🎉𠮷祥公司决定调整员工薪水，调薪后不少人想购买汽车，购车补贴也延长了。"


def test_a_guess_is_shown_in_place_and_a_triple_drawn_by_hand_comes_back(site, tmp_path):
    from tests.studio.editor import logged_in

    whole = labelled("emoji", TEXT, "调薪=调整+薪水", "购车=购买+汽车")
    guess, missed = whole.triples
    email = "lin@example.org"
    link = site.studio("team", email).out.split()[-1]
    site.push([guessed(Record("emoji", TEXT, triples=[guess]))])

    with logged_in(site.url, email, site.home.read(site.home.accounts_file)[email]) as editor:
        editor.start_labelling(link)
        assert editor.highlighted() == sorted(n for span in guess.spans for n in range(*span))
        editor.mark("1", missed.fusion)
        editor.mark("2", missed.first)
        editor.mark("2", missed.second)
        editor.link(missed.fusion, missed.first)
        editor.link(missed.second, missed.fusion)  # people draw arrows either way
        editor.page.screenshot(path=os.environ.get("STUDIO_SCREENSHOT") or tmp_path / "editor.png")
        editor.submit()

    [pulled] = site.pull()
    assert (pulled.id, pulled.text) == ("emoji", TEXT)
    assert [triple.spans for triple in pulled.cases] == [guess.spans, missed.spans]
    assert (pulled.extra["annotator"], pulled.extra["prefilled_by"]) == (email, "first-model")
    assert len(pulled.extra["prefilled"]) == 1
