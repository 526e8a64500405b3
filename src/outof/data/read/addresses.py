"""Telling a database's address from a file's path, and showing one without its password."""

import os
import re
from pathlib import PurePath

from outof.errors import InputError

FILE_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb")

# Those that cannot be read are here too, so that their refusal names the true cause.
_SCHEMES = "postgres|postgresql|sqlite|sqlite3|duckdb|mysql|mariadb|mssql|oracle|snowflake|redshift|jdbc:\\w+"
_URL = re.compile(rf"\s*({_SCHEMES})(\+\w+)?:/", re.IGNORECASE)
# People leave any character of a password unescaped, so it runs to the last @ on the line.
_PASSWORD = re.compile(r"\w:/{1,2}[^:/\s]*:(.*)@")
_SECRET_PARAMETER = re.compile(r"(?i)(?:password|passwd|pwd|secret|token)\s*=(.*?)(?=&\w+=|\n|$)")
# A quoted path in a query, up to its last separator.
_FOLDERS_IN_QUERY = re.compile(r"""(['"])[^'"]*[/\\](?=[^'"/\\]*\.[A-Za-z]\w*\1)""")
_SETTING = re.compile(
    r"(?i)\s*(host|hostaddr|server|dbname|database|user|port|driver)\s*=[^/\\]*[\s;]\w+\s*="
)
_SERVER = re.compile(r"\s*postgres", re.IGNORECASE)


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


def refuse_connection_string(path: str) -> None:
    """Taken for a file's name, it would be quoted in the error, with its password."""
    if (
        not is_url(path)
        and (_SETTING.match(path) or without_secrets(path) != path)
        and not os.path.lexists(path)
    ):
        raise InputError(
            "The input is no file, and looks like the settings of a connection, which are not repeated here. "
            "Name a database by its URL, as in postgresql://user:password@host:5432/name."
        )


def public_address(address: str) -> str:
    """A database as a page names it. A URL's parameters can name a socket's folder or a key's file."""
    shown = without_secrets(address).partition("?")[0] if is_url(address) else address
    return shown if is_url(shown) and _SERVER.match(shown) else PurePath(shown).name


def public_query(query: str) -> str:
    return _FOLDERS_IN_QUERY.sub(r"\1", without_secrets(query))
