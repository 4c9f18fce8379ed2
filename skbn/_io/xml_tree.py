"""XML as a tree of elements, from a parser that expands no entities."""

import re
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder, indent, tostring
from xml.parsers import expat

from skbn._limits import MAX_XML_ELEMENTS

# XML has no way to write most control characters, and readers trim what a tag holds.
_HELD_AS_TEXT = re.compile(r"(?!\s)[^\x00-\x1f\x7f-\x9f\ufffe\uffff]+(?<!\s)")


def holds(text: str) -> bool:
    return _HELD_AS_TEXT.fullmatch(text) is not None


def parse(content: bytes, encoding: str | None = None) -> Element:
    """Return the outermost element. All tags and attributes' names are in lower case.

    An `encoding` takes the place of the one that the XML declares.
    """
    # Counting the tags is a hundred times as fast as building them. Comments count too.
    if content.count(b"<") - content.count(b"</") > MAX_XML_ELEMENTS:
        raise ValueError(f"The XML has more than the limit of {MAX_XML_ELEMENTS:,} elements.")
    builder, parser = TreeBuilder(), expat.ParserCreate(encoding)

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag.lower(), {key.lower(): value for key, value in attributes.items()})

    def refuse_entity(name: str, *details: Any) -> NoReturn:
        raise ValueError(
            f"Line {parser.CurrentLineNumber}: the XML has the entity {name[:60]!r}, and skbn "
            "expands none. Write its text in its place."
        )

    parser.buffer_text = True
    parser.specified_attributes = True  # a declared default would be copied into every element
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    content = content.lstrip(b" \t\r\n")
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError) as error:  # the second is an unknown encoding
        raise ValueError(_explain(error, content, parser.ErrorByteIndex)) from None
    return builder.close()


def _explain(error: Exception, content: bytes, offset: int) -> str:
    nearby = content[max(offset - 4, 0) : offset + 4]
    if re.search(rb"<!-[^-]", nearby):
        return (
            f"The XML has a malformed comment, as pyAgrum 2.1 and 2.2 write them ({error}). Delete "
            "each '<!- ... ->', or save the file again with a later pyAgrum."
        )
    advice = (
        "" if nearby.isascii() else " If its encoding is not as declared, pass that as encoding."
    )
    return f"The XML is truncated or damaged: {error}.{advice}"


def list_texts(element: Element, tag: str) -> list[str]:
    return [_get_own_text(child) for child in element.findall(tag)]


def get_text(element: Element, tag: str, owner: str) -> str:
    """Return the text of the one child with this tag."""
    texts = list_texts(element, tag)
    if len(texts) != 1:
        raise ValueError(f"{owner} needs one <{tag}>, but has {len(texts)}.")
    return texts[0]


def _get_own_text(element: Element) -> str:
    if len(element):
        raise ValueError(f"<{element.tag}> must hold only text, but has a <{element[0].tag}>.")
    return (element.text or "").strip()


def add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    child = Element(tag, attributes)
    child.text = text
    parent.append(child)
    return child


def write(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
