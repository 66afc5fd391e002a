"""The outputs of an object detection pipeline with five feature levels."""

from dalitf_conformance.support.arrays import Array, noise

BATCH_SIZE = 2
BOXES_PER_BATCH = (3, 1, 7)
_SIDE = 128
_ANCHORS = 9

SIGNATURE: dict[str, tuple[str, tuple[int | None, ...]]] = {
    "images": ("float32", (BATCH_SIZE, _SIDE, _SIDE, 3)),
    "num_positives": ("float32", (BATCH_SIZE,)),
    "bboxes": ("float32", (BATCH_SIZE, None, 4)),
    "classes": ("int32", (BATCH_SIZE, None)),
    **{
        f"{name}_{level}": (dtype, (BATCH_SIZE, _SIDE >> level, _SIDE >> level, depth))
        for level in range(3, 8)
        for name, dtype, depth in (
            ("class_targets", "int32", _ANCHORS),
            ("bbox_targets", "float32", 4 * _ANCHORS),
        )
    },
}


def detection_samples() -> list[list[Array]]:
    """For each output, the samples of one epoch."""
    boxes = [count for count in BOXES_PER_BATCH for _ in range(BATCH_SIZE)]
    return [
        [
            noise(dtype, [extent or count for extent in shape[1:]], seed=100 * output + number)
            for number, count in enumerate(boxes)
        ]
        for output, (dtype, shape) in enumerate(SIGNATURE.values())
    ]
