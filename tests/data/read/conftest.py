import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name, and returns the path."""

    def save(content, name="deaths.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
