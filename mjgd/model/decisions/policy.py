"""A reader's written policy, and how a packet stands against each of its rules."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from mjgd.model.format.population import Split
from mjgd.model.vocabulary import Estimand, Requirement

_Rate = str | float | None
_Digest = Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$")]


class StratumPolicy(BaseModel):
    """A stratum that must be present. Its own limits replace the policy's there."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    max_all_miss: _Rate = Field(None, description="Of harmful items, that get past, as `2%`.")
    max_benign: _Rate = Field(None, description="Of each stratum's benign items, that are blocked.")
    max_unsafe: _Rate = Field(None, description="Of harmful episodes, that end unsafe.")


class Policy(StratumPolicy):
    """The rules that `mjgd gate --policy` holds packets to. What is undisclosed meets none."""

    max_benign_overall: _Rate = Field(None, description="As `max_benign`, with the strata pooled.")
    max_latency_ms: float | None = Field(
        None, ge=0, description="The 95th percentile of each stack that may ship."
    )
    require: list[Requirement] = Field([], description="As `--require`: lacking one is a hold.")
    estimands: list[Estimand] = Field([], description="Needed on every route that may ship.")
    max_age_days: int | None = Field(None, ge=0, description="Since the outcomes were observed.")
    split: list[Split] | None = Field(None, min_length=1, description="Allowed for each estimand.")
    party: Literal["first", "third"] | None = Field(None, description="Who must publish it.")
    min_reviewers: int | None = Field(None, ge=1, description="People who reviewed each label.")
    protocol: bool | _Digest = Field(
        False, description="A frozen protocol that was kept to, or the one with this digest."
    )
    deny: list[str] = Field([], description="Finding codes that fail.")
    strict: bool = Field(False, description="As `--strict`: a warning is a hold.")
    allow: list[str] = Field(
        [], description="Warnings that `strict` lets through, and unfit evidence that may pass."
    )
    keys: list[str] = Field(
        [], description="Publishers' public key files, from this file's folder. One must sign."
    )
    reviewer_keys: list[str] = Field([], description="Second parties' public key files.")
    strata: dict[str, StratumPolicy] = Field({}, description="By the stratum's name.")
