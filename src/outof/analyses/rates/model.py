"""What `rates` fitted, beyond what every analysis has."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from outof.analyses.analysis import Model

if TYPE_CHECKING:
    from outof.analyses.rates.case_mix import CaseMix


@dataclass(frozen=True, slots=True, eq=False)
class RatesModel(Model):
    """With `adjust`, `case_mix` is the model behind the expected counts."""

    case_mix: "CaseMix | None" = None
