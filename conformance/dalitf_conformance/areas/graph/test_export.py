"""Graphs that are written in one process and run in another."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from dalitf_conformance.areas.graph.cases import DATASETS, PORTABLE, STEPS, plain
from dalitf_conformance.areas.graph.nodes import from_graph_def, to_graph_def
from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.bridge import Bridge, as_batch
from dalitf_conformance.support.expect import expect_batches, refused_or_right
from dalitf_conformance.support.marks import cpu_only, requirement

v1 = tf.compat.v1


def run_datasets(bridge: Bridge, exported: list[tuple[bytes, Any]]) -> list[list[Batch]]:
    return [
        bridge.take(from_graph_def(v1.GraphDef.FromString(graph_def), element_spec), STEPS)
        for graph_def, element_spec in exported
    ]


def run_graph(_: Bridge, graph_def: bytes, initializer: str, outputs: list[str]) -> list[Batch]:
    with tf.Graph().as_default():
        tf.import_graph_def(v1.GraphDef.FromString(graph_def), name="")
        with v1.Session() as session:
            session.run(initializer)
            return [tuple(session.run(outputs)) for _ in range(STEPS)]


def run_saved_model(_: Bridge, folder: Path) -> list[Batch]:
    model = tf.saved_model.load(str(folder))
    return [as_batch(element) for element in model.first_batches()]


@requirement("GRAPH-006")
def test_serialized_datasets_elsewhere(cpu_bridge: Bridge) -> None:
    datasets = [DATASETS[kind].make(cpu_bridge) for kind in PORTABLE]
    exported = [(to_graph_def(d).SerializeToString(), d.element_spec) for d in datasets]
    results = cpu_bridge.in_new_process(run_datasets, exported)
    for kind, actual in zip(PORTABLE, results, strict=True):
        expect_batches(actual, DATASETS[kind].expected(cpu_bridge), kind)


@requirement("GRAPH-006")
def test_session_graph_elsewhere(bridge: Bridge) -> None:
    case = DATASETS["images"]
    with tf.Graph().as_default() as graph, bridge.scope():
        iterator = v1.data.make_initializable_iterator(case.make(bridge))
        outputs = [tensor.name for tensor in iterator.get_next()]
    graph_def = graph.as_graph_def().SerializeToString()
    actual = bridge.in_new_process(run_graph, graph_def, iterator.initializer.name, outputs)
    expect_batches(actual, case.expected(bridge))


@requirement("GRAPH-006")
@cpu_only
def test_saved_model_elsewhere(cpu_bridge: Bridge, folder: Path) -> None:
    """A SavedModel keeps no devices, so its dataset would move to a visible GPU."""
    case = DATASETS["inputs"]

    def first_batches() -> list[Any]:
        iterator = iter(case.make(cpu_bridge))
        return [next(iterator) for _ in range(STEPS)]

    model = tf.Module()
    model.first_batches = tf.function(first_batches, input_signature=[], autograph=False)
    tf.saved_model.save(model, str(folder))
    actual = cpu_bridge.in_new_process(run_saved_model, folder)
    expect_batches(actual, case.expected(cpu_bridge))


@requirement("GRAPH-006")
@cpu_only
def test_dataset_in_saved_model_is_refused_or_right(bridge: Bridge, folder: Path) -> None:
    model = tf.Module()
    model.dataset = plain(bridge)
    with refused_or_right():
        tf.saved_model.save(model, str(folder))
        actual = bridge.take(tf.saved_model.load(str(folder)).dataset, STEPS)
        expect_batches(actual, DATASETS["plain"].expected(bridge))
