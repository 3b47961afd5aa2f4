"""The cells that show a finding's rule, size and target in a Sheet."""

from collections.abc import Sequence

from striate.display.sheet import Bar, Cell, Heading, Remarked, percent
from striate.measures.description import Question
from striate.measures.finding import Finding

_MEASURES_OF_MEANS = ("contrast", "wracc", "zscore")


class TargetCells:
    """The bars of all `findings` share one scale, and start at the overall rate or mean."""

    def __init__(self, question: Question, rows: int, findings: Sequence[Finding]) -> None:
        self.question, self.rows, self.target = question, rows, question.sole_mean
        self.usual = (self.target and self.target.overall.mean) or 0.0
        means = [self.usual, *(finding.mean for finding in findings if finding.mean is not None)]
        self.low, self.span = min(means), max(means) - min(means) or 1.0
        self.noun = question.targets[0].noun

    @property
    def overall(self) -> str:
        return f"Overall {self.noun}: {self.target.level(self.usual)}." if self.target else ""

    def headings(self, name: str) -> list[Heading]:
        headings = [Heading(name), Heading("rows", True), Heading("share", True, True)]
        if self.target:
            headings += [Heading(self.noun, True), Heading(f"vs {self.target.level(self.usual)}")]
        return headings

    def of(self, finding: Finding) -> list[Cell]:
        text: Cell = finding.text
        if self.question.measure not in _MEASURES_OF_MEANS and not (self.target and self.noun == "rate"):
            text = Remarked(finding.text, self.question.difference(finding.profiles))
        cells = [text, f"{finding.size:,}", percent(finding.size / self.rows)]
        if self.target:
            mean = self.usual if finding.mean is None else finding.mean
            start, stop = sorted((value - self.low) / self.span for value in (self.usual, mean))
            cells += [self.target.level(finding.mean), Bar(start, stop, mean < self.usual)]
        return cells
