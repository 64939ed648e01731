"""A small part of `python -m tests.validators.agreement`."""

from collections import Counter

from tests.validators.agreement import compare, version_of
from tests.validators.second_validator import NEEDS_NODE

pytestmark = NEEDS_NODE


def test_both_validators_agree(tmp_path):
    compared = list(compare(range(30), tmp_path))
    assert [f"{packet.origin}: {fault}" for packet, _, fault in compared if fault] == []
    verdicts = Counter(entry["verdict"] for _, entry, _ in compared)
    assert min(verdicts["valid"], verdicts["hold"], verdicts["invalid"]) >= 10
    assert {version_of(packet) for packet, _, _ in compared} >= {"1.0", "1.1", "1.2"}
