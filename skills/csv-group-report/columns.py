"""Matches the name that a caller gave to a column of the file."""

import unicodedata

from errors import InputError


def normalize_name(name: str) -> str:
    """Removes letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def find_column(header: list[str], wanted: str) -> int:
    key = normalize_name(wanted)
    for matches in (
        [index for index, name in enumerate(header) if name == wanted.strip()],
        [index for index, name in enumerate(header) if key and key == normalize_name(name)],
        [index for index, name in enumerate(header) if key and key in normalize_name(name)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = [header[index] for index in matches]
            raise InputError("AMBIGUOUS_COLUMN", f"{wanted!r} could be any of the columns {names}. Name just one.")
    raise InputError("COLUMN_NOT_FOUND", f"No column is named like {wanted!r}. The columns are {header}.")
