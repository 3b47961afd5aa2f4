"""One column of text while its type is being decided."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files.markers import is_marker, markers_among_words
from striate.data.files.mixed import MixedColumnError
from striate.data.files.reading import Reading
from striate.data.files.shapes import Survey, shapes_of
from striate.data.files.strings import strings
from striate.data.files.wording import excerpt


@dataclass
class TextColumn:
    """`texts` reads the column again, for the few questions that its shapes cannot answer."""

    name: str
    survey: Survey
    texts: Callable[[], Iterable[pa.StringArray]]
    locate: Callable[[str], str]
    usual_markers: bool

    @cached_property
    def filled(self) -> Counter[str]:
        """The trimmed shapes of the cells that are not empty."""
        filled: Counter[str] = Counter()
        for shape, count in self.survey.shapes.items():
            filled[shape.strip()] += count
        del filled[""]
        return filled

    @cached_property
    def values(self) -> Counter[str]:
        """The same without those that mean "missing", should these be numbers or dates."""
        return Counter({s: n for s, n in self.filled.items() if not (self.usual_markers and is_marker(s))})

    @cached_property
    def _is_padded(self) -> bool:
        return self.survey.is_free_text or any(shape != shape.strip() for shape in self.survey.shapes)

    def typed(self, kind: pa.DataType) -> Reading:
        missing = {shape.strip() for shape in self.survey.shapes} - self.values.keys()
        return Reading(kind, self._is_padded, frozenset(missing))

    def as_text(self, note: str = "") -> Reading:
        unseen = self.survey.is_free_text
        missing = markers_among_words(self.filled, unseen) if self.usual_markers else set()
        if unseen or self.filled.total() < self.survey.shapes.total():
            missing.add("")
        normalize = unseen or not all(map(str.isascii, self.filled))
        return Reading(pa.string(), self._is_padded, frozenset(missing), normalize=normalize, note=note)

    def cleaned(self) -> Iterator[pa.StringArray]:
        """The batches, trimmed and without their missing values."""
        reading = self.typed(pa.string())
        return (reading.cleaned(text).drop_null() for text in self.texts())

    def first_of(self, shapes: Collection[str]) -> str:
        """The first value with one of these shapes."""
        found = (text.filter(pc.is_in(shapes_of(text), strings(shapes))) for text in self.cleaned())
        return str(next(text for text in found if len(text))[0].as_py())

    def cite(self, value: str) -> str:
        return f"{excerpt(value)} in {self.locate(value)}"

    def stray_error(self, holds: str, value: str) -> MixedColumnError:
        return MixedColumnError(
            self.name,
            f"Column {self.name!r} holds {holds}, but also {self.cite(value)}. Correct that cell; or, "
            f'if it means "missing", pass missing_values=[{value!r}] (--missing-values {value!r}).',
        )
