"""docs/messages.md has every warning of the source, and none that has gone."""

from harness.messages import entries, is_listed, literals, sources, warnings


def test_every_warning_is_in_the_manual():
    listed = entries()
    found = [texts for texts in warnings() if texts]
    assert len(found) > 100, "the source is no longer understood"
    missing = [texts for texts in found if not any(is_listed(text, listed) for text in texts)]
    assert not missing, "\n".join(map(str, missing))


def test_the_manual_quotes_only_what_the_source_says():
    said = "\n".join(text for source in sources() for text in literals(source))
    gone = ["...".join(pieces) for pieces in entries() if not is_listed(said, [pieces])]
    assert not gone, "\n".join(gone)
