"""The warnings that the daemon's source can give, and the entries of docs/messages.md."""

import re
from collections.abc import Iterator

from harness.paths import ROOT

FOLDERS = ["actors", "apps/weftd", "config", "control", "core", "messages", "transport"]
# What these warn of is printed by `weft`, and never logged.
NOT_LOGGED = ROOT / "control" / "answers"

STRING = r'"(?:\\.|[^"\\\n])*"'
LITERAL = rf"(?:{STRING}\s*)+"
STATEMENT = re.compile(rf"(?:{STRING}|'\\?.'|[^;\"])+")
WARNS = re.compile(
    r"\bwarn(ing)?\(|Severity::(warning|error)|\b(warnings|problems)\.(push|emplace)_back"
)


def sources(with_answers: bool = True) -> Iterator[str]:
    for folder in FOLDERS:
        for path in sorted((ROOT / folder).rglob("*.?pp")):
            if with_answers or NOT_LOGGED not in path.parents:
                yield re.sub(r"^\s*//.*", "", path.read_text(), flags=re.M)


def literals(code: str) -> list[str]:
    """With adjacent ones joined, as the compiler joins them."""
    return [
        "".join(piece[1:-1] for piece in re.findall(STRING, each))
        for each in re.findall(rf"'\\?.'|({LITERAL})", code)
    ]


def warnings() -> Iterator[list[str]]:
    """The texts of each statement that warns, and of each event that may be a warning."""

    def sentences(code: str, words: int) -> list[str]:
        """All its texts, unless none has so many words."""
        texts = literals(code)
        longest = max((len(re.findall(r"\w+[ :]", text + " ")) for text in texts), default=0)
        return texts if longest >= words else []

    for source in sources(with_answers=False):
        for event in re.findall(r"^struct .*?^};", source, re.M | re.S):
            text = re.search(r"string text\(\) const \{(.*?)(fields\(\)|\Z)", event, re.S)
            if text and re.search(r"Severity::(warning|error)", event):
                yield sentences(text[1], 2)
        for statement in STATEMENT.findall(source):
            if WARNS.search(statement) and "static_assert" not in statement:
                yield sentences(statement, 3)


def entries() -> list[list[str]]:
    """Each quotation in the first column, as the pieces between its dots."""
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/messages.md").read_text(), re.M)
    quotations = [each for row in rows for each in re.findall(r"`(.*?)`", row)]
    return [[piece.strip() for piece in each.split("...")] for each in quotations]


def is_listed(text: str, listed: list[list[str]]) -> bool:
    return any(re.search(".*".join(map(re.escape, pieces)), text) for pieces in listed)
