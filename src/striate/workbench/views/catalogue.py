"""All views, by the name under which the page asks for them."""

from collections.abc import Callable

from striate.workbench.views.buckets import partition
from striate.workbench.views.selection import selection, suggestions
from striate.workbench.views.sight import Sight
from striate.workbench.views.stripes import cells, likeness, stripes
from striate.workbench.views.subgroups import subgroups

VIEWS: dict[str, Callable[[Sight], object]] = {
    view.__name__: view for view in (stripes, likeness, selection, suggestions, subgroups)
}
COLUMN_VIEWS: dict[str, Callable[[Sight, str], object]] = {"cells": cells, "partition": partition}
