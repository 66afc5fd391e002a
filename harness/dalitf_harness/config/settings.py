"""The settings of a run, in a form that can be sent to every worker."""

from typing import Literal

from msgspec import Struct

from dalitf_reports.model.catalogue import AREAS, Tier
from dalitf_reports.model.results import Waiver

STOCK_MODULE = "nvidia.dali.plugin.tf"
NAMED_SUBJECTS = {"nvidia": STOCK_MODULE, "reference": "dalitf_reference"}


class Settings(Struct, frozen=True, kw_only=True):
    """`checks` is None where pytest's own arguments choose. `folder` is the user's folder."""

    plugin: str = "nvidia"
    plugin_dir: str | None = None
    device: Literal["cpu", "gpu"] = "cpu"
    min_gpus: int = 0
    seed: int = 0
    depth: float = 1.0
    timeout_scale: float = 1.0
    strict: bool = False
    waivers: tuple[Waiver, ...] = ()
    checks: frozenset[str] | None = None
    subset: bool = False
    folder: str = ""
    command: str = ""
    reproduce: str = ""
    label: str = ""
    revision: str = ""

    @property
    def tier(self) -> Tier:
        return "multi-gpu" if self.min_gpus > 1 else self.device

    @property
    def areas(self) -> list[str]:
        wanted = {check_id.partition(".")[0] for check_id in self.checks or ()}
        return [area for area in AREAS if area in wanted]

    @property
    def load_limit(self) -> float:
        """Seconds. The reference compiles itself on first use."""
        return 900.0 if self.plugin == "reference" else 60.0

    @property
    def is_installed_stock(self) -> bool:
        return self.plugin == "nvidia" and self.plugin_dir is None

    @property
    def module(self) -> str:
        return NAMED_SUBJECTS.get(self.plugin, self.plugin)
