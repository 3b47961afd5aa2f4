"""The options that say how columns are cut."""

from dataclasses import KW_ONLY, dataclass

from striate.checks import check_count
from striate.measures.options import TargetOptions


@dataclass(frozen=True)
class BinningOptions(TargetOptions):
    """How numeric, date and ordinal columns are cut.

    Parameters
    ----------
    binning
        One of best-interval, flexi, flexi-total, equal-frequency, equal-width, mdl, mdl-histogram, ipd
        and roc.
    micro_bins
        FLEXI's β: the most pieces of about equal frequency from which bins are built. By default 255,
        or 20 for flexi-total.
    bins
        The number of bins. By default FLEXI chooses, and the two equal-size binnings make 5.
    """

    _: KW_ONLY
    binning: str = "flexi"
    micro_bins: int | None = None
    bins: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("micro_bins", self.micro_bins, 2, 255, optional=True)
        check_count("bins", self.bins, 2, 255, optional=True)
