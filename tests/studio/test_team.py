import json
from collections import Counter

import pytest

from corpus_tools.records import load
from tests.studio.paragraphs import paragraph, preannotated
from tests.studio.site import plain_session

pytestmark = pytest.mark.studio

TEAM = ["an", "bo", "cai", "du", "en"]


def test_five_accounts_work_goes_through_agreement_and_adjudication(site, cli, tmp_path):
    emails = [f"{name}@example.org" for name in TEAM]
    site.studio("team", *emails)
    assert "nothing to do" in site.studio("team", *emails).err
    # Ten paragraphs with a case each, and two readers for each: one for every pair of people.
    site.push([r for r in preannotated(12) if r.triples], "--overlap", 1)
    missed = []
    for name, email in zip(TEAM, emails, strict=True):
        session = site.log_in(email)
        for task in site.tasks(f" / {name}"):
            answer = paragraph(int(task["data"]["id"][1:]))
            if name == "en":
                answer.triples.clear()
                missed.append(answer.id)
            site.submit(task, answer, session)

    work, gold = tmp_path / "work.jsonl", tmp_path / "gold.jsonl"
    site.studio("pull", "-o", work)
    assert Counter(r.extra["annotator"] for r in load(work)) == dict.fromkeys(emails, 4)
    report = json.loads(cli("agreement", work, "--json").out)
    assert len(report["pairs"]) == 10 and list(report["conditions"]) == ["assisted"]
    assert report["overall"]["consensus"] == 0.6
    assert report["overall"]["f1"]["triples"] == 0.75
    assert report["assistance"]["an@example.org"]["accepted"] == 4
    assert report["assistance"]["en@example.org"]["removed"] == 4

    adjudicate = ("adjudicate", work, "--review-project", site.name, "-o", gold)
    assert "4 sent for review" in cli(*adjudicate).err
    assert {r.id for r in load(gold) if not r.cases} == set(missed)
    upheld, struck, *_ = reviews = site.tasks("-review")
    assert len(reviews) == 4 and "1 of 2" in upheld["data"]["votes"]
    [prefilled] = [p["result"] for p in site.predictions("-review") if p["task"] == upheld["id"]]
    site.api("POST", f"tasks/{upheld['id']}/annotations/", json={"result": prefilled})
    site.submit(struck, paragraph(4))
    assert "2 paragraphs awaiting review, 0 sent for review" in cli(*adjudicate).err
    final = {record.id: record for record in load(gold)}
    assert len(final[upheld["data"]["id"]].cases) == 1 and not final[struck["data"]["id"]].triples
    assert sum(len(record.cases) for record in final.values()) == 7

    # A later pull carries the decisions, which are gold and yet no part of the agreement.
    site.studio("pull", "-o", work)
    assert cli("adjudicate", work).out == gold.read_text("utf-8")
    assert json.loads(cli("agreement", work, "--json").out) == report


def test_sign_up_is_closed_and_the_log_holds_no_live_invitation(site):
    site.studio("team", "fang@example.org")
    assert site.api("GET", "invite")["token"] not in site.home.log_file.read_text()
    fields = {"email": "visitor@example.org", "password": "a-long-enough-password"}
    assert site.send_form(plain_session(), "user/signup/", **fields).status_code == 403
