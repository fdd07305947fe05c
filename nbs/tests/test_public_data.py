"""Downloads, against a server on the loopback interface, and the public cohorts' known sizes."""

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pandas as pd
import pytest

import dementia_nb as dnb
from dementia_nb.cohorts import public

CONTENT = b"made-up data"


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """The file that a loopback server offers as paquid.rda, and an empty cache."""
    served = tmp_path / "paquid.rda"
    served.write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    url = f"http://127.0.0.1:{server.server_port}/paquid.rda"
    files = {"file": ["paquid.rda"], "url": url, "sha256": hashlib.sha256(CONTENT).hexdigest()}
    monkeypatch.setattr(public, "reference_table", lambda name: pd.DataFrame(files))
    monkeypatch.setenv("DEMENTIA_NB_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(publisher):
    path = public.fetch("paquid.rda")
    publisher.unlink()
    path.parent.chmod(0o555)
    assert public.fetch("paquid.rda").read_bytes() == CONTENT


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_a_failed_download_says_what_to_put_where(publisher, spoil, tmp_path):
    spoil(publisher)
    with pytest.raises(dnb.InputError, match=r"Save http://127\S+ as .*cache.paquid\.rda"):
        dnb.load_paquid()
    assert not list((tmp_path / "cache").iterdir())


def test_another_file_of_that_name_is_left_alone(publisher):
    path = public.fetch("paquid.rda")
    path.write_text("the user's own")
    with pytest.raises(dnb.InputError, match="not the published file"):
        public.fetch("paquid.rda")
    assert path.read_text() == "the user's own"


def test_paquid(outside_file):
    outside_file("paquid.rda")
    visits = dnb.load_paquid()
    assert (len(visits.age), len(visits.people), visits.people["case"].sum()) == (2250, 500, 128)
    assert visits.before_diagnosis().people["case"].sum() == 125
    published = public.paquid_frame()
    assert visits.age.tolist() == published["age"].tolist()
    people = published.groupby("ID")[["agedem", "age", "dem"]].max()
    seen_later = (people["dem"] == 0) & (people["age"] > people["agedem"] + 0.01)
    assert seen_later.sum() == 3
    ends = people["agedem"].mask(seen_later, people["age"])
    assert visits.people["end_age"].tolist() == pytest.approx(ends.tolist(), abs=1e-3)
    assert ((visits.people["sex"] == "male") == visits.covariates["male"]).all()


def test_nhanes(outside_file):
    for name in public.reference_table("public_files")["file"]:
        outside_file(name)
    battery = dnb.load_nhanes()
    assert battery.scores.shape == (2932, 10) and battery.impaired.sum() == 352
    assert battery.flow.steps[0] == ("Read", 3472, 3472)
    assert (battery.scores % 1 == 0).all(axis=None) and battery.scores["CFDCIR"].min() == 0
    assert "MCI" not in repr(battery) and battery.batches.nunique().tolist() == [2, 3]
