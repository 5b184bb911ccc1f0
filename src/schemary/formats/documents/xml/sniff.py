"""Telling the XML formats apart by the root element, without loading a parser."""

import re

XSD = "http://www.w3.org/2001/XMLSchema"
WSDL_1 = "http://schemas.xmlsoap.org/wsdl/"
WSDL_2 = "http://www.w3.org/ns/wsdl"

_PROLOG = r"(?:[\s\ufeff]++|<\?(?>.*?\?>)|<!--(?>.*?-->)|<!DOCTYPE[^\[>]*+(?:\[(?>.*?\]\s*>)|>))*+"
_ROOT = re.compile(_PROLOG + r"<(?:[\w.-]++:)?([^\W\d][\w.-]*+)", re.DOTALL)


def root_name(text: str) -> str | None:
    """The local name of the first element, if the text opens as XML does."""
    found = _ROOT.match(text)
    return found[1] if found else None
