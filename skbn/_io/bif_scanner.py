"""The tokens of the Bayesian Interchange Format."""

import json
import re

_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_QUOTED = r'"(?:[^"\\\r\n]++|\\.)*+"'
_WORD = r'(?:[^\s{}()\[\];,|"/]++|/(?![/*]))++'
_TOKEN = re.compile(rf"{_GAP}({_WORD}|{_QUOTED}|[{{}}()\[\];,|]|\Z)")
_PLAIN_NUMBERS = re.compile(r"([-+.\deE,\s]*+);")
_PROPERTY = re.compile(rf'(?:[^;"]++|{_QUOTED})*+;')
_TITLE = r"(?:[^{}\r\n/]++|/(?![/*]))*+"
# Anything up to the closing bracket, but the start of another block: then this was only prose.
_IN_FAMILY = rf"(?!\){_GAP}\{{|\bprobability\s*+\()[^{{}}]"
_BLOCK = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<stray>/\*|\{{)"
    rf"|\b(?P<keyword>network|variable)\b{_GAP}"
    rf"(?P<name>{_QUOTED}|{_TITLE}){_GAP}\{{"
    rf"|\b(?:network|variable)\b{_TITLE}"  # prose, passed over in one step
    rf"|\bprobability{_GAP}\((?P<family>(?:{_QUOTED}|{_COMMENT}|{_IN_FAMILY}){{0,10000}}+)"
    rf"\){_GAP}\{{",
    re.IGNORECASE,
)
_WORDS = re.compile(rf"(?:{_GAP}(?:{_WORD}|{_QUOTED}|[,|]))*+{_GAP}")
_PROPERTY_START = re.compile(rf"{_GAP}property\b", re.IGNORECASE)
_LIST_END = re.compile(r"\}(?=\s*+[;}])")
_PUNCTUATION = frozenset("{}()[];,|")


def unquote(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    try:
        return json.loads(text, strict=False)
    except ValueError:  # other programs write backslashes as they are
        return text[1:-1]


def drop_comments(text: str) -> str:
    # What is never closed is matched too, or each of its openings would be followed to the end.
    pattern = rf'({_QUOTED}|".*)|{_COMMENT}|/\*(?s:.*)'
    return re.sub(pattern, lambda match: match[1] or " ", text)


def split_words(text: str) -> list[str] | None:
    """Return the names in a list of plain or quoted words, or None if it holds anything else."""
    if not _WORDS.fullmatch(text):
        return None
    return [unquote(token) for token in _TOKEN.findall(text) if token not in ("", ",", "|")]


class Scanner:
    """Reads tokens from left to right. `take` returns "" at the end of the text."""

    def __init__(self, text: str) -> None:
        self._text, self.offset = text, 0

    def error(self, problem: str) -> ValueError:
        line = self._text.count("\n", 0, self.offset) + 1
        return ValueError(f"Line {line}: {problem}.")

    def unexpected(self, token: str, wanted: str) -> ValueError:
        found = f"found {token[:60]!r}" if token else "but the file ends; it may be truncated"
        return self.error(f"expected {wanted}, {found}")

    def take(self) -> str:
        match = _TOKEN.match(self._text, self.offset)
        if match is None:
            self.offset = len(self._text) - len(self._text[self.offset :].lstrip())
            raise self.error("a comment or a quotation is never closed")
        self.offset = match.end()
        return match[1]

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self.offset):
            self.offset = match.end()
        return match

    def open_block(self) -> tuple[str, str] | None:
        """Pass over any text and the next block's opening brace. Return its keyword and title."""
        while match := _BLOCK.search(self._text, self.offset):
            start, self.offset = self.offset, match.end()
            if match["stray"] == "/*":
                raise self.error("a comment is never closed")
            if match["stray"]:
                before = self._text[start : match.start()].rstrip().rpartition("\n")[2].strip()
                raise self.error(
                    f"expected a network, variable or probability block, found {before[-60:]!r}"
                )
            if match["keyword"]:
                return match["keyword"].lower(), match["name"].strip()
            if match["family"] is not None:
                return "probability", match["family"]
        return None

    def take_list(self) -> str:
        """Return the text up to the brace that closes a list."""
        words = _WORDS.match(self._text, self.offset)
        if words and self._text.startswith("}", words.end()):
            end = words.end()
        elif closing := _LIST_END.search(self._text, self.offset):
            end = closing.start()
        else:
            raise self.unexpected("", "a list of states")
        start, self.offset = self.offset, end + 1
        return self._text[start:end]

    def expect(self, wanted: str) -> None:
        if (token := self.take()).lower() != wanted:
            raise self.unexpected(token, repr(wanted))

    def as_name(self, token: str) -> str:
        if not token or token in _PUNCTUATION:
            raise self.unexpected(token, "a name")
        return unquote(token)

    def names(self, closing: str) -> list[str]:
        names = []
        while (token := self.take()) != closing:
            if token != ",":
                names.append(self.as_name(token))
        return names

    def numbers(self) -> list[float]:
        """Read up to the next semicolon, in one step where no comment intervenes."""
        if match := self.match(_PLAIN_NUMBERS):
            words = match[1].replace(",", " ").split()
        else:
            words = self.names(";")
        try:
            return list(map(float, words))
        except ValueError:
            raise self.error(f"expected probabilities, found {' '.join(words)[:60]!r}") from None

    def skip_properties(self) -> None:
        while self.match(_PROPERTY_START):
            self.take_property()

    def take_property(self) -> str:
        if not (match := self.match(_PROPERTY)):
            raise self.error("a property is never closed by a semicolon")
        return match[0].removesuffix(";")

    def statement(self, properties: list[str] | None = None) -> str:
        """Return the first token of the next statement that is not a property, in lower case.

        The text of each property on the way is added to `properties`.
        """
        while (token := self.take().lower()) in ("property", ";"):
            if token == "property":
                text = self.take_property()
                if properties is not None:
                    properties.append(text)
        return token
