"""Striate as scikit-learn transformers."""

from striate.errors import import_extra

import_extra("sklearn", "sklearn")

from striate.sklearn.discretizer import FlexiDiscretizer  # noqa: E402
from striate.sklearn.features import SubgroupFeatures  # noqa: E402
from striate.sklearn.selector import StripeSelector  # noqa: E402

__all__ = ["FlexiDiscretizer", "StripeSelector", "SubgroupFeatures"]
