"""A rule with its figures: what a subgroup and a bin have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from striate.measures.description import Question
from striate.measures.profiles import Profile
from striate.rules.rule import Rule


@dataclass(frozen=True)
class Finding:
    """`size` counts rows. `profiles` has one entry for each target."""

    rule: Rule
    size: int
    quality: float
    profiles: tuple[Profile, ...]

    @property
    def text(self) -> str:
        return self.rule.text

    @property
    def sql(self) -> str:
        return self.rule.sql()

    @property
    def mean(self) -> float | None:
        """The first target's rate or mean, if it has one."""
        return self.profiles[0].mean

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `mean`."""
        return self.profiles[0].interval

    def to_dict(self) -> dict[str, Any]:
        profiles = [profile.to_dict() for profile in self.profiles]
        return self.rule.to_dict() | {"size": self.size, "quality": self.quality, "profiles": profiles}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], **more: Any) -> Self:
        profiles = tuple(map(Profile.from_dict, stored["profiles"]))
        return cls(Rule.from_dict(stored), int(stored["size"]), float(stored["quality"]), profiles, **more)

    @staticmethod
    def records(findings: Sequence["Finding"], question: Question) -> dict[str, list[Any]]:
        records: dict[str, list[Any]] = {
            name: [getattr(finding, name) for finding in findings] for name in ("text", "size", "quality")
        }
        if question.sole_mean:
            records["mean"] = [finding.mean for finding in findings]
            for end, name in enumerate(("mean_low", "mean_high")):
                records[name] = [finding.interval and finding.interval[end] for finding in findings]
        else:
            records["difference"] = [question.difference(finding.profiles) for finding in findings]
        return records | {"sql": [finding.sql for finding in findings]}
