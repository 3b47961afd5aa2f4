"""A comparison's figures as text, and its answer in sentences."""

from collections import defaultdict
from dataclasses import dataclass
from math import log10
from statistics import fmean

from striate.display.sheet import figure, percent
from striate.errors import listing
from striate.measures.estimate import Estimate
from striate.wording import count_of
lazy from striate.comparison.result import Comparison, Contribution, Difference

_WORTH_A_MENTION = 0.1  # Of the largest part.


@dataclass(frozen=True)
class Words:
    compared: Comparison

    @property
    def names(self) -> list[str]:
        """Of the groups. A bare 6 or false says nothing without its column."""
        by, groups = self.compared.by, self.compared.groups
        if by is None and groups == ("first", "second"):
            return [f"the {name} table" for name in groups]
        if by is None or not all(map(_is_bare, groups)):
            return list(groups)
        if set(groups) == {"false", "true"} and not by.isidentifier():
            return [by if name == "true" else "the rest" for name in groups]
        return [f"{by} = {name}" for name in groups]

    @property
    def noun(self) -> str:
        metric = self.compared.metric
        return "share" if metric is None else "relative hazard" if metric.name == "hazard" else metric.name

    @property
    def subject(self) -> str:
        metric = self.compared.metric
        assert metric
        if metric.name == "ratio":
            return metric.label
        return f"the {'total' if metric.is_total else self.noun} of {metric.label}"

    @property
    def is_percent(self) -> bool:
        return self.compared.metric is None or self.compared.metric.name == "rate"

    @property
    def is_total(self) -> bool:
        return bool(self.compared.metric and self.compared.metric.is_total)

    def level(self, value: float | None) -> str:
        """A group's figure, with enough digits to tell the two apart."""
        if value is None:
            return "–"
        if self.is_percent:
            return percent(value)
        first, second = (own.value or 0 for own in self.compared.figures)
        metric = self.compared.metric
        scale = max(abs(second - first), (metric.deviation if metric else 0) / 10)
        digits = 2 + int(log10(max(abs(first), abs(second), scale) / scale)) if scale else 3
        return figure(value, min(max(digits, 3), 15))

    def change(self, value: float | None) -> str:
        """A difference of figures. That of two rates is in percentage points."""
        if value is None:
            return "–"
        if not self.is_percent:
            return _signed(value)
        is_rare = max(own.value or 0 for own in self.compared.figures) < 0.02 and self.compared.metric
        return _signed(100 * value, 2) if is_rare else f"{100 * value:+z.1f}"

    def part(self, value: float) -> str:
        """A part of the overall difference. All have the same decimals, so that they are seen to add up."""
        factor = 100 if self.is_percent and not self.is_total else 1
        parts = [abs(part) for own in self.compared.contributions for part in (own.mix, own.rate)]
        largest = factor * max([abs(self.compared.overall.value or 0), *parts])
        if not 1e-6 < largest < 1e15:
            return _signed(factor * value)
        return f"{factor * value:+z,.{max(2 - int(log10(largest) // 1), 0)}f}"

    @property
    def points(self) -> str:
        return " points" if self.is_percent else ""

    def span(self, estimate: Estimate) -> str:
        return " to ".join(map(self.change, estimate.interval)) if estimate.interval else "–"

    def segment(self, own: Contribution) -> str:
        return (
            f"other rows with {own.text}"
            if own.rule and own.size < sum(one.size for one in own.whole)
            else own.text
        )

    @property
    def title(self) -> str:
        first, second = self.names
        what = self.subject if self.compared.metric else "the rows"
        return f"How {what} {'differs' if self.compared.metric else 'differ'}: {second} against {first}"

    @property
    def summary(self) -> list[str]:
        if self.compared.metric is None:
            return self._of_rows
        return [self._headline, *self._account, self._for_whom]

    @property
    def _headline(self) -> str:
        overall, (first, second) = self.compared.overall, self.compared.figures
        if self.is_total:
            levels = [figure(own.total or 0, 4) for own in (first, second)]
            change, points = self.part, ""
        else:
            levels, change, points = (
                [self.level(own.value) for own in (first, second)],
                self.change,
                self.points,
            )
        subject = self.subject if self.noun == "ratio" else self.subject[0].upper() + self.subject[1:]
        text = (
            f"{subject} is {levels[1]} in {self.names[1]} and {levels[0]} in {self.names[0]}: "
            f"a difference of {change(overall.value or 0)}{points}"
        )
        if overall.interval:
            low, high = overall.interval
            text += f" (95% interval {change(low)} to {change(high)})"
            text += ", which may be chance" * (low <= 0 <= high)
        if self.noun == "relative hazard" and (ratio := overall.details.get("ratio")):
            text += f", and a hazard ratio of {figure(ratio)}"
        return f"{text}."

    @property
    def departure(self) -> str:
        """What sets the subgroups apart."""
        if self.noun == "relative hazard":
            return "the hazard ratio"
        return f"the difference in the {self.noun}" if self.is_total else "the difference"

    @property
    def _for_whom(self) -> str:
        compared, departure = self.compared, self.departure.capitalize()
        if not compared.columns_searched:
            return "No column is left by which to tell where it differs."
        if not compared.subgroups:
            if (direction := compared.settings["direction"]) != "both":
                return f"In no subgroup that was searched is {self.departure} clearly {direction} than elsewhere."
            return f"{departure} is the same everywhere, as far as these rows tell: no subgroup stands out."
        first, *others = compared.subgroups
        after, place = (
            (others[0].estimate, f"where {others[0].text}") if others else (first.elsewhere, "elsewhere")
        )
        texts = self._departure_of(first.estimate), self._departure_of(after)
        if None in texts:
            return f"{departure} stands out where {first.text}."
        more = f" {count_of(len(others) - 1, 'more subgroup')} stood out." * (len(others) > 1)
        return f"{departure} is {texts[0]}{self.points} where {first.text}, and {texts[1]} {place}.{more}"

    def _departure_of(self, estimate: Estimate | None) -> str | None:
        if estimate is None or estimate.value is None:
            return None
        if self.noun != "relative hazard":
            return self.change(estimate.value)
        return None if (ratio := estimate.details.get("ratio")) is None else figure(ratio)

    @property
    def _account(self) -> list[str]:
        compared = self.compared
        if not (self.is_total or (len(compared.contributions) > 1 and compared.columns)):
            return []
        volume = compared.overall.details.get("volume") or 0
        parts = [
            (compared.rate, f"is rate, the change in the segments' own {self.noun}s{self._most_rate}"),
            (compared.mix - volume, f"is mix, the change in the segments' shares{self._most_mix}"),
        ]
        if len(compared.contributions) == 1:
            parts = [(compared.rate, f"is rate, the change in the {self.noun} of a row")]
        if self.is_total:
            parts.append((volume, "is volume, the change in the number of rows"))
        parts.sort(key=lambda part: -abs(part[0]))
        sentences = [
            f"{'' if index else 'Of the whole, '}{self.part(value)} {text}."
            for index, (value, text) in enumerate(parts)
        ]
        if compared.is_reversed:
            way = "lower" if compared.rate < 0 else "higher"
            sentences.append(
                f"In every segment the {self.noun} is {way} in {self.names[1]}: the overall {self.noun} goes the "
                "other way only because of the mix (Simpson's paradox)."
            )
        return sentences

    def _is_notable(self, part: float) -> bool:
        compared = self.compared
        return abs(part) > _WORTH_A_MENTION * max(abs(compared.mix), abs(compared.rate))

    @property
    def _most_rate(self) -> str:
        """The subgroup with the largest part, however many segments it was split into."""
        compared, parts = self.compared, defaultdict[int, list[Contribution]](list)
        for own in compared.contributions:
            if own.subgroup:
                parts[own.subgroup].append(own)
        rates = {number: sum(own.rate for own in segments) for number, segments in parts.items()}
        number = max(rates, key=lambda number: abs(rates[number]), default=0)
        if not self._is_notable(rates.get(number, 0)):
            return ""
        size, last = sum(own.size for own in parts[number]), parts[number][-1]
        is_whole = size == sum(own.size for own in last.whole)
        rows = (
            f"{'rows' if is_whole else 'other rows'} with {last.text}, {percent(size / compared.rows)} of all"
        )
        return f": {self.part(rates[number])} of it comes from {rows}"

    @property
    def _usual(self) -> float:
        return fmean(own.value or 0 for own in self.compared.figures)

    def _level_of(self, own: Contribution) -> float:
        return fmean([group.value for group in own.whole if group.value is not None] or [self._usual])

    @property
    def _most_moved(self) -> Contribution | None:
        """The segment whose whole rule shows the most mix."""

        def mix(own: Contribution) -> float:
            first, second = (group.share for group in own.whole)
            return abs((second - first) * (self._level_of(own) - self._usual * (not self.is_total)))

        best = max((own for own in self.compared.contributions if own.rule), key=mix, default=None)
        return best if best and self._is_notable(best.mix) else None

    @property
    def _most_mix(self) -> str:
        if (best := self._most_moved) is None:
            return ""
        shares = " to ".join(percent(group.share) for group in best.whole)
        level = f"a {self.noun} of {self.level(self._level_of(best))}"
        return f": above all, rows with {best.text} go from {shares} of all, and have {level}"

    @property
    def balance(self) -> list[str]:
        """A note, if the groups differ in other columns than the target."""
        compared = self.compared
        if not (compared.metric and compared.columns):
            return []
        names = listing([own.column for own in compared.columns], 4)
        note = f"This is not a randomised comparison: the groups differ in {names}."
        if (adjusted := compared.overall.details.get("adjusted")) is not None:
            note += f" Between rows that are alike in all columns it is {self.change(adjusted)}{self.points}."
        best, deviation = self._most_moved, compared.metric.deviation
        # Rows so unlike all others, as orders are that followed a click, suggest a second outcome.
        if best and best.rule and 0 < deviation < abs(self._level_of(best) - self._usual):
            note += f" If {best.rule.columns[-1]!r} is itself an outcome, leave it out with `drop_columns`."
        return [note]

    @property
    def _of_rows(self) -> list[str]:
        compared, names = self.compared, [own.column for own in self.compared.columns]
        if not (names or compared.columns_searched):
            return ["No column is left to compare."]
        if not (names or compared.subgroups):
            searched = count_of(compared.columns_searched, "column")
            return [
                f"The two are alike in the {searched} compared: nothing differs by more than chance would give."
            ]
        sentences = ["No column differs by itself."]
        if names:
            verb = "differs:" if len(names) == 1 else "differ, most of all"
            sentences = [f"{count_of(len(names), 'column')} {verb} {listing(names[:3])}."]
        if compared.subgroups:
            best = compared[0]
            sentences.append(f"Rows with {best.text} {movement(best)}, from {_shares(best)}.")
        return sentences


def movement(own: Difference) -> str:
    first, second = own.groups
    if not (first.size and second.size):
        return "vanished" if first.size else "appeared"
    return "grew" if second.share > first.share else "shrank"


def _shares(own: Difference) -> str:
    return " to ".join(percent(group.share) for group in own.groups)


def _signed(value: float, digits: int = 3) -> str:
    return "+" * (value > 0) + figure(value, digits)


def _is_bare(name: str) -> bool:
    return (
        len(name) < 2
        or name.lower() in ("true", "false", "yes", "no")
        or name.lstrip("-").replace(".", "").isdigit()
    )
