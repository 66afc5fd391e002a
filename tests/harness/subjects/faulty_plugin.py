"""NVIDIA's plugin with the fault that the variable FAULT names."""

import os
from pathlib import Path

import nvidia.dali.plugin.tf as stock
import psutil

FAULT = os.environ["FAULT"]
experimental = stock.experimental


def DALIDataset(pipeline, **options):
    if FAULT == "aborts":
        os.abort()
    dataset = stock.DALIDataset(pipeline, **options)
    if FAULT == "skips":
        return dataset.skip(1)
    if FAULT == "adds_one":
        return dataset.map(lambda values: (values + 1,))
    if FAULT == "drifts" and pipeline._enable_checkpointing:
        offset = os.getpid()  # State that no checkpoint holds.
        return dataset.map(lambda values: (values + offset,))
    if FAULT == "skips_later":
        return dataset.take(8).concatenate(dataset.skip(9))
    if FAULT == "watches_rivals":
        return watching_rivals(dataset)
    return dataset


def watching_rivals(dataset):
    for batch in dataset:
        rivals = [p for p in psutil.Process().parent().children() if p.pid != os.getpid()]
        with Path("rivals.txt").open("a") as file:
            print(*(rival.status() for rival in rivals), file=file)
        yield batch
