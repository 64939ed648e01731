"""Controlled tensors that travel in the packet, encrypted to a throwaway identity."""

from collections.abc import Iterator

import pyrage

from scripts.suite.base import counts_of, reporting, rows_of
from scripts.suite.frame import Case, Packet, sha256
from scripts.suite.signed import signed

_PATH = "sealed/decisions.parquet.age"
_UNOPENED, _OPENED = "parquet signature solver", "parquet signature sealing"


def _identity_file(name: str, identity: pyrage.x25519.Identity) -> dict[str, bytes]:
    return {f"{name}.txt": f"# A test identity, which protects nothing.\n{identity}\n".encode()}


def cases() -> Iterator[Case]:
    auditor = pyrage.x25519.Identity.generate()
    holder = _identity_file("auditor", auditor)
    stranger = _identity_file("stranger", pyrage.x25519.Identity.generate())
    open_packet = reporting(rows_of()).add_tensor("decisions", rows_of(), controlled=True)

    def sealing(data: bytes) -> Packet:
        listed = open_packet.set("/tensors/0/sealed", {"path": _PATH, "sha256": sha256(data)})
        return listed.with_file(_PATH, data)

    sealed = pyrage.encrypt(open_packet.controlled["decisions.parquet"], [auditor.to_public()])
    whole, other = sealing(sealed), sealed[:-1] + bytes([sealed[-1] ^ 1])
    good = signed(whole)
    yield Case(
        "sealed/valid",
        "Signed counts, with the rows sealed.",
        "SIG-4 SIG-10",
        good,
        "valid",
        "",
        _UNOPENED,
        basis="attested",
    )
    yield Case(
        "sealed/absent",
        "A listed sealed file was never there.",
        "SIG-10",
        signed(whole.with_file(_PATH, None)),
        "hold",
        "tensor-absent",
        _UNOPENED,
    )
    for name, tests, rules, packet, codes in (
        (
            "other",
            "The signed sealed file is not the listed one.",
            "SIG-10",
            signed(whole.with_file(_PATH, other)),
            "tensor-digest-mismatch",
        ),
        (
            "altered",
            "A sealed file changed after signing.",
            "SIG-4 SIG-10",
            good.with_file(_PATH, other),
            "manifest-mismatch tensor-digest-mismatch",
        ),
        (
            "removed",
            "A sealed file removed after signing.",
            "SIG-4",
            good.with_file(_PATH, None),
            "manifest-mismatch",
        ),
    ):
        yield Case(
            f"sealed/{name}", tests, rules, packet, "invalid", codes, _UNOPENED, "sealed/valid"
        )
    yield Case(
        "sealed/opened",
        "The auditor recounts the rows.",
        "SIG-10",
        good,
        "valid",
        "",
        _OPENED,
        counts=counts_of(rows_of()),
        basis="recomputed",
        identities=holder,
    )
    yield Case(
        "sealed/wrong-identity",
        "It was sealed to someone else.",
        "SIG-10",
        good,
        None,
        "seal-unopened",
        _OPENED,
        identities=stranger,
    )
    yield Case(
        "sealed/broken",
        "The listed file fails its authentication.",
        "SIG-10",
        signed(sealing(other)),
        "invalid",
        "tensor-unreadable",
        _OPENED,
        "sealed/opened",
        identities=holder,
    )
