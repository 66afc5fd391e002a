from .pipelines import build

__all__ = ["build"]
