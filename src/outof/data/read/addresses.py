"""Telling a database's address from a file's path, and showing one without its password."""

import os
import re

FILE_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb")

# Those that cannot be read are here too, so that their refusal names the true cause.
_SCHEMES = "postgres|postgresql|sqlite|sqlite3|duckdb|mysql|mariadb|mssql|oracle|snowflake|redshift|jdbc:\\w+"
_URL = re.compile(rf"\s*({_SCHEMES})(\+\w+)?:/", re.IGNORECASE)
# People leave any character of a password unescaped, so it runs to the last @ on the line.
_PASSWORD = re.compile(r"\w:/{1,2}[^:/\s]*:(.*)@")
_SECRET_PARAMETER = re.compile(r"(?i)(?:password|passwd|pwd|secret|token)\s*=(.*?)(?=&\w+=|\n|$)")


def is_url(path: str | os.PathLike[str]) -> bool:
    return bool(_URL.match(os.fspath(path)))


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether this is a database's URL, or the path of a SQLite or DuckDB file."""
    return is_url(path) or os.fspath(path).lower().endswith(FILE_SUFFIXES)


def without_secrets(text: str) -> str:
    """The text with stars for the password of any URL in it, and for any secret parameter."""
    # Either kind of secret may hold what looks like the other, so both are looked for in the text as given.
    spans = sorted(found.span(1) for kind in (_PASSWORD, _SECRET_PARAMETER) for found in kind.finditer(text))
    shown, end = "", 0
    for start, stop in spans:
        if start > end:
            shown += text[end:start] + "***"
        end = max(end, stop)
    return shown + text[end:]
