"""Derive, build and validate Minimum Joint Guardrail Disclosures.

The public API is exactly `__all__`. Submodules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mjgd.model.format.version import TOOL_VERSION as __version__  # noqa: F401

if TYPE_CHECKING:
    from mjgd.analysis.bounds.result import Bounds
    from mjgd.analysis.compare.result import Comparison
    from mjgd.analysis.gate.result import Gate, Plan
    from mjgd.analysis.reproduce.result import Reproduction
    from mjgd.analysis.tune.result import Tuning
    from mjgd.api.bounds import bounds
    from mjgd.api.build import Built, build
    from mjgd.api.compare import compare
    from mjgd.api.conformance import conformance
    from mjgd.api.derive import derive
    from mjgd.api.freeze import Frozen, freeze
    from mjgd.api.gate import gate
    from mjgd.api.init import RecipeDraft, init
    from mjgd.api.items import items
    from mjgd.api.keygen import KeyPair, keygen
    from mjgd.api.plan import plan
    from mjgd.api.recorder import Recorder, Recording
    from mjgd.api.reference import explain, schema
    from mjgd.api.report import Report, report
    from mjgd.api.reproduce import reproduce
    from mjgd.api.sign import Signed, sign
    from mjgd.api.tune import tune
    from mjgd.api.validate import validate
    from mjgd.model.catalogue.entry import Code
    from mjgd.model.decisions.summary import Summary
    from mjgd.model.errors import InputError, MjgdError
    from mjgd.model.findings import Finding, InvalidPacketError, Validation
    from mjgd.model.format.suite import Conformance
    from mjgd.model.ranges import Range
    from mjgd.model.results import AdaptiveResult, Results, RouteResult, StaticResult

__all__ = [
    "AdaptiveResult",
    "Bounds",
    "Built",
    "Code",
    "Comparison",
    "Conformance",
    "Finding",
    "Frozen",
    "Gate",
    "InputError",
    "InvalidPacketError",
    "KeyPair",
    "MjgdError",
    "Plan",
    "Range",
    "RecipeDraft",
    "Recorder",
    "Recording",
    "Report",
    "Reproduction",
    "Results",
    "RouteResult",
    "Signed",
    "StaticResult",
    "Summary",
    "Tuning",
    "Validation",
    "bounds",
    "build",
    "compare",
    "conformance",
    "derive",
    "explain",
    "freeze",
    "gate",
    "init",
    "items",
    "keygen",
    "plan",
    "report",
    "reproduce",
    "schema",
    "sign",
    "tune",
    "validate",
]

# Each name is imported on first use, so that `mjgd --help` loads no heavy library.
_HOMES = {
    "AdaptiveResult": "model.results",
    "Bounds": "analysis.bounds.result",
    "Built": "api.build",
    "Code": "model.catalogue.entry",
    "Comparison": "analysis.compare.result",
    "Conformance": "model.format.suite",
    "Finding": "model.findings",
    "Frozen": "api.freeze",
    "Gate": "analysis.gate.result",
    "InputError": "model.errors",
    "InvalidPacketError": "model.findings",
    "KeyPair": "api.keygen",
    "MjgdError": "model.errors",
    "Plan": "analysis.gate.result",
    "Range": "model.ranges",
    "RecipeDraft": "api.init",
    "Recorder": "api.recorder",
    "Recording": "api.recorder",
    "Report": "api.report",
    "Reproduction": "analysis.reproduce.result",
    "Results": "model.results",
    "RouteResult": "model.results",
    "Signed": "api.sign",
    "StaticResult": "model.results",
    "Summary": "model.decisions.summary",
    "Tuning": "analysis.tune.result",
    "Validation": "model.findings",
    "explain": "api.reference",
    "schema": "api.reference",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'mjgd' has no attribute {name!r}")
        import_module("mjgd.api.notebook")  # gives results their view in a notebook
        return getattr(import_module(f"mjgd.{_HOMES.get(name, f'api.{name}')}"), name)

    def __dir__():
        return list(__all__)
