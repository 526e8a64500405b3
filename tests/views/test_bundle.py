"""The charting bundle's cache saves time, and never fails a job."""

import platformdirs
import pytest
import vl_convert

from outof.views.page.bundle import libraries


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    """The times that the bundle was made, with the cache in a folder of the test's own."""
    times = []
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda *names: str(tmp_path / "cache" / "outof"))
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda: times.append(1) or "draw('é');")
    return times


def in_a_new_process():
    return libraries.__wrapped__()


def test_the_bundle_is_made_once(bundled):
    assert in_a_new_process() == in_a_new_process()
    assert len(bundled) == 1


@pytest.mark.parametrize("damage", [lambda kept: b"", lambda kept: kept[:-3], lambda kept: kept + b"\xff"])
def test_a_damaged_cache_is_made_again(bundled, tmp_path, damage):
    whole = in_a_new_process()
    (path,) = (tmp_path / "cache" / "outof").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [in_a_new_process(), in_a_new_process(), len(bundled)] == [whole, whole, 2]


def test_a_cache_that_cannot_be_written_is_done_without(bundled, tmp_path):
    """A file stands where the folder would be made, since permissions would not stop root."""
    (tmp_path / "cache").touch()
    assert "draw('é');" in in_a_new_process()
