from pathlib import Path

import pytest

from outof.data.read.addresses import is_database, without_secrets


@pytest.mark.parametrize(
    "path",
    [
        "postgresql://ann@db/shop",
        "POSTGRES:///shop",
        "postgresql+psycopg://db",
        "sqlite:///a",
        Path("a.DuckDB"),
    ],
)
def test_a_database_is_known_by_its_scheme_or_suffix(path):
    assert is_database(path)


@pytest.mark.parametrize(
    "path", ["-", "sqlite.csv", "a.db.csv", r"C:\data\a.csv", "https://example.org/a.csv"]
)
def test_other_paths_are_files(path):
    assert not is_database(path)


@pytest.mark.parametrize(
    "password", ["hunter2", "p@ss", "a/b:c", "two words", "x?y#z", "pwd=a&b", "%40", "a://b"]
)
@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://ann:{}@db:5432/shop", "postgresql://ann:***"),
        ("postgresql://ann@firm:{}@db/shop", "postgresql://ann@firm:***"),
        ("postgresql://db/shop?password={}&user=ann", "postgresql://db/shop?password=***&user=ann"),
        ("postgresql://db:5432/shop?sslpassword={}", "postgresql://db:"),
    ],
)
def test_no_part_of_a_password_is_shown(address, shown, password):
    hidden = without_secrets(address.format(f"Q{password}Q"))
    assert "Q" not in hidden
    assert hidden.startswith(shown)


@pytest.mark.parametrize(
    "text", ["postgresql://ann@db:5432/shop?sslmode=require", "sqlite:///C:/a@b.db", "a.csv"]
)
def test_text_without_a_secret_is_unchanged(text):
    assert without_secrets(text) == text
