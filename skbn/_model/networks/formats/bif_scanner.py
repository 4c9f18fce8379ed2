"""The tokens of the Bayesian Interchange Format."""

import json
import re

_GAP = r"(?:\s++|//[^\r\n]*+|/\*(?s:.*?)\*/)*+"
_QUOTED = r'"(?:[^"\\\r\n]++|\\.)*+"'
_WORD = r'(?:[^\s{}()\[\];,|"/]++|/(?![/*]))++'
_TOKEN = re.compile(rf"{_GAP}({_WORD}|{_QUOTED}|[{{}}()\[\];,|]|\Z)")
_PLAIN_NUMBERS = re.compile(r"([-+.\deE,\s]*+);")
_PROPERTY = re.compile(rf'(?:[^;"]++|{_QUOTED})*+;')
_PUNCTUATION = frozenset("{}()[];,|")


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

    def expect(self, wanted: str) -> None:
        if (token := self.take()).lower() != wanted:
            raise self.unexpected(token, repr(wanted))

    def as_name(self, token: str) -> str:
        if not token or token in _PUNCTUATION:
            raise self.unexpected(token, "a name")
        if token[0] != '"':
            return token
        try:
            return json.loads(token, strict=False)
        except ValueError:  # other programs write backslashes as they are
            return token[1:-1]

    def names(self, closing: str, separators: tuple[str, ...] = (",",)) -> list[str]:
        names = []
        while (token := self.take()) != closing:
            if token not in separators:
                names.append(self.as_name(token))
        return names

    def numbers(self) -> list[float]:
        """Read up to the next semicolon, in one step where no comment intervenes."""
        if match := _PLAIN_NUMBERS.match(self._text, self.offset):
            self.offset, words = match.end(), match[1].replace(",", " ").split()
        else:
            words = self.names(";")
        try:
            return list(map(float, words))
        except ValueError:
            raise self.error(f"expected probabilities, found {' '.join(words)[:60]!r}") from None

    def statement(self, properties: list[str] | None = None) -> str:
        """Return the first token of the next statement that is not a property, in lower case.

        The text of each property on the way is added to `properties`.
        """
        while (token := self.take().lower()) in ("property", ";"):
            if token == "property":
                if not (match := _PROPERTY.match(self._text, self.offset)):
                    raise self.error("a property is never closed by a semicolon")
                self.offset = match.end()
                if properties is not None:
                    properties.append(match[0].removesuffix(";"))
        return token
