"""From a text file's bytes to its text."""

import re

import chardet

from knndt.errors import UserError

# Left to choose among all code pages, the library takes short Western files for Asian or Arabic ones.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_RUN_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")
_FIRST_LETTERS_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f]\w{0,15}")
LONGEST_WESTERN_RUN = 3  # as in the Icelandic "þýðing"


def decoded(data: bytes, encoding: str | None, name: str) -> tuple[str, list[str]]:
    """The text, and a note if its code page is a guess."""
    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    is_guess = not (encoding or data.isascii() or str(found).lower().startswith("utf"))
    if is_guess and (line := _line_that_spoils_utf8(data)):
        raise UserError(f"'{name}' is UTF-8, but for line {line:,}. Correct that line, or set data.encoding.")
    if is_guess and _is_another_script(data):
        likely = chardet.detect(data)["encoding"]
        raise UserError(
            f"'{name}' is neither UTF-8 nor Western European text. Save it as UTF-8, or name its code page, "
            f"as in --set data.encoding={likely or 'cp1251'}."
        )
    try:
        text = data.decode(found or "utf-8")
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"'{name}' is not text that can be read ({error}). "
            "Save it as CSV, xlsx or another format that is read, or set data.encoding."
        ) from error
    if is_guess and (example := _FIRST_LETTERS_BEYOND_ASCII.search(text)):
        return text, [f"Read the file as Windows-1252. If '{example[0]}' is garbled, set data.encoding."]
    return text, []


def _line_that_spoils_utf8(data: bytes) -> int | None:
    """Read as Windows-1252 for the sake of a few stray bytes, all its other accents would be garbled."""
    text = data.decode(errors="replace")
    stray, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\n", 0, text.find("\ufffd")) + 1 if 0 < 4 * stray <= beyond_ascii else None


def _is_another_script(data: bytes) -> bool:
    """Accents stand among plain letters. In Cyrillic, Greek or Chinese, whole words are beyond ASCII."""
    if b"\0" in data:
        return False  # no text at all
    words = set(_RUN_BEYOND_ASCII.findall(data))
    foreign = sum(len(word) for word in words if len(set(word)) > LONGEST_WESTERN_RUN)
    return 2 * foreign > sum(map(len, words))
