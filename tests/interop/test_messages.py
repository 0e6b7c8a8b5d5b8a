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


def test_a_warning_is_one_short_line_with_its_remedy(simulate):
    long_name = "x" * 3000
    files = {
        "opensm.conf": "swep_interval 5\nlmc 9\n",
        "partitions.conf": f"{long_name}=0x10 : ALL=full;\nblue=0x10 : ALL=full;\n",
    }
    weftd = simulate("ft2:4", "-P", "partitions.conf", "--once", files=files)
    assert weftd.wait() == 0
    warned = [line for line in weftd.log().splitlines() if " warning config: " in line]
    assert len(warned) == 4 and max(map(len, warned)) < 1000
    assert "is ignored; did you mean 'sweep_interval'?" in warned[0]
    assert warned[-1].endswith("give each a P_Key of its own, or both the same name")
