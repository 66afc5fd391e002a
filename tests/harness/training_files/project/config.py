from dataclasses import dataclass


@dataclass
class Config:
    root: str = "data"
    batch: int = 2
