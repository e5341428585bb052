import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("fastapi")

from fastapi.testclient import TestClient

from brat_io.studio.backend import build_backend
from tests.studio.paragraphs import guessed, paragraph

KNOWN = {record.text: record for record in map(paragraph, range(5))}


def annotate(records):
    return [guessed(KNOWN[record.text]) for record in records]


def tasks(*numbers, **data):
    return [{"data": {"text": paragraph(n).text, **data}} for n in numbers]


def test_predictions_come_in_order_under_the_version_that_setup_names():
    client = TestClient(build_backend(annotate, "v1"))
    body = {"tasks": tasks(4) + tasks(1, blind=True) + tasks(0)}
    results = client.post("/predict", json=body).json()["results"]
    words = [[item["value"]["text"] for item in r["result"] if "value" in item] for r in results]
    assert words == [[], [], ["调薪", "调整", "薪水"]]
    setup = client.post("/setup", json={"access_token": "secret"}).json()
    assert {result["model_version"] for result in results} == {setup["model_version"]}


def test_health_answers_while_a_prediction_runs():
    begun, release = threading.Event(), threading.Event()

    def slow(records):
        begun.set()
        assert release.wait(60)
        return annotate(records)

    with TestClient(build_backend(slow, "v1")) as client, ThreadPoolExecutor() as pool:
        predicting = pool.submit(client.post, "/predict", json={"tasks": tasks(0)})
        assert begun.wait(60)
        assert client.get("/health").json()["status"] == "UP" and not predicting.done()
        release.set()
        assert predicting.result().status_code == 200


@pytest.mark.parametrize(
    ("auth", "status"), [(None, 401), (("li", "wrong"), 401), (("li", "right"), 200)]
)
def test_basic_auth(auth, status):
    client = TestClient(build_backend(annotate, "v1", login=("li", "right")))
    assert client.post("/predict", json={"tasks": []}, auth=auth).status_code == status


@pytest.mark.parametrize("content", [b" " * 101, iter([b" " * 60, b" " * 60])])
def test_a_request_past_the_limit_is_refused_with_or_without_a_length(content):
    client = TestClient(build_backend(annotate, "v1", max_request_bytes=100))
    assert client.post("/predict", content=content).status_code == 413


@pytest.mark.parametrize(
    "content", [b"{", b"\xff", b"[]", b'{"tasks": [{"data": {}}], "access_token": "secret"}']
)
def test_a_malformed_request_is_explained_and_not_echoed(content):
    reply = TestClient(build_backend(annotate, "v1")).post("/predict", content=content)
    assert reply.status_code == 422 and "secret" not in reply.text
