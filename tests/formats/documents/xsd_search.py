"""Random edits of random XML Schemas, judged by documents and lxml's validator. The product only gives verdicts.

    python -m tests.formats.documents.xsd_search 20000

Groups repeat only without a bound, and hold only elements without counts, because libxml2 miscounts the others.
"""

import copy
import random
import sys
from collections import Counter

from lxml import etree

from schemary.formats.documents.xml.xsd import XsdSchema

XS, XSI = "http://www.w3.org/2001/XMLSchema", "http://www.w3.org/2001/XMLSchema-instance"
STRINGS = ["string", "normalizedString", "token", "NMTOKEN", "NCName"]
NUMBERS = ["byte", "int", "long", "integer", "unsignedByte", "positiveInteger", "decimal", "float", "double"]
BUILT_IN = [f"xs:{name}" for name in (*STRINGS, *NUMBERS, "boolean", "date")]
TEXTS = [
    *("", " ", "a", "b", "ab", "abc", "abcd", "abcdefg", " a ", "a b", "a  b", "a\tb", " ab ", "AB", "a:b", "a|1"),
    *("0", "1", "2", "01", "+1", "1.0", " 1 ", "-1", "5", "9", "10", "11", "1.5", "0.125", "9.99999999", "1E0", "100"),
    *("200", "-200", "99999", "3000000000", "1" + "0" * 19, "INF", "true", "false", "2024-01-01", "1 2", "1 2 3 4"),
]
FACETS = {
    "enumeration": ["a", "b", "1", "2", "a b"],
    "pattern": ["[a-z]+", "[0-9]+", "[a-z]+|[0-9]+", r"[a-z]+\|[0-9]+", ".{1,3}"],
    "whiteSpace": ["replace", "collapse"],
    **{name: ["1", "2", "3"] for name in ("minLength", "maxLength", "length", "totalDigits", "fractionDigits")},
    **{name: ["0", "1", "10", "100"] for name in ("minInclusive", "maxInclusive", "minExclusive", "maxExclusive")},
}
TYPES = [*BUILT_IN, "Code", "Code", "Size", "Size", "Either", "Many"]
BLOCKS = ["extension", "restriction", "substitution", "#all"]
WILD = {"processContents": ["skip", "lax", "strict"], "namespace": ["##any", "##other", "##local"]}
OCCURS = {"minOccurs": ["0", "1", "2"], "maxOccurs": ["1", "2", "3", "unbounded"]}
VALUE = {"type": TYPES, "default": ["1", "2", "a"], "fixed": ["1", "a"]}
SETTINGS = {
    "schema": {"blockDefault": BLOCKS, "finalDefault": ["list"]},
    "element": {**OCCURS, **VALUE, "nillable": ["true"], "abstract": ["true"], "block": BLOCKS},
    "attribute": {**VALUE, "use": ["required", "optional", "prohibited"]},
    "complexType": {"abstract": ["true"], "mixed": ["true"], "block": BLOCKS, "final": ["restriction"]},
    "sequence": {"minOccurs": ["0"], "maxOccurs": ["unbounded"]},
    "choice": {"minOccurs": ["0"], "maxOccurs": ["unbounded"]},
    "any": {**WILD, "minOccurs": ["0"]},
    "anyAttribute": WILD,
    "restriction": {"base": BUILT_IN},
    "list": {"itemType": BUILT_IN},
    "union": {"memberTypes": ["xs:int xs:boolean", "xs:decimal xs:NCName", "Size Code", "xs:date"]},
    **{facet: {"value": values} for facet, values in FACETS.items()},
}
START = f"""<xs:schema xmlns:xs="{XS}">
<xs:element name="order"><xs:complexType><xs:sequence>
  <xs:element name="a" type="Code"/><xs:element name="pay" type="Pay" minOccurs="0" maxOccurs="2"/>
  <xs:choice><xs:element name="b" type="Size"/><xs:element ref="item"/></xs:choice>
</xs:sequence><xs:attribute name="x" type="Either"/></xs:complexType></xs:element>
<xs:element name="item" type="Pay"/><xs:element name="book" type="Card" substitutionGroup="item"/>
<xs:complexType name="Pay"><xs:sequence><xs:element name="c" type="Many" minOccurs="0"/></xs:sequence>
  <xs:attribute name="y" type="xs:int"/></xs:complexType>
<xs:complexType name="Card"><xs:complexContent><xs:extension base="Pay">
  <xs:sequence><xs:element name="d" type="xs:string"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>
<xs:simpleType name="Code"><xs:restriction base="xs:token"/></xs:simpleType>
<xs:simpleType name="Size"><xs:restriction base="xs:int"/></xs:simpleType>
<xs:simpleType name="Either"><xs:union memberTypes="xs:int xs:boolean"/></xs:simpleType>
<xs:simpleType name="Many"><xs:list itemType="xs:int"/></xs:simpleType>
</xs:schema>"""


def kind(node):
    return etree.QName(node).localname


def make(tag, **attributes):
    return etree.Element(f"{{{XS}}}{tag}", attributes)


def addition(rng, holder):
    tag = kind(holder)
    if tag == "restriction":
        facet = rng.choice([*FACETS, "enumeration", "enumeration"])
        return make(facet, value=rng.choice(FACETS[facet]))
    if tag == "schema":
        return make(rng.choice(["element", "attribute"]), name=rng.choice("aexz"), type=rng.choice(TYPES))
    if tag == "element":
        rule = make(rng.choice(["unique", "key"]), name="ids")
        rule.extend([make("selector", xpath="pay"), make("field", xpath="@y")])
        return rule
    wild = rng.random() < 0.3
    settings = {name: rng.choice(values) for name, values in WILD.items()}
    if tag in ("sequence", "choice"):
        if wild:
            return make("any", minOccurs="0", **settings)
        return make("element", name=rng.choice("abef"), type=rng.choice(TYPES), minOccurs=rng.choice("001"))
    return (
        make("anyAttribute", **settings) if wild else make("attribute", name=rng.choice("xz"), type=rng.choice(TYPES))
    )


def change(rng, root):
    node, roll = rng.choice(list(root.iter())), rng.random()
    tag, parent = kind(node), node.getparent()
    if roll < 0.5 and tag in SETTINGS:
        name = rng.choice(list(SETTINGS[tag]))
        if name in node.attrib and rng.random() < 0.3:
            del node.attrib[name]
        else:
            node.set(name, rng.choice(SETTINGS[tag][name]))
    elif tag in ("restriction", "schema", "sequence", "choice", "complexType", "extension") and roll < 0.92:
        node.insert(rng.choice([len(node), rng.randint(0, len(node))]), addition(rng, node))
    elif node.get("name") == "order":
        node.append(addition(rng, node))
    elif tag in ("sequence", "choice"):
        node.tag = f"{{{XS}}}{rng.choice(['sequence', 'choice', 'all'])}"
    elif parent is not None and roll < 0.8:
        parent.remove(node)
    elif parent is not None and kind(parent) == "sequence":
        parent.insert(rng.randrange(len(parent)), copy.deepcopy(node) if roll < 0.9 else node)


def is_miscounted(root):
    counted = [node for node in root.iter() if node.get("maxOccurs") in ("2", "3") or node.get("minOccurs") == "2"]
    return any(group.get("maxOccurs") for node in counted for group in node.iterancestors("{*}sequence", "{*}choice"))


def is_inconsistent(root):
    """The specification gives one name one type within a content model. libxml2 does not check that."""
    for models in (root.findall("{*}element"), root.findall("{*}complexType")):
        types = {}
        for node in (each for model in models for each in model.iterdescendants("{*}element")):
            if types.setdefault(node.get("name"), node.get("type")) != node.get("type"):
                return True
    return False


def edited(rng, root):
    """A valid schema that is one edit away, with its validator."""
    before = etree.tostring(root)
    while True:
        other = copy.deepcopy(root)
        change(rng, other)
        if etree.tostring(other) != before and not (is_miscounted(other) or is_inconsistent(other)):
            try:
                return other, etree.XMLSchema(other)
            except etree.XMLSchemaParseError:
                pass


class Documents:
    """Documents that a schema is likely to accept. The validator has the last word."""

    def __init__(self, rng, schema):
        self.rng, self.schema = rng, schema
        self.top = {(kind(node), node.get("name")): node for node in schema}
        self.roots = [node for node in schema if kind(node) == "element"]
        self.texts = {}

    def text(self, declaration):
        name = declaration.get("type", "xs:string")
        if declaration.get("use") == "prohibited":
            return self.rng.choice(TEXTS)
        if name not in self.texts:
            probe = etree.Element(self.schema.tag, nsmap=self.schema.nsmap)
            probe.extend(
                [make("element", name="v", type=name), *map(copy.deepcopy, self.schema.findall("{*}simpleType"))]
            )
            validator, value = etree.XMLSchema(probe), etree.Element("v")
            self.texts[name] = []
            for value.text in TEXTS:
                self.texts[name] += [value.text] * validator.validate(value)
        if "default" in declaration.attrib and self.rng.random() < 0.2:
            return ""
        return declaration.get("fixed") or self.rng.choice(self.texts[name] or [""])

    def element(self, declaration):
        if declaration.get("ref"):
            declaration = self.top[
                "element", self.rng.choice(["item", "book"] if ("element", "book") in self.top else ["item"])
            ]
        node = etree.Element(declaration.get("name"))
        name = declaration.get("type")
        if name == "Pay" and self.rng.random() < 0.4:
            node.set(f"{{{XSI}}}type", name := "Card")
        definition = self.top.get(("complexType", name), declaration.find("{*}complexType"))
        if definition is not None:
            self.fill(node, definition)
        elif name:
            node.text = self.text(declaration) or None
        else:
            self.anything(node)
        if declaration.get("nillable") and self.rng.random() < 0.2:
            node[:], node.text = [], None
            node.set(f"{{{XSI}}}nil", "true")
        return node

    def anything(self, node):
        node.text = self.rng.choice(["", "1", "a"]) or None
        if self.rng.random() < 0.3:
            node.set(self.rng.choice("aexz"), self.rng.choice(TEXTS))
        if self.rng.random() < 0.3:
            self.anything(etree.SubElement(node, self.rng.choice(["a", "e", "x", "z", "item"])))

    def fill(self, node, rule):
        rng, tag = self.rng, kind(rule)
        low, high = int(rule.get("minOccurs", 1)), int(rule.get("maxOccurs", "1").replace("unbounded", "4"))
        if rule.get("mixed") and rng.random() < 0.3:
            node.text = "a"
        for _ in range(rng.choice([low, high, rng.randint(low, max(low, high))])):
            if tag == "element":
                node.append(self.element(rule))
            elif tag == "attribute" and (rule.get("use") == "required" or rng.random() < 0.5):
                node.set(rule.get("name"), self.text(rule))
            elif tag == "anyAttribute" and rng.random() < 0.4:
                node.set(rng.choice([*"aexyz", "{urn:o}o"]), rng.choice(TEXTS))
            elif tag == "any" and rng.random() < 0.3 and len(list(node.iter())) < 9:
                node.append(self.element(rng.choice(self.roots[1:] or [make("element", name="e")])))
            elif tag == "any":
                self.anything(etree.SubElement(node, rng.choice([*"abexz", "item", "{urn:o}o"])))
            elif tag != "attribute":
                parts = [self.top["complexType", rule.get("base")]] * (tag == "extension") if tag == "extension" else []
                parts += (
                    rng.sample(list(rule), min(1, len(rule)) if tag == "choice" else len(rule))
                    if tag in ("choice", "all")
                    else rule
                )
                for part in parts:
                    self.fill(node, part)

    def breaking(self, writer, reader, tries):
        for _ in range(tries if self.roots else 0):
            document = self.element(self.rng.choice([*self.roots, *self.roots[:1] * 4]))
            if not reader.validate(document) and writer.validate(document):
                return etree.tostring(document, encoding="unicode")
        return None


def search(seed, edits, tries=60):
    """Counts of each outcome, and the cases that went wrong."""
    rng, counts, faults = random.Random(seed), Counter(), []
    for number in range(edits):
        if number % 25 == 0:
            new = etree.fromstring(START)
            new = new, etree.XMLSchema(new)
        old, new = new, edited(rng, new[0])
        level = rng.choice(["BACKWARD", "FORWARD"])
        (written, writer), (_, reader) = (old, new) if level == "BACKWARD" else (new, old)
        texts = [etree.tostring(each[0], encoding="unicode") for each in (old, new)]
        earlier, candidate = (XsdSchema.parse(text, {}, validate=False) for text in texts)
        findings = candidate.compare(earlier, level.lower(), explain=True).findings
        found = Documents(rng, written).breaking(writer, reader, tries)
        examples = [each.example for each in findings if each.example]
        outcome = (
            "passed" if not findings else "proved" if examples else "unproved" if found else "refused, no break found"
        )
        if found and not findings:
            outcome = "false pass"
        for example in examples:
            document = etree.fromstring(example.json)
            if not writer.validate(document) or reader.validate(document) != (example.outcome == "changes"):
                outcome = "false example"
        counts[outcome] += 1
        counts["break found"] += bool(found)
        if outcome not in ("passed", "proved"):
            faults.append((outcome, level, *texts, found, [each.message for each in findings]))
    return counts, faults


if __name__ == "__main__":
    print(search(1, int(sys.argv[1]))[0])
